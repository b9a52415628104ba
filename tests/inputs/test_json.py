import json

import pandas as pd
import pytest

from classwise._common.errors import InputError
from classwise._inputs.options import Options
from classwise._inputs.tables.files import File
from classwise._inputs.tables.json_text import open_json

SAMPLES = [{"target": "a", "scores": {"choice": {"answer": answer}}} for answer in "ab"]
LOG = {"version": 2, "samples": SAMPLES, "reductions": [{"scorer": "choice"}]}


@pytest.fixture
def opened(write):
    def opened(content, name="run.json", **options):
        text = content if isinstance(content, str) else json.dumps(content)
        return open_json(File(write(text, name), None), Options.of(options))

    return opened


@pytest.mark.parametrize("document", [LOG, {"results": LOG}, SAMPLES])
def test_records_under_a_key_have_dotted_names(document, opened, read):
    assert read(opened(document)) == {"target": ["a", "a"], "scores.choice.answer": ["a", "b"]}


def test_a_name_may_start_with_the_key_of_the_records(opened):
    table = opened(LOG, pred="samples.scores.choice.answer")
    assert table.columns == ("target", "samples.scores.choice.answer")


def test_several_lists_of_records_are_a_question(opened, read):
    document = {"dev": [{"label": "a"}], "test": [{"label": "b"}]}
    with pytest.raises(InputError, match='"dev" and "test"'):
        opened(document)
    assert read(opened(document, truth="test.label")) == {"test.label": ["b"]}


@pytest.mark.parametrize("orient", ["columns", "index"])
def test_records_inside_cells_are_not_the_table(orient, opened, read):
    frame = pd.DataFrame({"label": ["a", "b"], "spans": [[{"label": "x"}]] * 2})
    assert read(opened(frame.to_json(orient=orient)))["label"] == ["a", "b"]


@pytest.mark.parametrize("orient", ["columns", "index", "split", "table"])
@pytest.mark.parametrize("make", [pd.Series.to_frame, pd.Series], ids=["frame", "series"])
def test_the_index_of_pandas_is_kept(orient, make, opened, read):
    table = opened(make(pd.Series(["a", "b"], [7, 3], name="label")).to_json(orient=orient))
    assert read(table)[table.index_column] == ["7", "3"]


@pytest.mark.parametrize(
    "row",
    [
        {"y_true": ["a", "b"], "y_pred": ["a"]},
        {"label": "a", "pred": "b", "spans": [{"label": "x"}, {"label": "y"}]},
        {"t": "a", "p": [0.1, 0.9]},
    ],
)
def test_one_json_line_is_one_row(row, opened):
    table = opened(row, "run.jsonl")
    assert (table.columns, len(table.head())) == (tuple(row), 1)


def test_one_json_line_of_even_lists_is_doubtful(opened):
    columns = {"y_true": ["a", "b"], "y_pred": ["a", "a"]}
    assert opened(columns, "run.jsonl").warnings[0].code == "lists-as-columns"
    assert not opened(columns).warnings


def test_notes_above_json_lines(opened, read):
    text = 'Run 3\n{"p": 1}\n{"p": "x"}\n'
    with pytest.raises(InputError, match="skip_lines"):
        opened(text)
    with pytest.raises(InputError, match=r"row 2 \(line 3\)"):
        read(opened(text, skip_lines=1), numeric=["p"])
