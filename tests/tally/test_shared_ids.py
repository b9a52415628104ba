"""Rows are matched by what identifies them."""

import numpy as np
import polars as pl
import pytest

import classwise as cw


def rows(wrong, name="ticket_id"):
    """Two classes of 100 rows, of which the first `wrong` of each are missed."""
    return pl.DataFrame(
        [
            (f"{y}{i}", y, other if i < wrong else y)
            for y, other in ("ab", "ba")
            for i in range(100)
        ],
        schema=[name, "label", "pred"],
        orient="row",
    )


def turned(frame):
    """Another order with the same labels, so that pairing by position raises no error."""
    return pl.concat([frame[:100].reverse(), frame[100:].reverse()])


def broken(old, new):
    return len(cw.compare(cw.evaluate_table(old), cw.evaluate_table(new)).errors())


@pytest.mark.parametrize("name", ["ticket_id", "uuid", "filename", "accession"])
def test_a_shared_column_of_unique_ids_pairs_the_rows(name):
    assert broken(rows(20, name), turned(rows(26, name))) == 12
    new = turned(rows(26, name)).drop("label")
    joined = cw.evaluate_table(new, truth_file=rows(0, name).drop("pred").reverse())
    assert joined["accuracy"].value == 0.74


def test_counters_scores_and_ids_of_calls_do_not_overrule_an_id():
    def dressed(frame, seed):
        calls = pl.Series([f"{seed}-{i}" for i in range(200)])
        lipid = np.random.default_rng(seed).permutation(200) / 7
        return frame.with_row_index("row_id").with_columns(request_id=calls, lipid=lipid)

    old, new = dressed(rows(20), 0), dressed(turned(rows(26)), 1)
    assert broken(old, new) == 12
    assert broken(old.drop("ticket_id", "row_id"), new.drop("ticket_id", "row_id")) == 52


def test_ids_that_agree_are_fine_and_others_are_a_question():
    old, new = (x.with_columns(uuid="u" + pl.col("ticket_id")) for x in (rows(20), rows(26)))
    assert broken(old, turned(new)) == 12
    with pytest.raises(cw.InputError, match='"ticket_id" and "uuid"'):
        broken(old, turned(new).with_columns(old["uuid"]))
    with pytest.raises(cw.InputError, match='"id" and "ticket_id"'):
        broken(old.with_row_index("id"), turned(new).with_row_index("id"))


def test_repeated_ids_in_another_order_are_refused():
    old = rows(20).drop("ticket_id").with_columns(patient_id=np.arange(200) // 2)
    assert broken(old, old) == 0
    assert "repeated-ids" not in [each.code for each in cw.evaluate_table(old).findings]
    with pytest.raises(cw.InputError, match="different orders"):
        broken(old, turned(old))


def test_runs_line_up_by_a_shared_id():
    assert cw.evaluate_runs([rows(20), rows(30).reverse()])["accuracy"].value == 0.75


@pytest.mark.parametrize("name", ["id", "ticket_id"])
def test_slices_join_their_table_by_id(name):
    sites = rows(0, name).select(name, site=pl.Series((["bad"] * 40 + ["ok"] * 60) * 2))
    result = cw.evaluate_table(rows(30, name))
    assert result.slices(over=sites.reverse()).where == [{"site": "bad"}]
    with pytest.raises(cw.InputError, match="no row with the id"):
        result.slices(over=sites[1:])


def test_own_outputs_are_not_runs(tmp_path):
    for seed in range(3):
        rows(10).write_csv(tmp_path / f"{seed}.csv")
    poor = cw.evaluate_table(rows(50))
    poor.errors().write_csv(tmp_path / "errors.csv")
    poor.save(tmp_path / "report.json")
    cw.sample(rows(50), size=20).write_csv(tmp_path / "todo.csv")
    result = cw.evaluate_runs(tmp_path)
    assert (len(result.runs), result["accuracy"].value) == (3, pytest.approx(0.9))
    assert '"errors.csv" is a list of errors' in " ".join(str(result).split())


@pytest.mark.parametrize("bins", [2, 3, 5])
def test_bins_take_a_count_as_repeated_rows(bins):
    counts = np.array([100] * 4 + [1] * 15 + [0])
    table = rows(5)[:20].drop("ticket_id").with_columns(age=np.arange(20), n=counts)
    plain = cw.evaluate_table(table[np.repeat(np.arange(20), counts)], by="age", bins=bins)
    arrays = cw.evaluate(table["label"], table["pred"], by=table["age"], count=counts, bins=bins)
    for counted in (cw.evaluate_table(table, count="n", by="age", bins=bins), arrays):
        assert {k: x.rows for k, x in counted.groups.items()} == {
            k: x.rows for k, x in plain.groups.items()
        }


def test_a_comparison_names_the_id():
    assert "paired by ticket_id" in str(cw.compare(*map(cw.evaluate_table, (rows(20), rows(26)))))


def test_slices_cut_counted_rows_as_repeated_ones():
    table = rows(4).drop("ticket_id").with_columns(age=np.arange(200) % 100 / 2)
    counts = np.where(table["age"] < 4, 50, 1)
    counted = cw.evaluate_table(table.with_columns(n=counts), count="n").slices()
    repeated = cw.evaluate_table(table[np.repeat(np.arange(200), counts)]).slices()
    assert counted.where == repeated.where != []
