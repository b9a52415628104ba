"""A saved result and a live one give the same figures, warnings and verdicts."""

import pickle

import pytest
from cases import JOBS, LIVE, done, evaluation, jobs_of, reloaded
from support import near

import classwise as cw

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
RESULTS = (cw.Evaluation, cw.Comparison, cw.Ranking, cw.Check, cw.Tuning, cw.Slices)


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def results_of(case):
    found = {job: done(case, job) for job in jobs_of(case)}
    # These work in every case. The pinned snapshots say which of the other jobs are refused.
    assert all(isinstance(found[job], RESULTS) for job in ("report", "paired", "check", "gate"))
    return {job: result for job, result in found.items() if isinstance(result, RESULTS)}


def text(result):
    """Only a live comparison has rows, so only its text says how to list those that broke."""
    return [each for each in result.to_text().split("\n\n") if not each.startswith("To list ")]


def entries(value, path=""):
    """Each value of a document by its path, but for the note that rows would allow pairing."""
    if isinstance(value, list):
        kept = (x for x in value if not (isinstance(x, dict) and x.get("code") == "only-counts"))
        value = dict(enumerate(kept))
    if not isinstance(value, dict):
        return {path: value}
    return {at: x for key in value for at, x in entries(value[key], f"{path}/{key}").items()}


@pytest.mark.parametrize("case", LIVE)
def test_a_result_is_the_same_after_saving(case):
    for job, live in results_of(case).items():
        saved = reloaded(live)
        assert saved.to_dict() == live.to_dict(), job
        if isinstance(live, cw.Check):
            # A check's document lacks the figures' columns and the rows that its text describes.
            assert repr((saved.outcome, saved.conditions)) == repr((live.outcome, live.conditions))
            continue
        assert job == "several" or saved.findings == live.findings, job
        # The text of a saved unpaired comparison of label sets lacks the table of confusions.
        if (case, job) != ("sets-plain-arrays", "unpaired"):
            assert text(saved) == text(live), job


@pytest.mark.parametrize("case", LIVE)
def test_a_result_is_the_same_after_pickling(case):
    for job, live in results_of(case).items():
        copy = pickle.loads(pickle.dumps(live))
        assert (copy.to_dict(), copy.to_text()) == (live.to_dict(), live.to_text()), job


@pytest.mark.parametrize("case", LIVE)
def test_checks_of_saved_results_are_those_of_live_ones(case):
    saved = JOBS["check"](case, lambda model: reloaded(evaluation(case, model)))
    assert saved.to_dict() == done(case, "check").to_dict()
    assert reloaded(done(case, "paired")).check().to_dict() == done(case, "gate").to_dict()


@pytest.mark.parametrize("case", LIVE)
def test_saved_reports_compare_and_rank_as_live_ones_do_unpaired(case):
    live = [evaluation(case, model) for model in (0, 1)]
    saved = [reloaded(each) for each in live]

    def documents(old, new):
        comparison = cw.compare(old, new, unpaired=True)
        results = comparison, comparison.check(), cw.rank({"a": old, "b": new}, unpaired=True)
        return entries([each.to_dict() for each in results])

    expected = {at: near(x) if isinstance(x, float) else x for at, x in documents(*live).items()}
    assert documents(*saved) == expected
    assert documents(saved[0], live[1]) == expected
