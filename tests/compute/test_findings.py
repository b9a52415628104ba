import re

import numpy as np
import pytest
from scipy import stats
from support import EXAMPLES, codes, made_up, text_of

import classwise as cw


def test_accuracy_that_only_reflects_the_majority():
    result = cw.evaluate_table(EXAMPLES / "imbalanced.csv")
    assert result.findings[0].text == (
        f'Accuracy {513 / 533:.3f} is worse than always answering "cat", '
        f"which scores {520 / 533:.3f}."
    )
    assert "macro" in text_of(result, "imbalance")
    assert text_of(result, "never-predicted") == '"wolf" is never predicted: 0 of 4 found.'


def test_always_answering_cat():
    result = cw.evaluate_table(EXAMPLES / "animals_all_cat.csv")
    assert re.search(r"recall of 1 .* precision is 0\.27", text_of(result, "one-answer"))
    assert codes(result)["never-predicted"] == ["dog", "tiger", "wolf"]


@pytest.mark.parametrize(("times", "is_doubted"), [(1, True), (100, False)])
def test_a_lead_over_the_majority_must_exceed_chance(times, is_doubted):
    result = cw.evaluate_matrix(np.array([[55, 5], [32, 8]]) * times, rows="actual")
    assert ("no-better-than-majority" in codes(result)) == is_doubted


@pytest.mark.parametrize("classes", [2, 10, 100])
def test_a_healthy_model_gets_no_warning(classes):
    truth, _, scores = made_up(100 * classes, classes, signal=3.0)
    calibrated = scores**3 / (scores**3).sum(axis=1, keepdims=True)
    assert codes(cw.evaluate(truth, scores=calibrated), "warning") == {}


def test_stray_answers_come_with_the_other_average():
    result = cw.evaluate(list("aaabbb"), [*"aa", "unsure", *"bbb"])
    assert f"{(0.8 + 1 + 0) / 3:.3f}" in text_of(result, "only-predicted")
    assert "no-overlap" in codes(cw.evaluate(["cat", "dog"], ["LABEL_0", "LABEL_1"]))


def test_few_rows_says_how_many_would_do():
    result = cw.evaluate_matrix([[900, 100], [4, 4]], rows="actual")
    assert codes(result)["few-rows"] == ["1"]
    needed = int(re.search(r"About (\d+) rows", text_of(result, "few-rows"))[1])
    low, high = stats.binomtest(needed // 2, needed).proportion_ci(method="wilson")
    assert 0.09 < (high - low) / 2 <= 0.1


def test_overconfidence():
    truth, pred = np.arange(400) % 2, np.arange(400) % 4 > 0
    assert "overconfident" in codes(cw.evaluate(truth, pred, confidence=np.full(400, 0.99)))
    assert "overconfident" not in codes(cw.evaluate(truth, pred, confidence=np.full(400, 0.77)))


def test_a_class_that_ranks_well_points_to_tune():
    result = cw.evaluate_table(EXAMPLES / "digits_b.csv")
    assert codes(result)["try-tuning"] == ["eight", "nine"]


def test_a_column_of_counts_is_pointed_out_but_not_used():
    result = cw.evaluate_table({"actual": list("ab"), "predicted": list("aa"), "count": [9, 1]})
    assert result["accuracy"].value == 0.5
    assert "--count" in text_of(result, "input")


@pytest.mark.parametrize(
    ("options", "is_missed"),
    [
        ({"ignore": "Wolf"}, True),
        ({"rename": {"Wolf": "dog"}}, True),
        ({"ignore": "wolf"}, False),
        ({"ignore": -100}, False),
        ({"rename": {"Wolf": "wolf"}}, False),
    ],
)
def test_an_option_that_misspells_a_class(options, is_missed):
    result = cw.evaluate_table(EXAMPLES / "animals.csv", **options)
    assert ('"Wolf" does not match the class "wolf"' in str(result)) == is_missed
    assert ("similar-labels" in codes(result)) == is_missed


def in_clusters(cluster, seed=0, **options):
    truth = np.arange(1200) % 4
    wrong = np.random.default_rng(seed).random(1200) < 0.1
    return cw.evaluate(truth, (truth + wrong) % 4, cluster=cluster, **options)


@pytest.mark.parametrize(("clusters", "severity"), [(1, "warning"), (5, "warning"), (20, "note")])
def test_few_clusters_are_named_once_in_a_report_and_a_comparison(clusters, severity):
    old, new = (in_clusters(np.arange(1200) * clusters // 1200, seed) for seed in (0, 1))
    for result in (old, cw.compare(old, new)):
        assert [x.severity for x in result.findings if x.code == "few-clusters"] == [severity]


def test_few_clusters_say_what_could_be_missing():
    # Five clusters all miss a kind of 45% with a chance of 0.55 ** 5, which is 0.05.
    assert "45%" in text_of(in_clusters(np.arange(1200) // 240), "few-clusters")
    # One of 600 rows and 600 of one row: 1200² / (600² + 600) is about 4.
    uneven = text_of(in_clusters(np.maximum(np.arange(1200), 599)), "few-clusters")
    assert "601 clusters, so unequal that they count as 4." in uneven


def test_a_saved_baseline_keeps_its_doubts(tmp_path):
    in_clusters(np.arange(1200) // 240).save(tmp_path / "old.json")
    comparison = cw.compare(cw.load(tmp_path / "old.json"), in_clusters(np.arange(1200)))
    assert re.match(r"For .*: The intervals are doubtful", text_of(comparison, "few-clusters"))


def test_many_clusters_and_mild_weights_raise_no_doubt():
    assert codes(in_clusters(np.arange(1200) // 20, weight=1 + np.arange(1200) % 3)) == {}


@pytest.mark.parametrize("scale", [1, 1e-100])
def test_a_few_rows_that_carry_the_weight(scale):
    # (10 * 1000 + 1190)² / (10 * 1000² + 1190) is 12.5.
    weight = np.where(np.arange(1200) < 10, 1000, 1) * scale
    assert "1,200 rows count as 13." in text_of(in_clusters(None, weight=weight), "heavy-rows")


def test_an_unseen_error_may_weigh_as_much_as_the_heavy_rows():
    # A tenth of the rows weigh 3. Were 2% of all rows wrong and that heavy, accuracy would be 0.95,
    # and 0.98 ** 100, or 13%, of test sets would show no error.
    truth = np.arange(100) % 4
    report = cw.evaluate(truth, truth, weight=np.where(np.arange(100) < 10, 3, 1))
    assert 0.85 < report["accuracy"].low < 0.93


def ranked(rows, lift, **options):
    """Class 1 has so many rows, whose scores are raised above an even spread of the others'."""
    truth = np.repeat([0, 1], [300, rows])
    scores = np.append(np.linspace(0, 1, 300), np.linspace(0, 1, rows) + lift)
    return cw.evaluate(truth, scores=scores, threshold=1, **options)


def test_a_rare_class_that_ranks_perfectly_may_hide_wrong_labels():
    # With a fifth of its labels wrong the AUC would be 0.9, and 0.8 ** 8 of test sets show none.
    assert 0.8 < ranked(8, lift=2)["auc", 1].low < 0.9
    assert ranked(100, lift=2)["auc", 1].low > 0.98


def test_a_saved_finding_keeps_its_fact_apart_from_its_advice(tmp_path):
    live = cw.evaluate(["a", "b", "b"] * 10, ["a", "b", "c"] * 10)
    live.save(tmp_path / "report.json")
    for result in (live, cw.load(tmp_path / "report.json")):
        (finding,) = (each for each in result.findings if each.code == "only-predicted")
        assert 'average_over="seen" gives' in finding.text
        assert "Including them gives" in finding.fact
        assert "average_over" not in finding.fact


def test_a_class_that_is_never_predicted_gets_no_caveat_on_its_rows():
    found = codes(cw.evaluate_matrix([[900, 100, 0], [4, 4, 0], [4, 4, 0]], rows="actual"))
    assert (found["never-predicted"], found["few-rows"]) == (["2"], ["1"])


@pytest.mark.parametrize(("found", "is_misleading"), [(95, False), (50, True)])
def test_uneven_classes_are_mentioned_only_if_accuracy_hides_one(found, is_misleading):
    matrix = [[950, 50, 0], [50, 950, 0], [0, 100 - found, found]]
    assert ("imbalance" in codes(cw.evaluate_matrix(matrix, rows="actual"))) == is_misleading


def test_a_weak_group_comes_before_a_caveat():
    rows = np.arange(1008)
    truth, region = np.where(rows < 1000, rows % 2, 2), np.where(rows < 200, "north", "south")
    pred = np.where((rows < 50) | (rows > 1004), (truth + 1) % 2, truth)
    found = [*codes(cw.evaluate(truth, pred, by=region), "warning")]
    assert found[0] == "group-differs"
    assert "few-rows" in found


@pytest.mark.parametrize(
    ("wrong", "unpaired", "is_noted"), [(40, False, True), (2, False, False), (40, True, False)]
)
def test_seeds_are_mentioned_only_for_a_verdict_on_the_same_rows(wrong, unpaired, is_noted):
    rows = np.arange(200)
    models = [cw.evaluate(rows % 2, (rows + (rows < each)) % 2) for each in (1, wrong)]
    assert ("one-run" in codes(cw.compare(*models, unpaired=unpaired))) == is_noted
    assert ("one-run" in codes(cw.rank(models, unpaired=unpaired))) == is_noted
