"""Results in a real kernel."""

import pytest

CELLS = {
    "a, b = (cw.evaluate_table(f'digits_{name}.csv') for name in 'ab'); a": "679 of 754 right",
    "a.of('eight')": "8 / (8 + 4)",
    "cw.compare(a, b)": "Worse",
    "a.check('accuracy>=0.5')": "Check passed",
    "a.tune(recall={'eight': 0.9})": "Reached",
}


def test_each_result_shows_itself(workspace):
    pytest.importorskip("ipykernel")
    nbclient, nbformat = map(pytest.importorskip, ("nbclient", "nbformat"))
    sources = ["import classwise as cw", *CELLS]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, sources)))
    nbclient.NotebookClient(notebook, kernel_name="python3").execute()
    for cell, expected in zip(notebook.cells[1:], CELLS.values(), strict=True):
        (output,) = cell.outputs
        assert expected in output.data["text/html"]
        assert len(output.data["text/html"]) < 40_000
