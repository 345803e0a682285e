"""What each command does. Each prints its result and returns the exit status."""

import json
import re
from argparse import Namespace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import intrinsic_sym as isym

from ...errors import DataError, ModelError
from ...model.declaration import Model
from ..catalogue.declaring import declare, read_ends
from ..catalogue.listing import entries, listing, missing
from .datafile import Columns, read_columns

if TYPE_CHECKING:
    from ...inference.posterior import Posterior


def derive(args: Namespace) -> int:
    report = isym.derive(_model(args), title=_title(args))
    if not args.output:
        print(report.render(args.format or "text"))
    elif args.format:
        Path(args.output).write_text(report.render(args.format), encoding="utf-8")
    else:
        report.save(args.output)
    return 0


def estimate(args: Namespace) -> int:
    model = _model(args)
    if model.known:
        raise ModelError(
            f"Give each known constant its value: {' '.join(f'--set {c}=VALUE' for c in model.known)}."
        )
    data = read_columns(args.data, [x.name for x in model.support], args.column, args.decimal)
    null = {name: _null(value, model) for name, value in _by_name(args.test).items()}
    post = _posterior(model, data, args.prior)
    tests = [post.test(**null)] if null else []
    found = post.estimate(*args.of)
    regions = (post.region(args.level, name) for name in found)
    if args.format == "json":
        about = {"density": str(model.density), "columns": data.titles, "n": len(data.lines)}
        parts = {"skipped_lines": [row.line for row in data.skipped]} | found.to_dict()
        parts["regions"] = {region.names[0]: region.to_dict() for region in regions}
        print(json.dumps(about | parts | ({"test": tests[0].to_dict()} if tests else {}), indent=2))
    else:
        print(f"Density: {model.density}\n{_source(data)}")
        for part in chain([found], regions, tests):  # each as it comes, since a region can be slow
            print(f"\n{part}", flush=True)
    if args.plot:
        from ..plots.posteriors import save_overview

        save_overview(post, list(found), args.level, args.plot)
    return 0


def _source(data: Columns) -> str:
    """What was read and what was not, so that a user can see a misreading."""
    columns = f"column{'s' * (len(data.titles) > 1)} {', '.join(data.titles)}"
    read = f"Data: n = {len(data.lines)}, from {columns}, lines {data.lines[0]} to {data.lines[-1]}"
    titles = (f"Line {row.line} is taken for a title: {' '.join(row.cells).strip()}" for row in data.skipped)
    return "\n".join([read, *titles])


def verify(args: Namespace) -> int:
    outcomes = isym.check_claims(*args.paths)
    print(outcomes.to_json() if args.format == "json" else outcomes)
    return 0 if outcomes else 1


def models(args: Namespace) -> int:
    found = entries(args.word)
    if not found:
        raise ModelError(missing(args.word))
    if args.format == "json":
        print(json.dumps(found, indent=2))
    elif args.word in found:
        print(_declaration(args.word, found[args.word]))
        if others := [name for name in found if name != args.word]:
            print(f"\nSee also: {', '.join(others)}")
    else:
        print(listing(args.word))
    return 0


def _declaration(name: str, entry: dict[str, Any]) -> str:
    lines = [f"{name}: {entry['about']}", f"  density  {entry.get('density', 'depends on --dimension')}"]
    for group in ("support", "params", "known"):
        if group in entry:
            lines.append(f"  {group:7}  {', '.join(f'{s} in {span}' for s, span in entry[group].items())}")
    return "\n".join(lines)


def _model(args: Namespace) -> Model:
    named = re.fullmatch(r"[^\W\d][\w -]*", args.model) and not args.support
    model = _from_catalogue(args) if named or args.model in isym.models else _typed(args)
    return model(_by_name(args.set)) if args.set else model


def _from_catalogue(args: Namespace) -> Model:
    found = isym.models[args.model]
    if args.support or args.param or args.known or args.normalize:
        raise ModelError(
            f"{args.model} has its own ranges. Bind a name with --set, or type a density instead."
        )
    if isinstance(found, Model) != (args.dimension is None):
        advice = "needs one, such as --dimension 3" if args.dimension is None else "takes no --dimension"
        raise ModelError(f"Some families are declared at a dimension, and {args.model} {advice}.")
    return found if isinstance(found, Model) else found(args.dimension)


def _typed(args: Namespace) -> Model:
    if not args.support and getattr(args, "data", "") in isym.models:
        raise ModelError(f"The model comes before the file: estimate {args.data} {args.model}")
    if not args.support:
        raise ModelError(
            f"The density {args.model} needs its ranges, as in --support x=0,oo --param theta=0,oo."
        )
    if args.dimension is not None:
        raise ModelError("A typed density takes no --dimension. Give each variable with --support.")
    return declare(
        args.model, _by_name(args.support), _by_name(args.param), _by_name(args.known), args.normalize
    )


def _title(args: Namespace) -> str | None:
    return f"{args.model.replace('_', ' ').capitalize()} model" if args.model in isym.models else None


def _by_name(pairs: list[tuple[str, str]]) -> dict[str, str]:
    names = [name for name, _ in pairs]
    for name in names:
        if names.count(name) > 1:
            raise ModelError(f"{name} is given twice. Give each name once.")
    return dict(pairs)


def _null(text: str, model: Model) -> Any:
    if re.fullmatch(r"-?\d+,\d+", text):
        raise ModelError(
            f"The null {text} is unclear. Write {text.replace(',', '.')} for a number, or ({text})."
        )
    return read_ends(text, model.params) or text


def _posterior(model: Model, data: Columns, prior: str | None) -> "Posterior":
    try:
        return isym.posterior(model, data.values, prior)
    except DataError as error:
        message = re.sub(r"at position (\d+)", lambda at: f"on line {data.lines[int(at[1])]}", str(error))
        raise DataError(message) from None
