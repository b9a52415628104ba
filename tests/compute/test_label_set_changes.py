"""A comparison's fixed and broken rows by class, against arithmetic on indicator matrices."""

import re
from pathlib import Path

import numpy as np
import pytest

import classwise as cw

pytestmark = pytest.mark.usefixtures("workspace")

NAMES = ["ant", "bee", "cat", "dog"]
RANDOM = np.random.default_rng(0)
TRUTH = RANDOM.random((300, 4)) < [0.5, 0.3, 0.2, 0.1]
OLD = TRUTH ^ (RANDOM.random(TRUTH.shape) < 0.15)
NEW = TRUTH ^ (RANDOM.random(TRUTH.shape) < [0.1, 0.5, 0.1, 0.1])
FIXED, BROKEN = TRUTH & NEW & ~OLD, TRUTH & OLD & ~NEW
COUNT = RANDOM.integers(1, 5, 300)


def compared(truth=TRUTH, old=OLD, new=NEW, **options):
    sides = (cw.evaluate(truth, x, multilabel=True, classes=NAMES, **options) for x in (old, new))
    return cw.compare(*sides)


def expected(times):
    return {
        name: {"fixed": fixed, "broken": broken, "went_to": {}}
        for name, fixed, broken in zip(NAMES, times @ FIXED, times @ BROKEN, strict=True)
    }


@pytest.mark.parametrize("options", [{}, {"weight": COUNT / 3}, {"count": COUNT}])
def test_they_are_the_rows_in_which_only_one_model_finds_the_class(options):
    (entry,) = compared(**options).to_dict()["comparisons"]
    assert entry["moves"] == expected(options.get("count", np.ones(300, int)))


def test_each_group_has_its_own():
    group = np.array(["x", "y", "y"] * 100)
    (entry,) = compared(by=group).to_dict()["comparisons"]
    for name in "xy":
        assert entry["groups"][name]["moves"] == expected((group == name).astype(int))


def test_the_text_and_the_page_show_them():
    d = compared()
    d.save("d.json")
    d.save("d.html")
    counts = [x[:, 1].sum() for x in (TRUTH, TRUTH & OLD, TRUTH & NEW, FIXED, BROKEN)]
    said = f" in {counts[4]} rows and gained it in {counts[3]}."
    for text in (d.to_text(all=True), cw.load("d.json").to_text(all=True)):
        assert " ".join(["bee", *map(str, counts)]) in " ".join(text.split())
        assert f'The candidate lost "bee"{said}' in text
    assert said in Path("d.html").read_text()
    whole = ((OLD == TRUTH).all(axis=1) & (NEW != TRUTH).any(axis=1)).sum()
    assert f"the {whole} rows whose whole set broke" in str(d)
    assert "d.errors()" in str(d)
    assert len(d.errors()) == whole


def test_a_class_can_be_lost_where_no_whole_set_breaks():
    d = compared([{"ant", "bee"}] * 3, [{"ant"}] * 3, [set()] * 3)
    assert d.broken == 0
    assert 'lost "ant" in 3 rows' in str(d)
    assert "errors(" not in str(d)


def test_a_baseline_that_gives_no_label_has_no_confusions_to_grow_from():
    text = compared(old=np.zeros_like(TRUTH)).to_text(all=True)
    assert re.search(
        r"Confusions that grew\nmissed +given +baseline +candidate\n\w+ +\w+ +0 ", text
    )
