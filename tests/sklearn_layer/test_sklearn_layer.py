"""`classwise.sklearn` against scikit-learn: values, types, layout, warnings and errors."""

import inspect
import pickle
import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn import metrics
from sklearn.metrics import _classification, _ranking

import classwise.sklearn as ours

AVERAGED = ["f1_score", "fbeta_score", "precision_recall_fscore_support"]
AVERAGED += ["precision_score", "recall_score"]
LABEL_METRICS = [name for name in ours.__all__ if name != "roc_auc_score"]
ALPHABETS = [
    [0, 1, 2, 3, 4],
    [1, -1, 300, 10**12, 2],
    [0.0, 1.0, 2.0, -3.0, 1e10],
    [False, True],
    ["cat", "dog", "Émile 2.0", "", "10"],
]
CONTAINERS = {
    "list": list,
    "tuple": tuple,
    "array": np.array,
    "column": lambda rows: np.array(rows)[:, None],
    "pandas": pd.Series,
    "nullable": lambda rows: pd.Series(rows).convert_dtypes(),
    "categorical": lambda rows: pd.Series(rows, dtype="category"),
    "polars": pl.Series,
    "object": lambda rows: np.array(rows, object if isinstance(rows[0], str) else None),
}


@dataclass
class Outcome:
    value: object
    warnings: list
    error: tuple | None


def outcome(function, *args, **options):
    value = error = None
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            value = function(*args, **options)
        except (
            ValueError,
            TypeError,
            IndexError,
            ZeroDivisionError,
            NotImplementedError,
        ) as raised:
            error = type(raised), str(raised)
    return Outcome(value, [(each.category, str(each.message)) for each in caught], error)


def assert_same(found, expected, tolerance):
    assert type(found) is type(expected)
    if isinstance(expected, dict):
        assert list(found) == list(expected)
        found, expected = tuple(found.values()), tuple(expected.values())
    if isinstance(expected, tuple):
        for pair in zip(found, expected, strict=True):
            assert_same(*pair, tolerance)
    elif isinstance(expected, str | None):
        assert found == expected
    else:
        np.testing.assert_allclose(found, expected, tolerance, tolerance, strict=True)


def assert_agrees(name, *args, tolerance=0, **options):
    found, expected = (outcome(getattr(each, name), *args, **options) for each in (ours, metrics))
    assert (found.error, found.warnings) == (expected.error, expected.warnings)
    assert_same(found.value, expected.value, tolerance)


def weights(length):
    # Quarters add up exactly in any order, so even the printed supports must be equal.
    kinds = [st.integers(0, 3), st.integers(0, 12).map(lambda quarters: quarters / 4)]
    return st.one_of(st.none(), *(st.lists(x, min_size=length, max_size=length) for x in kinds))


@st.composite
def label_calls(draw, name):
    alphabet = draw(st.sampled_from(ALPHABETS))
    label = st.sampled_from(alphabet[: draw(st.sampled_from([2, 2, 3, 5]))])
    rows = draw(st.lists(st.tuples(label, label), min_size=1, max_size=30))
    containers = st.sampled_from(list(CONTAINERS))
    columns = [CONTAINERS[draw(containers)](list(side)) for side in zip(*rows, strict=True)]
    choices = {
        "adjusted": st.booleans(),
        "average": st.sampled_from(["binary", "macro", "micro", "weighted", None, "samples"]),
        "digits": st.integers(0, 5),
        "labels": st.lists(st.sampled_from(alphabet), max_size=4, unique=True),
        "normalize": st.sampled_from(
            [True, False] if name == "accuracy_score" else ["true", "pred", "all"]
        ),
        "output_dict": st.booleans(),
        "pos_label": st.sampled_from(alphabet),
        "target_names": st.sampled_from([["a", "b"], ["a", "b 1.0", "c" * 20]]),
        "weights": st.sampled_from(["linear", "quadratic"]),
        "zero_division": st.sampled_from(["warn", 0, 1.0, np.nan]),
    }
    taken = inspect.signature(getattr(metrics, name)).parameters
    always = {"sample_weight": weights(len(rows)), "beta": st.sampled_from([0, 0.5, 2, np.inf])}
    always["average"] = choices.pop("average")
    always, optional = ({k: v for k, v in x.items() if k in taken} for x in (always, choices))
    return columns, draw(st.fixed_dictionaries(always, optional=optional))


@pytest.mark.parametrize("name", LABEL_METRICS)
@settings(max_examples=80)
@given(data=st.data())
def test_label_metrics_equal_scikit_learn_bit_for_bit(name, data):
    columns, options = data.draw(label_calls(name))
    assert_agrees(name, *columns, **options)


@settings(max_examples=200)
@given(data=st.data())
def test_auc_equals_scikit_learn(data):
    alphabet = sorted(data.draw(st.sampled_from(ALPHABETS))[: data.draw(st.integers(2, 4))])
    extra = data.draw(st.lists(st.sampled_from(alphabet), min_size=1, max_size=25))
    truth = [*alphabet[data.draw(st.sampled_from([0, 0, 0, 1])) :], *extra]
    rng = np.random.default_rng(data.draw(st.integers(0, 1000)))
    scores = rng.integers(1, data.draw(st.sampled_from([3, 1000])), (len(truth), len(alphabet)))
    scores = (scores / scores.sum(axis=1, keepdims=True)).astype(rng.choice(["f4", "f8"]))
    assert_agrees(
        "roc_auc_score",
        CONTAINERS[data.draw(st.sampled_from(list(CONTAINERS)))](truth),
        scores[:, 1] if len(alphabet) == 2 else scores,
        average=data.draw(st.sampled_from(["macro", "weighted", "micro", None, "samples"])),
        multi_class=data.draw(st.sampled_from(["ovr", "ovo", "ovr", "raise"])),
        labels=data.draw(st.sampled_from([None, alphabet, None, alphabet[::-1]])),
        sample_weight=data.draw(st.none() | weights(len(truth))),
        tolerance=1e-14,
    )


def large(classes, kind="integer", length=20_000):
    rng = np.random.default_rng(classes)
    truth = rng.integers(classes, size=length)
    pred = np.where(rng.random(length) < 0.6, truth, rng.integers(classes + 1, size=length))
    names = np.array([f"class {i}" for i in range(classes + 1)])
    return (truth, pred) if kind == "integer" else (names[truth], names[pred])


def options_for(name):
    return ({"average": "macro"} if name in AVERAGED else {}) | (
        {"beta": 2} if name == "fbeta_score" else {}
    )


@pytest.mark.parametrize("name", LABEL_METRICS)
def test_many_rows_many_classes_and_any_weights(name):
    assert_agrees(name, *large(300, "text"), **options_for(name))
    options = {"output_dict": True} if name == "classification_report" else options_for(name)
    weight = np.random.default_rng(0).random(20_000)
    assert_agrees(name, *large(300), sample_weight=weight, tolerance=1e-12, **options)


@pytest.mark.parametrize(
    "convert",
    [
        lambda codes: codes,
        lambda codes: 7 * codes + 3,
        lambda codes: codes - 5,
        lambda codes: codes.astype(">i2"),
        lambda codes: codes.astype(np.int8),
        lambda codes: codes.astype(float),
        lambda codes: codes.astype("U3"),
        lambda codes: codes.astype("U4"),
    ],
)
def test_many_classes_are_counted_without_a_matrix(convert):
    truth, pred = large(1000, length=70_000)
    pred[pred == 17] = 18
    assert_agrees("precision_recall_fscore_support", convert(truth), convert(pred))
    for name in ("confusion_matrix", "cohen_kappa_score"):
        assert_agrees(name, convert(truth), convert(pred))


@pytest.mark.parametrize("name", ["confusion_matrix", "cohen_kappa_score"])
def test_a_large_matrix_with_every_class_one_class_or_options(name):
    truth, pred = large(300)
    assert_agrees(name, truth, pred % 300)
    assert_agrees(name, truth.astype(np.uint64), pred.astype(np.uint64))
    assert_agrees(name, *[np.full(20_000, 300)] * 2)
    assert_agrees(name, truth, pred, labels=[7, 2, 400])
    option = {"normalize": "true"} if name == "confusion_matrix" else {"weights": "quadratic"}
    assert_agrees(name, truth, pred, **option)


@pytest.mark.parametrize("kind", ["integer", "text"])
@pytest.mark.parametrize(
    ("name", "option", "values"),
    [
        ("confusion_matrix", "normalize", ["true", "pred", "all", "rows"]),
        ("cohen_kappa_score", "weights", ["linear", "quadratic", "cubic"]),
    ],
)
def test_a_large_matrix_with_listed_labels_and_weights(name, option, values, kind):
    truth, pred = large(200, kind, 3000)
    classes, weight = np.unique(truth), np.arange(3000) % 3 * (truth != truth[0])
    absent = classes[:2] + ("?" if kind == "text" else 10**6)
    for value in values:
        assert_agrees(name, truth, pred, labels=classes[:0:-1], **{option: value})
    for labels in (None, classes, [*classes[:5], *absent, classes[0]], classes[:1], absent, []):
        assert_agrees(name, truth, pred, labels=labels, sample_weight=weight)
    assert_agrees(name, truth, pred, sample_weight=weight / 7, tolerance=1e-12)


@pytest.mark.parametrize("common", [["class 1"], ["class 1", "class 2"]])
def test_rare_labels_that_differ_only_where_the_common_ones_agree(common):
    truth = np.resize(np.array(common, "U12"), 10_001)
    truth[[1, 2, 3]] = "glass 1", "class 1 too", "class"
    assert_agrees("confusion_matrix", truth, truth[::-1])


@pytest.fixture
def rows_seen(monkeypatch):
    """The length of every column of labels that scikit-learn's own code examines."""
    lengths = []
    for module in (_classification, _ranking):

        def spy(y, *args, original=module.type_of_target, **options):
            lengths.append(np.shape(y)[0])
            return original(y, *args, **options)

        monkeypatch.setattr(module, "type_of_target", spy)
    return lengths


@pytest.mark.parametrize("kind", ["integer", "text"])
@pytest.mark.parametrize("container", CONTAINERS)
def test_scikit_learn_sees_the_cells_and_never_the_rows(rows_seen, container, kind):
    truth, pred = (CONTAINERS[container](each.tolist()) for each in large(4, kind, 500))
    for name in LABEL_METRICS:
        for weight in (None, np.linspace(0, 1, 500)):
            found = outcome(
                getattr(ours, name), truth, pred, sample_weight=weight, **options_for(name)
            )
            assert found.error is None
    assert max(rows_seen) == 4 * 5


def test_many_classes_leave_three_cells_each_at_most(rows_seen):
    ours.classification_report(*large(300), zero_division=0)
    assert max(rows_seen) <= 3 * 301


@pytest.mark.parametrize(
    ("classes", "options"),
    [
        (2, {}),
        (2, {"sample_weight": np.arange(500)}),
        (4, {"multi_class": "ovr", "sample_weight": np.arange(500)}),
        (4, {"multi_class": "ovr", "average": "micro"}),
        (4, {"multi_class": "ovr", "average": None, "labels": [f"class {i}" for i in range(4)]}),
        (4, {"multi_class": "ovo"}),
        (4, {"multi_class": "ovo", "average": "weighted"}),
    ],
)
def test_auc_never_reaches_scikit_learn(rows_seen, classes, options):
    truth = large(classes, "text", 500)[0]
    scores = np.random.default_rng(0).dirichlet(np.ones(classes), 500)
    scores = scores[:, 0] if classes == 2 else scores
    scores.flags.writeable = False
    found = ours.roc_auc_score(truth, scores, **options)
    assert not rows_seen
    assert_same(found, metrics.roc_auc_score(truth, scores, **options), 1e-14)
    assert max(rows_seen) >= 500


INDICATORS = np.array([[1, 0, 1], [0, 1, 1], [1, 1, 0], [0, 0, 1]])
UNUSUAL = {
    "multi-label": (INDICATORS, INDICATORS[::-1]),
    "sparse": (sparse.csr_array(INDICATORS), sparse.csr_array(INDICATORS[::-1])),
    "empty": ([], []),
    "lengths": ([0, 1, 1], [0, 1]),
    "continuous": ([0, 1, 1], [0.5, 0.1, 0.9]),
    "nan": ([0, 1, np.nan], [0, 1, 1]),
    "infinite": ([0, 1, 1], [0, 1, np.inf]),
    "negative zero": (np.round([-0.2, 1, 1]), np.round([-0.1, 1, -0.3])),
    "none": (["a", None], ["a", "b"]),
    "missing text": (pd.Series(["a", None]), pd.Series(["a", "b"])),
    "missing number": (pd.Series([1, None], dtype="Int64"), [1, 0]),
    "text and numbers": (["0", "1"], [0, 1]),
    "mixed list": (["a", 1, 1], ["a", "1", "a"]),
    "object numbers": (np.array([0, 1], object), np.array([0, 1], object)),
    "bytes": ([b"a", b"b"], [b"a", b"a"]),
    "ragged": ([[0], [0, 1]], [[0], [1]]),
    "sets": ({0, 1}, {0, 1}),
    "string": ("ab", "ab"),
    "masked": (np.ma.array([0, 1, 1], mask=[0, 0, 1]), [0, 1, 0]),
    "sparse pandas": (pd.Series([0, 1, 1], dtype="Sparse[int]"), [0, 1, 0]),
    "table": (pd.DataFrame({"y": ["a", "b"]}), pl.DataFrame({"y": ["a", "a"]})),
    "integers and floats": ([0, 1, 2], [0.0, 3.0, 2.0]),
    "booleans and integers": ([True, False, True], [1, 0, 2]),
    "nothing right": ([0, 1, 1], [1, 0, 0]),
}


@pytest.mark.parametrize("case", UNUSUAL)
def test_unusual_input_has_the_same_outcome(case):
    for name in ours.__all__:
        assert_agrees(name, *UNUSUAL[case], **options_for(name))


@pytest.mark.parametrize(
    "weight", [[1, -1, 1], [0, 0, 0], [1, np.nan, 1], [1, 1], [True, True, False], 2, ["1"] * 3]
)
def test_unusual_weights_have_the_same_outcome(weight):
    for name in ours.__all__:
        assert_agrees(name, [0, 1, 1], [0, 1, 0], sample_weight=weight, **options_for(name))


@pytest.mark.parametrize(
    ("scores", "options"),
    [
        ([0.1, 0.8, 0.4, 0.5], {"max_fpr": 0.5}),
        ([0.1, 0.8, 0.4, np.inf], {}),
        ([0.1, 0.8, 0.4, 0.5], {"average": "binary"}),
        ([0.1, 0.8, 0.4, 0.5], {"labels": "01"}),
        ([[0.5, 0.5]] * 4, {}),
        ([[0.5, 0.3, 0.2]] * 4, {"multi_class": "ovr", "labels": [0, 1, 2]}),
        ([2**60, 2**60 + 1, 2**60 + 2, 2**60 + 3], {}),
    ],
)
def test_unusual_scores_have_the_same_outcome(scores, options):
    assert_agrees("roc_auc_score", [0, 1, 1, 0], scores, **options)


def test_scores_of_several_classes_must_sum_to_one():
    assert_agrees("roc_auc_score", [0, 1, 2], np.eye(3) * 2, multi_class="ovr")


@pytest.mark.parametrize("name", ours.__all__)
def test_signatures_and_wrong_calls(name):
    function = getattr(ours, name)
    assert str(inspect.signature(function)) == str(inspect.signature(getattr(metrics, name)))
    assert pickle.loads(pickle.dumps(function)) is function
    assert_agrees(name, [0, 1], [0, 1], nonsense=1)
    first, second, *_ = inspect.signature(function).parameters
    assert_agrees(name, **{second: [0, 1, 0], first: [0, 1, 1]}, **options_for(name))


def test_only_the_twelve_functions_are_public():
    assert [name for name in dir(ours) if not name.startswith("_")] == ours.__all__
    assert len(ours.__all__) == 12
