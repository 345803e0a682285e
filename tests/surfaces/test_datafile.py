"""A file as people save it gives the clean file's numbers, or a message with the cause and the line."""

import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from intrinsic_sym import DataError
from intrinsic_sym.surfaces.cli.datafile import read_columns

HOURS = [3.5, 1250.25, 7]
ONE_COLUMN = {
    "clean": "hours\n3.5\n1250.25\n7\n",
    "no header": "3.5\n1250.25\n7",
    "windows": "\ufeffhours\r\n3.5\r\n1250.25\r\n7\r\n",
    "old mac": "hours\r3.5\r1250.25\r7\r",
    "blank rows": "\nhours\n\n3.5\n  \n1250.25\n7\n\n",
    "title": "Failure times, 1963\n\nHours\n3.5\n1250.25\n7\n",
    "comment": "# 3 failures\nhours\n3.5\n# checked\n1250.25\n7\n",
    "decimal commas": "hours\n3,5\n1250,25\n7\n",
    "quoted decimal commas": 'hours\n"3,5"\n"1.250,25"\n7\n',
    "thousands": 'hours\n3.5\n"1,250.25"\n7\n',
    "spaced thousands": "hours\n3,5\n1\u00a0250,25\n7\n",
    "exponents": "hours\n35e-1\n1.25025E+03\n+7\n",
    "full width": "hours\n３．５\n1250.25\n7\n",
    "one line": "3.5, 1250.25, 7\n",
    "labels": "unit,hours\nA,3.5\nB,1250.25\nC,7\n",
    "trailing separators": "hours;;\n3,5;;\n1250,25;;\n;;\n7;;\n",
}
TABLES = {
    "commas": 'id,hours,note\n1,3.5,\n2,1250.25,"late, again"\n3,7\n',
    "semicolons": "sep=;\nid;hours\n1;3,5\n2;1.250,25\n3;7\n",
    "tabs": "id\t HOURS \n1\t3,5\n2\t1250,25\n3\t7\n",
    "spaces": "id    hours\n 1     3.50\n 2  1250.25\n 3     7.00\n",
    "bars": "id|hours\n1|3.5\n2|1250.25\n3|7\n",
    "padded title": "Fleet report,,\nYear,1963,\n,,\nid,hours,note\n1,3.5,a\n2,1250.25,b\n3,7,c\n",
    "row names": '"","hours"\n"1",3.5\n"2",1250.25\n"3",7\n',
    "a note of two lines": 'hours,note\n3.5,"worn,\nreplaced"\n1250.25,\n7,\n',
}
REFUSED = {
    "hours\n3\nNA\n7\n": "'NA' on line 3 is missing",
    'hours\n3\n""\n7\n': "line 3 is missing",
    "unit,hours\nA,3\nB,\nC,7\n": "line 3 is missing",
    "hours\n3\n5 h\n7\n": "'5 h' on line 3 is not a number",
    "hours\n3\n10³\n7\n": "'10³' on line 3 is not a number",
    "hours\n3\n1e999\n": "line 3 is too large",
    "hours\nabout 3\n5\n7\n": "'about 3' on line 2",
    "hours\n#DIV/0!\n5\n7\n": "'#DIV/0!' on line 2",
    "<3\n5\n7\n": "'<3' on line 1",
    "hours\n3.5\n4,5\n7.5\n": "'4,5' on line 3 is not a number with a decimal point",
    "hours\n1,250\n7\n": "line 2 may be 1250 or 1.25",
    "unit;hours\nA;7\nB;1.250\n": "line 3 may be 1.25 or 1250",
    "3,5\n4,25\n": "Line 1, '3,5', may be one number or several",
    "unit,hours\nA,3\nB,4,5\nC,7\n": "Line 3 has 3 cells",
    "id,unit,hours\n1,A,3\n2,B,4\n,Sum,7\n": "Line 4 is a 'Sum' row",
    "unit,hours\nA,3\nB,4\nTotal,7\n": "Line 4 is a 'Total' row",
    'hours,note\n3,"worn\n5,ok\n7,ok\n': "Line 2 has a quote",
    'hours,note\n3,ok\n5,"\n7,"\n9,ok\n': "quote on line 3 runs on",
    '"hours"\n"1",3\n"2",5\n': "Line 2 has",
    "id,hours\n1,3\n2,5\n": "columns with numbers are: id, hours",
    "hours\n": "no column of numbers",
    "": "no column of numbers",
}


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("data") / "data.csv"

    def read(text, *wanted, variables=("x",), decimal=None, encoding="utf-8"):
        path.write_bytes(text.encode(encoding))
        return read_columns(str(path), variables, wanted, decimal)

    return read


@pytest.mark.parametrize("name", ONE_COLUMN)
def test_the_only_column_of_numbers_needs_no_name(read, name):
    assert read(ONE_COLUMN[name]).values.ravel().tolist() == HOURS


@pytest.mark.parametrize("name", TABLES)
def test_a_column_by_its_heading(read, name):
    assert read(TABLES[name], "hours").values.ravel().tolist() == HOURS


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("heading", ["año", "µg", "temp °C", "Größe"])
def test_encodings(read, encoding, heading):
    text = f"Städte;{heading}\né;3,5\nA;1250,25\né;7\n"
    assert read(text, heading, encoding=encoding).values.ravel().tolist() == HOURS


def test_a_workbook_is_refused(read):
    with pytest.raises(DataError, match="Save it as CSV"):
        read("PK\x03\x04" + "".join(map(chr, range(256))), encoding="latin-1")


@pytest.mark.parametrize("text", REFUSED)
def test_what_is_uncertain_is_refused(read, text):
    with pytest.raises(DataError, match=REFUSED[text]):
        read(text)


def test_options_settle_an_ambiguous_file(read):
    assert read("hours\n1,250\n7\n", decimal="point").values.ravel().tolist() == [1250, 7]
    assert read("hours\n1,250\n7\n", decimal="comma").values.ravel().tolist() == [1.25, 7]
    assert read("3,5\n4,25\n", "2").values.ravel().tolist() == [5, 25]
    assert read("3,5\n4,25\n", "1", decimal="comma").values.ravel().tolist() == [3.5, 4.25]
    assert read("3,5\n7\n4,25\n", "1").values.ravel().tolist() == [3.5, 7, 4.25]
    assert read("site,2023,2024\nA,1,2\nB,3,4\n", "2024").values.ravel().tolist() == [2, 4]


def test_every_row_is_accounted_for(read):
    found = read("Fleet report\nhours\n3\n\n5\n")
    assert (found.titles, found.lines, [row.line for row in found.skipped]) == (["hours"], [3, 5], [1])


def test_columns_go_to_the_variables_of_their_names(read):
    assert read("Y,X\n1,2\n3,4\n", variables=("x", "y")).values.tolist() == [[2, 1], [4, 3]]
    assert read("1,2\n3,4\n", variables=("x", "y")).values.tolist() == [[1, 2], [3, 4]]


@pytest.mark.parametrize(
    ("text", "message"),
    [("hour,cost\n1,2\n", "Did you mean hour"), ("hours,hours\n1,2\n", "Several columns")],
)
def test_a_heading_that_picks_no_one_column(read, text, message):
    with pytest.raises(DataError, match=message):
        read(text, "hours")


@settings(derandomize=True, deadline=None, max_examples=300)
@given(
    values=st.lists(st.decimals(-1e6, 1e6, places=2) | st.integers(-9999, 9999), min_size=1, max_size=8),
    delimiter=st.sampled_from(",;\t"),
    mark=st.sampled_from(".,"),
    labelled=st.booleans(),
    titled=st.booleans(),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_what_a_spreadsheet_writes_is_read_back(read, values, delimiter, mark, labelled, titled, encoding):
    rows = [["id", "hours"], *([i, str(value).replace(".", mark)] for i, value in enumerate(values))]
    file = io.StringIO()
    csv.writer(file, delimiter=delimiter).writerows(
        [["Report"]] * titled + [row[not labelled :] for row in rows]
    )
    assert read(file.getvalue(), "hours", encoding=encoding).values.ravel().tolist() == [*map(float, values)]
