"""The public functions as an editor and `help()` show them, in step with the declarations."""

import inspect
import pickle
import pydoc
import typing

import pytest

import classwise as cw
from classwise._api.arguments import ModelKeywords, ScorerKeywords, TallyKeywords
from classwise._inputs.arrays import ARRAY_ROLES
from classwise._inputs.options import DECLARED, Options


def keywords(function):
    return {name: each.default for name, each in inspect.signature(function).parameters.items()}


def test_every_declared_option_is_a_keyword():
    assert keywords(cw.evaluate_table).keys() == {"source", *DECLARED}
    assert keywords(cw.evaluate).keys() == {x for x in DECLARED if DECLARED[x].panel != "Files"} - {
        "run_per_file",
        "where",
    }
    assert keywords(cw.Tally).keys() == {x for x in DECLARED if DECLARED[x].tally}


def test_evaluate_each_takes_what_a_table_does():
    options = keywords(cw.evaluate_table).keys() - {"run_per_file"}
    assert keywords(cw.evaluate_each).keys() == {"model", "only", *options}


def test_wrappers_list_the_keywords_that_they_pass_on():
    options = keywords(cw.evaluate).keys() - {"truth", "pred", "scores", "run", "fold"}
    assert keywords(cw.evaluate_model).keys() == {"estimator", "X", "y", *options}
    assert keywords(cw.scorer).keys() == {"metric", *options} - {
        *ARRAY_ROLES,
        "stratum_sizes",
        "bins",
    }
    assert keywords(cw.compute_metrics) == keywords(cw.Tally) | {
        "causal": None,
        "score_kind": "logit",
    }
    assert "leave_out" in pydoc.render_doc(cw.scorer)


@pytest.mark.parametrize("shown", [ModelKeywords, ScorerKeywords, TallyKeywords])
def test_wrappers_have_the_types_of_evaluate(shown):
    assert typing.get_type_hints(shown).items() <= typing.get_type_hints(cw.evaluate).items()


@pytest.mark.parametrize("function", [cw.evaluate, cw.evaluate_table, cw.evaluate_matrix, cw.Tally])
def test_keywords_have_the_declared_defaults_and_real_types(function):
    defaults = {x: v for x, v in keywords(function).items() if v is not inspect.Parameter.empty}
    assert Options.of(defaults) == Options()
    assert "Any" not in [
        each.annotation for each in inspect.signature(function).parameters.values()
    ]


@pytest.mark.parametrize("kind", [cw.Estimate, cw.Rule])
def test_help_does_not_show_private_constructors(kind):
    text = pydoc.render_doc(kind, renderer=pydoc.plaintext)
    assert not [word for word in ("__init__", "_rule", "_Interval", "interval:") if word in text]


def test_an_estimate_survives_a_pickle():
    assert pickle.loads(pickle.dumps(cw.evaluate([0, 1], [0, 0])["accuracy"])).value == 0.5


def test_figures_can_be_discovered(tmp_path):
    truth = ["a[1]", "a[1]", " b", " b"]
    r = cw.evaluate(truth, ["a[1]", " b", " b", " b"], metrics=["accuracy", "recall"])
    d = cw.compare(r, cw.evaluate(truth, truth))
    assert (dict(r)["recall[a[1]]"], dict(r)["recall[ b]"], dict(r)["accuracy"]) == (0.5, 1, 0.75)
    assert dict(d)["recall[a[1]]"] == 0.5
    for each in (r, d):
        assert all(key in each for key in ("mcc", "f2[ b]", ("recall", " b"), *each.keys()))
        assert not any(key in each for key in ("recall", "acuracy", "f1[c]", 0, None, ("f1",)))
    r.save(tmp_path / "r.json")
    assert dict(cw.load(tmp_path / "r.json")) == dict(r)
    with pytest.raises(cw.InputError, match="several candidates"):
        assert "accuracy" in cw.compare(r, r, r)
