"""Only some of the rows, and training rows that lie among test rows."""

import polars as pl
import pytest

import classwise as cw

# The 60 training rows are all right, and half of the 40 test rows.
ROWS = pl.DataFrame(
    {
        "id": range(100),
        "label": ["a", "b"] * 50,
        "pred": ["a", "b"] * 30 + ["b"] * 40,
        "split": ["train"] * 60 + ["test"] * 40,
    }
)
TEST = {"split": "test"}


@pytest.mark.parametrize("kind", ["polars", "pandas", "lazy", "csv", "parquet", "jsonl"])
def test_where_keeps_the_rows_and_counts_the_rest(kind, tmp_path):
    source = {"polars": ROWS, "pandas": ROWS.to_pandas(), "lazy": ROWS.lazy()}.get(kind)
    if source is None:
        source = tmp_path / f"rows.{kind}"
        getattr(ROWS, f"write_{kind.replace('jsonl', 'ndjson')}")(source)
    result = cw.evaluate_table(source, where=TEST)
    document = result.to_dict()
    assert (result["accuracy"].value, result.rows, document["rows_left_out"]) == (0.5, 40, 60)
    assert document["settings"]["where"] == TEST
    assert "Left out 60 rows" in str(result)
    assert result.errors()["row"].to_list() == list(range(61, 100, 2))


@pytest.mark.parametrize("by_id", [True, False])
@pytest.mark.parametrize("holder", ["predictions", "truth", "both"])
def test_either_file_may_have_the_column(holder, by_id):
    ours = ROWS.drop("label", *["split"] * (holder == "truth"), *["id"] * (not by_id))
    theirs = ROWS.drop("pred", *["split"] * (holder == "predictions"), *["id"] * (not by_id))
    theirs = theirs.reverse() if by_id else theirs
    result = cw.evaluate_table(ours, truth_file=theirs, where=TEST)
    assert (result["accuracy"].value, result.rows) == (0.5, 40)
    with pytest.raises(cw.InputError, match=r'"split".*training'):
        cw.evaluate_table(ours, truth_file=theirs)


def test_a_truth_file_may_hold_training_rows_that_were_not_predicted():
    ours, theirs = ROWS.tail(40).select("id", "pred"), ROWS.drop("pred")
    for options in ({"where": TEST}, {"missing": "drop"}):
        assert cw.evaluate_table(ours, truth_file=theirs, **options)["accuracy"].value == 0.5


def test_each_run_and_model_counts_its_own_rows():
    long = pl.concat([ROWS.with_columns(seed=seed) for seed in range(3)])
    each = cw.evaluate_each(long, model="seed", where=TEST).values()
    for result in (cw.evaluate_table(long, run="seed", where=TEST), *each):
        assert (result["accuracy"].value, result.to_dict()["rows_left_out"]) == (0.5, 60)


def test_where_on_a_cluster():
    dask = pytest.importorskip("dask.dataframe")
    frame = dask.from_pandas(ROWS.to_pandas(), npartitions=4)
    result = cw.evaluate_table(frame, where=TEST)
    assert (result["accuracy"].value, result.to_dict()["rows_left_out"]) == (0.5, 60)
    with pytest.raises(cw.InputError, match="training"):
        cw.evaluate_table(frame)


@pytest.mark.parametrize(
    ("where", "said"),
    [
        ({"part": "test"}, "no column"),
        ({"split": "tests"}, "no row has"),
        ({"split": "test", "id": 0}, "no row of"),
        ({"split": ["test", "train"]}, "one value"),
    ],
)
def test_where_says_what_is_wrong(where, said):
    with pytest.raises(cw.InputError, match=said):
        cw.evaluate_table(ROWS, where=where)


@pytest.mark.parametrize(
    ("name", "values", "is_question"),
    [
        ("set", ("Training", "holdout"), True),
        ("phase", ("train", "val"), True),
        ("is_train", (True, False), True),
        ("split", ("val", "test"), False),
        ("transport", ("train", "bus"), False),
    ],
)
def test_training_rows_are_a_question(name, values, is_question):
    rows = ROWS.drop("split").with_columns(pl.Series(name, [values[0]] * 60 + [values[1]] * 40))
    assert len(cw.evaluate_table(rows, by=name).groups) == 2
    assert cw.evaluate_table(rows, where={name: values[1]}).rows == 40
    if is_question:
        with pytest.raises(cw.InputError, match=f'(?s)"{name}".*where='):
            cw.evaluate_table(rows)
    else:
        assert cw.evaluate_table(rows).rows == 100


def test_a_sample_is_drawn_from_the_kept_rows():
    drawn = cw.sample(ROWS.drop("id", "label"), size=10, where=TEST)
    assert drawn["id"].min() > 60
    assert set(drawn["stratum_size"]) == {40}


def test_only_the_predictions_lack_a_header(tmp_path):
    (tmp_path / "p.csv").write_text("ash\noak\noak\noak\n")
    (tmp_path / "t.csv").write_text("height,tree\n3,ash\n4,oak\n5,ash\n6,oak\n")
    options = {"truth_file": tmp_path / "t.csv", "truth": "tree", "no_header": True}
    assert cw.evaluate_table(tmp_path / "p.csv", **options)["accuracy"].value == 0.75


def test_every_command_says_what_it_left_out(command):
    ROWS.with_columns(p_b=(pl.col("pred") == "b") * 0.8 + 0.1, site=pl.col("id") % 3).write_csv(
        "x.csv"
    )
    pl.read_csv("x.csv").write_csv("y.csv")
    where = "--where", "split=test"
    for words in (["report"], ["errors"], ["slices"], ["compare", "y.csv"], ["rank", "y.csv"]):
        assert "60 rows" in " ".join(command.text(*words, "x.csv", *where).split()), words
    assert "60 rows" in command.text("sample", "x.csv", "--size", 4, "--output", "t.csv", *where)


def test_errors_of_a_slice_that_only_the_new_file_names(command):
    ROWS.select("id", "label", pred="label").write_csv("old.csv")
    ROWS.drop("split").with_columns(site=pl.col("id") // 80).write_csv("new.csv")
    listed = command.json("errors", "new.csv", "--baseline", "old.csv", "--where", "site=1")
    assert [each["row"] for each in listed["errors"]] == list(range(81, 100, 2))
