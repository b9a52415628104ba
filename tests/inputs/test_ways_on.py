"""Input that is valid though unusual, and refusals that must show a way on."""

import multiprocessing
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from support import codes

import classwise as cw
from classwise._common import shell

LABELS = list("abc") * 4
PIXELS = np.arange(1280).reshape(20, 8, 8)
VOC = np.array([[0, 0, 0], [128, 0, 0], [0, 128, 0], [128, 128, 0]], "uint8")


def said(result):
    return " ".join(str(result).split())


def test_a_bare_submission_names_the_truth_file(command):
    pl.DataFrame({"Id": range(12), "Class": LABELS}).write_csv("p.csv")
    assert "--truth-file" in command.refusal("report", "p.csv")


def test_doubtful_scores_do_not_stop_predictions_that_were_named():
    scores = {f"{model}_prob_{x}": [1 / 3] * 12 for model in ("svm", "knn") for x in "abc"}
    rows = {"label": LABELS, "pred": list("abb") * 4, **scores}
    result = cw.evaluate_table(rows, pred="pred")
    assert result["accuracy"] == 2 / 3
    assert "No scores are used" in said(result)
    with pytest.raises(cw.InputError, match="could be the columns"):
        cw.evaluate_table({"label": LABELS, **scores})


def test_a_lone_column_of_probabilities_is_offered_as_a_confidence():
    rows = {"label": LABELS, "pred": LABELS, "winner_prob": [0.5, 0.7, 0.9] * 4}
    text = said(cw.evaluate_table(rows))
    assert "confidence=" in text
    assert "scores=" not in text


@pytest.mark.parametrize("form", [dict, pl.DataFrame, lambda x: list(x.values())])
def test_cross_validation_crosses_several_columns(form):
    from sklearn.dummy import DummyClassifier

    rows = np.arange(120)
    by = form({"site": rows % 3, "half": rows // 60})
    result = cw.evaluate_cv(DummyClassifier(), rows[:, None], rows % 2, by=by)
    assert [each.rows for each in result.groups.values()] == [20] * 6


@pytest.mark.parametrize("line", ["compare x.csv x.csv", "check x.csv --baseline x.csv"])
def test_a_comparison_keeps_the_limit_on_groups(command, line):
    rows = np.arange(30_001)
    pl.DataFrame({"label": rows % 2, "pred": rows % 2, "g": rows}).write_csv("x.csv")
    assert "at most 30,000" in command.refusal(*line.split(), "--by", "g")


@pytest.mark.parametrize(
    "mask",
    [
        VOC[PIXELS % 4],
        VOC[PIXELS % 4][0],
        np.moveaxis(VOC[PIXELS % 4], -1, 1),
        (VOC // 128 * 255)[PIXELS % 4],
        np.c_[VOC, [255] * 4][PIXELS % 4],
        np.stack([PIXELS % 4] * 3, -1),
    ],
    ids=["last", "one image", "second", "pure", "alpha", "grey"],
)
def test_colour_channels_are_not_pixels(command, mask):
    with pytest.raises(cw.InputError, match="colour channels"):
        cw.evaluate(mask, mask)
    np.save("m.npy", mask)
    assert "colour channels" in command.refusal("report", "m.npy", "--truth-file", "m.npy")
    assert cw.evaluate(mask, mask, classes=np.unique(mask).tolist()).rows == mask.size


@pytest.mark.parametrize("shape", [(40, 5, 3), (9, 3, 6, 6), (9, 6, 6, 4)])
@pytest.mark.parametrize("labels", [[0, 1], [0, 1, 2, 255], [0, 1, 2, 4], range(150)])
def test_narrow_volumes_are_not_colours(shape, labels):
    truth, pred = np.random.default_rng(0).choice(labels, (2, *shape))
    assert cw.evaluate(truth, pred)["accuracy"] == (truth == pred).mean()


@pytest.mark.parametrize("scales", [(255, 1), (1, 255)])
def test_masks_on_two_scales_are_noticed_however_weak_the_model(scales):
    truth, pred = np.random.default_rng(0).integers(0, 2, (2, 5, 8, 8))
    result = cw.evaluate(truth * scales[0], pred * scales[1])
    assert "labels-mismatched" in codes(result, "warning")
    assert f"rename_pred={{{scales[1]}: {scales[0]}}}" in said(result)


@pytest.mark.parametrize(
    "label", ["#12", "a/b#12", "GH-12", "@name", ":smile:", "deadbeef", "0a1b2c3d4e" * 4]
)
def test_github_finds_no_link_in_a_label(command, label):
    pl.DataFrame({"label": [label, "x"], "pred": [label, "x"]}).write_csv("x.csv")
    text = command.text("report", "x.csv", "--format", "markdown").replace("\\", "")
    assert label not in text
    assert label in text.replace("\u2060", "")


@pytest.mark.parametrize(
    ("word", "quoted"),
    [
        (r"runs\a.csv", r"runs\a.csv"),
        ("p_*", '"p_*"'),
        ("it's", '"it\'s"'),
        ('5" nail', '"5"" nail"'),
        ("my runs\\", '"my runs\\\\"'),
        ("", '""'),
    ],
)
def test_words_are_quoted_for_windows(monkeypatch, word, quoted):
    monkeypatch.setattr(shell, "_is_windows", lambda: True)
    assert shell.shell_word(word) == quoted


def test_on_windows_only_the_names_of_files_are_expanded(command, monkeypatch):
    monkeypatch.setattr(shell, "_is_windows", lambda: True)
    for name in ("p_1.csv", "p_2.csv"):
        pl.DataFrame({"label": ["a", "b"], "p_a": [0.9, 0.2], "p_b": [0.1, 0.8]}).write_csv(name)
    text = command.text("rank", "p_*.csv", "--scores", "p_*")
    assert "p_1" in text
    assert "p_2" in text


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
def test_a_forked_worker_says_why_it_cannot_read_a_file(workspace):
    pl.DataFrame({"label": LABELS, "pred": LABELS}).write_csv("x.csv")
    program = """
import multiprocessing, classwise as cw
def rows(path):
    return cw.evaluate_table(path).rows
rows("x.csv")
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(pool.apply_async(rows, ["x.csv"]).get(30))
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout == "12\n" or 'get_context("spawn")' in done.stderr
