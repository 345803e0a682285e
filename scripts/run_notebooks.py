"""Run the notebooks and save them with fresh outputs: ``python scripts/run_notebooks.py [NOTEBOOK ...]``."""

import sys
from pathlib import Path

import nbformat
from nbclient import NotebookClient

FOLDER = Path(__file__).parents[1] / "notebooks"


def run(notebook: nbformat.NotebookNode) -> nbformat.NotebookNode:
    """Without timings, so that a notebook changes only when its outputs do."""
    resources = {"metadata": {"path": FOLDER}}
    client = NotebookClient(
        notebook, timeout=300, record_timing=False, coalesce_streams=True, resources=resources
    )
    return client.execute()


if __name__ == "__main__":
    for path in sys.argv[1:] or sorted(FOLDER.glob("*.ipynb")):
        nbformat.write(run(nbformat.read(path, as_version=4)), path)
