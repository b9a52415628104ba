import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from render.plots.drawn import collisions

import classwise as cw
from classwise._render.blocks import Display
from classwise._render.plots.overview import overview


def words_in(path):
    texts = ElementTree.parse(path).iter("{http://www.w3.org/2000/svg}text")
    return ["".join(text.itertext()) for text in texts]


@pytest.mark.parametrize(
    ("arguments", "status", "expected"),
    [
        ("report imbalanced.csv", 0, ['"wolf" is never predicted', "Actual", "511"]),
        ("report digits_a.csv --class eight", 0, ["missed (FN)", "eight (AUC 0.9"]),
        ("compare digits_a.csv digits_b.csv digits_c.csv", 0, ["digits_a.csv → digits_c"]),
        ("check animals.csv --require mcc>0.9 --require mcc>0", 1, ["Check failed", "✓ mcc>0"]),
        ("tune digits_a.csv --recall eight=0.9", 0, ["Recall of eight", "Change in recall"]),
    ],
)
def test_each_command_saves_a_picture(command, arguments, status, expected):
    command(*arguments.split(), "--output", "out.svg", status=status)
    said = "\n".join(words_in("out.svg"))
    assert [each for each in expected if each not in said] == []


def test_the_same_input_gives_the_same_bytes(workspace):
    """Even in another process, which loads no pyplot, and under another style."""
    starts = {"png": b"\x89PNG", "svg": b"<?xml", "pdf": b"%PDF"}
    script = (
        "import sys, classwise; r = classwise.evaluate([0, 1], [0, 0]);"
        f"[r.save('a.' + suffix) for suffix in {list(starts)}];"
        "assert 'matplotlib.pyplot' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
    for suffix, start in starts.items():
        with matplotlib.rc_context({"font.size": 20}):
            cw.evaluate([0, 1], [0, 0]).save(f"b.{suffix}")
            assert matplotlib.rcParams["font.size"] == 20
        assert Path(f"a.{suffix}").read_bytes() == Path(f"b.{suffix}").read_bytes()
        assert Path(f"a.{suffix}").read_bytes().startswith(start)


@pytest.mark.filterwarnings("error::UserWarning")
def test_labels_stay_text_in_svg(tmp_path):
    labels = ["<img src=x>", "</svg>", r"$\frac$", "$x$", "_hidden", "猫"]
    cw.evaluate([*labels, "\x00\uffff"], [*labels[::-1], "猫"]).save(tmp_path / "out.svg")
    assert {*labels, r"\x00\uffff"} <= set(words_in(tmp_path / "out.svg"))


def test_nothing_overlaps_with_a_thousand_long_names():
    names = np.array([f"n{code:08} a breed of dog with a long name" for code in range(1000)])
    truth, pred = names[np.random.default_rng(0).integers(0, 1000, (2, 5000))]
    assert collisions(overview(cw.evaluate(truth, pred)._view(Display()))) == []


def test_a_raw_score_with_no_predictions_still_has_a_picture(tmp_path):
    r = cw.evaluate([0, 0, 1, 1], scores=[-3.0, 2, 1, 4])
    r.save(tmp_path / "report.svg")
    cw.compare(r, r).save(tmp_path / "comparison.svg")
    assert "1 (AUC 0.750)" in words_in(tmp_path / "report.svg")
    assert "Change in AUC" in words_in(tmp_path / "comparison.svg")
    with pytest.raises(cw.InputError, match="no confusion matrix"):
        r.plot.matrix()


def test_a_loaded_check_is_a_picture_of_words(imbalanced, tmp_path):
    imbalanced.check("accuracy>0.9").save(tmp_path / "check.json")
    cw.load(tmp_path / "check.json").save(tmp_path / "check.svg")
    assert words_in(tmp_path / "check.svg")[0].startswith("Check passed")
