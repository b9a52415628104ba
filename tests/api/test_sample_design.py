"""A labelled sample gives the population's figures, however it is evaluated."""

import polars as pl
import pytest

import classwise as cw

LIVE = pl.DataFrame({"id": range(1000), "pred": ["b"] * 100 + ["a"] * 900})


def labelled(live=LIVE, **options):
    """Rows answered a are right, and half of those answered b: 0.9 + 0.1 / 2 in all."""
    rows = cw.sample(live, size=100, **options)
    is_wrong = (pl.col("pred") == "b") & (pl.int_range(pl.len()).over("pred") % 2 == 1)
    return rows.with_columns(label=pl.when(is_wrong).then(pl.lit("a")).otherwise("pred"))


@pytest.mark.parametrize("options", [{}, {"strata": "pred"}, {"missing": "drop"}])
def test_the_files_own_sizes_are_used(options):
    rows = labelled()
    for result in (
        cw.evaluate_table(rows, **options),
        cw.evaluate_table(LIVE, truth_file=rows, **options),
        cw.evaluate_table(LIVE, truth_file=rows.drop("pred"), **options),
    ):
        assert result["accuracy"].value == pytest.approx(0.95)
        assert "stratum_size" in " ".join(each.text for each in result.findings)


def test_another_model_keeps_the_strata_of_the_draw():
    other = LIVE.with_columns(pred=pl.lit("a"))
    old, new = (cw.evaluate_table(x, truth_file=labelled(), strata="pred") for x in (LIVE, other))
    assert new["recall", "b"].value == 0
    assert cw.compare(old, new)["accuracy"].value == pytest.approx(0)


def test_other_strata_are_found_and_wrong_ones_refused():
    live = LIVE.with_columns(judge=pl.col("id") < 200)
    rows = labelled(live, strata="judge")
    assert cw.evaluate_table(rows).to_dict()["settings"]["strata"] == "judge"
    with pytest.raises(cw.InputError, match='"judge", not "pred"'):
        cw.evaluate_table(rows, strata="pred")
    for options in ({"weight": "stratum_size"}, {"where": {"pred": "a"}}):
        with pytest.raises(cw.InputError, match="stratum_size"):
            cw.evaluate_table(rows, **options)


def test_drawn_rows_left_blank_are_missing_labels():
    rows = labelled().with_columns(label=pl.when(pl.col("label") == pl.col("pred")).then("label"))
    for source, truth in ((rows, None), (LIVE, rows), (LIVE, rows.select("id", "label"))):
        with pytest.raises(cw.InputError, match="15 rows in all"):
            cw.evaluate_table(source, truth_file=truth, strata="pred")
        result = cw.evaluate_table(source, truth_file=truth, strata="pred", missing="drop")
        assert ("rows-left-out", "warning") in [(x.code, x.severity) for x in result.findings]


@pytest.mark.parametrize("strata", [None, "pred"])
def test_a_stratum_that_was_removed_is_refused(strata):
    with pytest.raises(cw.InputError, match='labelled in "b"'):
        cw.evaluate_table(LIVE, truth_file=labelled().filter(pred="a"), strata=strata)
