"""What pandas, Spark and NumPy keep in a table besides plain columns."""

import io
import json
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import classwise as cw
from classwise._inputs.columns.ids import refuse_shuffled_tables
from classwise._inputs.options import Options
from classwise._inputs.tables.readers import open_table

pytestmark = pytest.mark.usefixtures("write")

LABELS = list("abcde")


def accuracy(source, **options):
    return cw.evaluate_table(source, **options)["accuracy"].value


@pytest.fixture(params=["memory", "parquet", "feather"])
def saved(request):
    def saved(frame, name="run"):
        if request.param == "memory":
            return frame
        getattr(frame, f"to_{request.param}")(path := f"{name}.{request.param}")
        return path

    return saved


@pytest.mark.parametrize(
    "index",
    [
        pd.RangeIndex(5),
        pd.RangeIndex(5, name="id"),
        pd.RangeIndex(5, name="row"),
        pd.RangeIndex(10, 20, 2),
        pd.Index([7, 3, 9, 4, 0]),
        pd.Index(list("vwxyz"), name="sample"),
    ],
)
def test_rows_are_paired_by_their_index(index, saved):
    truth = pd.DataFrame({"species": LABELS}, index)
    run = truth.rename(columns={"species": "answer"})[::-1]
    assert accuracy(saved(run), truth_file=saved(truth, "truth")) == 1


@pytest.mark.parametrize("index", [range(5), [7, 3, 9, 4, 0], [0, 1, 0, 1, 2]])
def test_indexes_with_other_keys_pair_by_position(index, saved):
    truth, run = pd.DataFrame({"label": LABELS}, index), pd.DataFrame({"pred": LABELS})
    assert accuracy(saved(run), truth_file=saved(truth, "truth")) == 1


def test_fresh_predictions_beside_shuffled_truth_are_a_question(saved):
    truth = saved(pd.DataFrame({"label": LABELS})[::-1], "truth")
    run = saved(pd.DataFrame({"pred": LABELS}))
    with pytest.raises(cw.InputError, match=r'(?s)different orders.*id="index"'):
        accuracy(run, truth_file=truth)
    assert accuracy(run, truth_file=truth, id="index") == 1


def test_an_index_of_several_levels_is_not_passed_over(saved):
    truth = pd.DataFrame({"label": LABELS}, pd.MultiIndex.from_arrays([[0, 0, 1, 1, 1], LABELS]))
    run = truth.rename(columns={"label": "pred"})
    assert accuracy(saved(run), truth_file=truth) == 1
    with pytest.raises(cw.InputError, match="different orders"):
        accuracy(saved(run[::-1]), truth_file=truth)


def test_two_models_can_be_compared_by_index(saved):
    rows = pd.DataFrame({"label": list("aaaa"), "pred": list("aabb")})
    sources = saved(rows, "old"), saved(rows[::-1], "new")
    with pytest.raises(cw.InputError, match='id="index"'):
        refuse_shuffled_tables(*(open_table(each, Options()) for each in sources))
    change = cw.compare(*(cw.evaluate_table(each, id="index") for each in sources))
    assert change.to_dict()["comparisons"][0]["broken"] == 0


@pytest.mark.parametrize("missing", ["error", "drop", "wrong"])
def test_mostly_other_ids_are_other_rows(missing):
    run = {"id": range(10), "pred": ["a"] * 10}
    with pytest.raises(cw.InputError, match="different rows") as refusal:
        accuracy(run, truth_file={"id": range(8, 18), "label": ["a"] * 10}, missing=missing)
    assert "missing" not in str(refusal.value)
    assert accuracy(run, truth_file={"id": [3, 4], "label": ["a", "b"]}, missing="drop") == 0.5


def test_ordered_categories_keep_their_order(saved):
    order = ["none", "low", "mid", "high"]
    truth = pd.Categorical(["high", "low", "mid"], order, ordered=True)
    run = pd.DataFrame({"label": truth, "pred": ["high", "low", "low"]})
    assert list(cw.evaluate_table(saved(run)).classes) == order
    joined = cw.evaluate_table(run[["pred"]], truth_file=saved(run[["label"]]))
    assert list(joined.classes) == order


def test_an_order_that_cannot_be_read_is_pointed_out(monkeypatch):
    truth = pd.Categorical(["high", "low"], ["low", "high"], ordered=True)
    pd.DataFrame({"label": truth, "pred": truth}).to_feather("run.feather")
    monkeypatch.setitem(sys.modules, "pyarrow.parquet", None)
    assert "order-lost" in {each.code for each in cw.evaluate_table("run.feather").findings}


CONTAINERS = [dict, pd.DataFrame, pl.DataFrame, pl.LazyFrame, pa.table]


@pytest.mark.parametrize("make", CONTAINERS)
def test_structs_open_in_every_container(make):
    outputs = [{"p": {"a": p, "b": 1 - p}} for p in (0.9, 0.6, 0.2, 0.3)]
    assert accuracy(make({"label": list("abbb"), "out": outputs}), scores="out.p") == 0.75


def spark_file(nominal):
    """A perfect tree on labels that StringIndexer numbered by frequency: 0, 2, 1."""
    labels = [0] * 300 + [1] * 80 + [2] * 90
    numbers = [[0.0, 2.0, 1.0][label] for label in labels]
    vectors = [
        {"type": 0, "size": 3, "indices": [int(number)], "values": [1.0]}
        if row % 2
        else {"type": 1, "size": None, "indices": None, "values": np.eye(3)[int(number)].tolist()}
        for row, number in enumerate(numbers)
    ]
    fields = [
        {"name": name, "metadata": {"ml_attr": {"type": "nominal", **each}}}
        for name, each in nominal.items()
    ]
    table = pa.table(
        {"label": labels, "idx": numbers, "prediction": numbers, "probability": vectors}
    )
    metadata = {"org.apache.spark.sql.parquet.row.metadata": json.dumps({"fields": fields})}
    pq.write_table(table.replace_schema_metadata(metadata), "run.parquet")
    return "run.parquet"


@pytest.mark.parametrize("options", [{}, {"scores": "probability"}, {"truth": "idx"}])
def test_a_spark_model_answers_in_its_indexers_numbers(options):
    name = spark_file({"idx": {"vals": ["0", "2", "1"]}, "prediction": {"num_vals": 3}})
    result = cw.evaluate_table(name, **options)
    assert (result["accuracy"].value, result["macro_auc"].value) == (1, 1)


@pytest.mark.parametrize("truth", [[False, True], [0, 1], [0.5, 1.0], ["a", "b"]])
@pytest.mark.parametrize("unseen", [[], ["__unknown"]])
def test_an_indexer_keeps_the_type_of_the_labels(truth, unseen):
    texts = [str(each).lower() for each in reversed(truth)]
    nominal = {"feature": {"vals": ["x", "y"]}, "idx": {"vals": texts + unseen}, "prediction": {}}
    fields = [
        {"name": name, "metadata": {"ml_attr": {"type": "nominal", **each}}}
        for name, each in nominal.items()
    ]
    table = pa.table({"label": truth, **dict.fromkeys(nominal, (1.0, 0.0))})
    metadata = {"org.apache.spark.sql.parquet.row.metadata": json.dumps({"fields": fields})}
    pq.write_table(table.replace_schema_metadata(metadata), "run.parquet")
    assert cw.evaluate_table("run.parquet")["accuracy"].value == 1


@pytest.mark.parametrize("load", [pd.read_parquet, pl.read_parquet, pq.read_table])
def test_spark_vectors_in_memory(load):
    result = cw.evaluate_table(load(spark_file({})), truth="idx", scores="probability")
    assert result["brier"].value == 0


@pytest.mark.parametrize("make", CONTAINERS)
@pytest.mark.parametrize(
    ("truth", "pred"),
    [
        (list("abbb"), [["a"], ["a"], ["b"], ["b"]]),
        ([[0], [1], [1], [1]], [0, 0, 1, 1]),
        (list("abbb"), ["['a']", "['a']", '["b"]', "['b']"]),
        ([[1, 0], [0, 1], [0, 1], [0, 1]], [0, 0, 1, 1]),
        (["[1. 0.]", "[0, 1]", "[0, 1]", "[0, 1]"], [[1, 0], [1, 0], [0, 1], [0, 1]]),
    ],
)
def test_labels_in_lists(make, truth, pred):
    assert accuracy(make({"label": truth, "pred": pred})) == 0.75
    assert accuracy(make({"pred": pred}), truth_file=make({"label": truth})) == 0.75


@pytest.mark.parametrize(
    ("usual", "odd"), [([0, 1], [1, 1]), (["a"], ["a", "b"]), ("['a']", "['a', 'b']")]
)
def test_several_labels_far_down_are_refused(usual, odd):
    with pytest.raises(cw.InputError, match="multi-label"):
        accuracy(pl.DataFrame({"label": [usual] * 300 + [odd], "pred": [1] * 301}))


@pytest.mark.parametrize(
    ("truth", "run"),
    [
        (
            "image,oak,covid\ni1,1.0,0.0\ni2,0,1\ni3,0,1\n",
            "image,oak,covid\ni3,.6,.4\ni2,.1,.9\ni1,.8,.2\n",
        ),
        ("id,is_a,is_b\n1,True,False\n2,False,True\n3,False,True\n", "id,pred\n3,a\n2,b\n1,a\n"),
        ('id,label\n1,"[1, 0]"\n2,"[0, 1]"\n3,"[0, 1]"\n', "id,pred\n3,0\n2,1\n1,0\n"),
    ],
)
def test_a_one_hot_truth_file(truth, run, write):
    assert accuracy(write(run), truth_file=write(truth, "truth.csv")) == pytest.approx(2 / 3)


def test_a_truth_file_with_two_marks_in_a_row_is_refused(write):
    with pytest.raises(cw.InputError, match=r"truth.csv, row 2.*multi-label"):
        accuracy(write("pred\na\nb\n"), truth_file=write("a,b\n1,0\n1,1\n", "truth.csv"))


def from_files(truth, run):
    np.save("truth.npy", truth)
    np.save("run.npy", run)
    return cw.evaluate_table("run.npy", truth_file="truth.npy")


@pytest.mark.parametrize("shape", [(12, 40), (12, 8, 5), (12, 1, 8, 5)])
@pytest.mark.parametrize("axis", [None, 1, -1])
def test_each_mask_or_sequence_is_a_cluster(shape, axis):
    truth, pred = np.random.default_rng(0).integers(0, 3, (2, *shape))
    flat = cw.evaluate(truth.ravel(), pred.ravel(), cluster=np.repeat(range(12), 40))["accuracy"]
    run = pred if axis is None else np.moveaxis(0.1 + 0.7 * np.eye(3)[pred], -1, axis)
    found = from_files(truth, run)["accuracy"]
    assert (found.value, found.low) == pytest.approx(((truth == pred).mean(), flat.low))


def test_one_hot_masks_are_decoded():
    truth, pred = np.random.default_rng(0).integers(0, 3, (2, 6, 4, 5))
    result = from_files(np.eye(3)[truth], np.eye(3)[pred])
    assert result["accuracy"].value == pytest.approx((truth == pred).mean())


@pytest.mark.parametrize(
    ("truth", "run", "saying"),
    [
        ((4, 3), (4, 3, 3), "which axis"),
        ((4, 3, 2), (4, 2, 3), "shape"),
        ((4, 3), (4, 3), "multi-label"),
    ],
)
def test_arrays_that_are_unclear_are_refused(truth, run, saying):
    with pytest.raises(cw.InputError, match=saying):
        from_files(np.ones(truth, int), np.ones(run, int))


def test_no_room_for_a_stream(monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", "absent")
    with pytest.raises(cw.InputError, match="TMPDIR"):
        accuracy(io.StringIO("label,pred\na,a\n"))


def test_odd_paths(read, write):
    assert read(write("label\na\n", "~old.csv")) == {"label": ["a"]}
    Path("loop.csv").symlink_to("loop.csv")
    for name in ("loop.csv", "x" * 300):
        with pytest.raises(cw.InputError, match="cannot be read"):
            read(name)


@pytest.mark.parametrize(
    "index",
    [pd.period_range("2020", periods=5), pd.interval_range(0, 5), pd.to_timedelta(range(5), "s")],
)
def test_an_index_that_cannot_be_ids_pairs_rows_only_in_order(index, saved):
    truth, run = (pd.DataFrame({name: LABELS}, index) for name in ("label", "pred"))
    assert accuracy(saved(run), truth_file=saved(truth, "truth")) == 1
    shuffled = saved(run[::-1])
    # A file's periods and intervals are read as text, which can be ids.
    is_text = not isinstance(shuffled, pd.DataFrame) and index.dtype.kind != "m"
    if is_text and hasattr(pl, "Extension"):
        assert accuracy(shuffled, truth_file=saved(truth, "truth")) == 1
    else:
        with pytest.raises(cw.InputError, match="different orders"):
            accuracy(shuffled, truth_file=saved(truth, "truth"))


def test_shuffled_predictions_beside_truth_without_an_index_get_a_warning(saved):
    run = pd.DataFrame({"pred": LABELS})
    for rows, is_doubted in ((run, False), (run[::-1], True)):
        result = cw.evaluate_table(saved(rows), truth_file={"label": LABELS})
        assert ("order-lost" in {each.code for each in result.findings}) == is_doubted
