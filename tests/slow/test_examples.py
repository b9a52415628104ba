import runpy
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.parametrize(
    ("name", "needs", "shown"),
    [
        ("change_one_import", [], "weighted avg"),
        ("model_selection", [], "450 rows, 10 classes"),
        ("pytorch_loop", ["torch"], "600 rows, 3 classes"),
        ("hugging_face_trainer", ["transformers", "accelerate"], "'eval_f1__PER'"),
        ("trackers", [], '"test_recall__cat": 0.6,'),
    ],
)
def test_the_example_runs(name, needs, shown, capsys):
    for module in needs:
        pytest.importorskip(module)
    runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__")
    assert shown in capsys.readouterr().out
