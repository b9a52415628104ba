"""What every engine must do. Each engine's test file derives a class, and gives it a cluster.

The fixture `spread` turns a list of pandas tables into a DataFrame with one partition for each.
"""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from engines.made_up import CLASSES, SCORES, assert_same, predictions
from sklearn.metrics import roc_auc_score

import classwise as cw

TABLE = predictions()
LABELS = TABLE[["y_true", "y_pred"]]


def pieces(table):
    """Of unequal sizes. The first, one in the middle and the last are empty."""
    edges = [0, 0, 1, 250, 250, 590, len(table), len(table)]
    return [table.iloc[start:end] for start, end in pairwise(edges)]


def with_gaps(column, every):
    return column.mask(np.arange(len(column)) % every == 3)


class Contract:
    table_class: str

    @pytest.fixture
    def agree(self, spread):
        def check(table, **options):
            found = cw.evaluate_table(spread(pieces(table)), **options)
            assert_same(found, cw.evaluate_table(table, **options))
            return found

        return check

    def test_columns_are_inferred_and_the_auc_is_right(self, agree):
        found = agree(TABLE[["id", "y_true", *SCORES]])
        expected = roc_auc_score(TABLE["y_true"], TABLE[SCORES], multi_class="ovr")
        assert found["macro_auc"].value == pytest.approx(expected)

    def test_weights_counts_and_groups(self, agree):
        found = agree(TABLE, scores="p_*", weight="w", count="n", by="site")
        rows = TABLE.groupby("site")["n"].sum().to_dict()
        assert {name: group.rows for name, group in found.groups.items()} == rows

    def test_a_rule_is_tuned_and_applied_on_the_workers(self, spread, agree):
        options, goal = {"scores": "p_*", "cluster": "patient"}, {"recall": {"wolf": 0.9}}
        tuning = cw.evaluate_table(spread(pieces(TABLE)), **options).tune(**goal)
        assert_same(tuning, cw.evaluate_table(TABLE, **options).tune(**goal))
        ruled = agree(
            TABLE.assign(y_pred=with_gaps(TABLE["y_pred"], 7)), scores="p_*", rule=tuning.rule
        )
        assert ruled["recall", "wolf"] >= 0.9

    @pytest.mark.parametrize("kind", ["text", "time"])
    def test_a_log_is_monitored_on_the_workers(self, spread, kind):
        times = pd.date_range("2026-01-05", periods=len(TABLE), freq="47min")
        log = TABLE[[*SCORES, "site"]].assign(at=times.astype(str) if kind == "text" else times)
        options = {"baseline": TABLE[["y_true", *SCORES]], "time": "at", "every": "week"}
        if kind == "time":
            log = log.assign(y_true=with_gaps(TABLE["y_true"], 5))
            options["where"] = {"site": TABLE["site"][0]}
        found, expected = (cw.monitor(x, **options).table for x in (spread(pieces(log)), log))
        pd.testing.assert_frame_equal(found.to_pandas(), expected.to_pandas(), atol=1e-5)

    def test_clusters(self, agree):
        agree(TABLE, scores="p_*", cluster="patient")

    @pytest.mark.parametrize("missing", ["drop", "wrong"])
    def test_missing_values_in_nullable_columns(self, agree, missing):
        codes = LABELS.map(CLASSES.index).astype("Int64")
        table = pd.DataFrame(
            {
                "y_true": with_gaps(codes["y_true"], 50),
                "y_pred": with_gaps(codes["y_pred"], 7),
                "confidence": with_gaps(TABLE[SCORES].max(axis=1).astype("Float64"), 11),
                "site": with_gaps(TABLE["site"], 13),
            }
        )
        assert agree(table, missing=missing, by="site").rows < len(table)

    def test_names_with_dots_spaces_and_quotes(self, agree):
        table = LABELS.set_axis(["the.truth", "a `guess`"], axis=1).assign(THE=1, the=2)
        agree(table, truth="the.truth", pred="a `guess`")

    def test_a_column_of_lists(self, agree):
        lists = with_gaps(pd.Series(TABLE[SCORES].to_numpy().tolist()), 400)
        table = LABELS.assign(probabilities=lists.where(lists.notna(), None))
        found = agree(table, classes=CLASSES, missing="drop")
        assert found["macro_auc"].value > 0.8

    def test_two_columns_are_compared(self, spread, monkeypatch):
        def comparison(table):
            return cw.compare(
                cw.evaluate_table(table, pred="y_pred", scores="p_*", weight="w"),
                cw.evaluate_table(table, pred="rival", scores="q_*", weight="w"),
            )

        found = comparison(spread(pieces(TABLE)))
        # Reading the figures must not need the cluster.
        monkeypatch.setattr(self.table_class + ".fold", None)
        assert_same(found, comparison(TABLE))
        is_right = TABLE[["y_pred", "rival"]].eq(TABLE["y_true"], axis=0)
        assert found.fixed == (is_right["rival"] & ~is_right["y_pred"]).sum()

    def test_a_candidate_keeps_its_groups_and_its_blanks_are_misses(self, spread):
        rows = TABLE.assign(
            rival=with_gaps(TABLE["rival"], 10), flat="all", half=np.arange(len(TABLE)) % 2
        )
        table = spread(pieces(rows[["y_true", "y_pred", "rival", "flat", "half"]]))
        old = cw.evaluate_table(table, pred="y_pred", by="flat")
        change = cw.compare(old, cw.evaluate_table(table, pred="rival", by="half", missing="drop"))
        is_right = (rows["rival"] == rows["y_true"]).fillna(False)
        expected = {"0": is_right[::2].mean(), "1": is_right[1::2].mean(), "all": is_right.mean()}
        found = {name: each["accuracy"].candidate for name, each in change.groups.items()}
        assert found == pytest.approx(expected)

    def test_two_tables_are_not_compared(self, spread):
        both = [cw.evaluate_table(spread([part])) for part in (LABELS[:300], LABELS[300:])]
        with pytest.raises(cw.InputError, match="two prediction columns of one table"):
            cw.compare(*both)

    def test_a_refusal_on_a_worker_arrives_with_its_message(self, spread):
        table = spread(pieces(LABELS.assign(w=["1"] * 599 + ["heavy"])))
        with pytest.raises(cw.InputError, match=r'^the table: column "w" must hold numbers.*heavy'):
            cw.evaluate_table(table, weight="w")

    def test_missing_labels_are_counted_over_all_partitions(self, spread):
        table = spread(pieces(LABELS.assign(y_pred=with_gaps(LABELS["y_pred"], 100))))
        with pytest.raises(cw.InputError, match=r'"y_pred" is empty \(6 rows in all\)'):
            cw.evaluate_table(table)

    def test_no_rows(self, spread):
        with pytest.raises(cw.InputError, match="has no rows"):
            cw.evaluate_table(spread([LABELS[:0]] * 2))

    def test_rows_are_never_brought_back(self, spread):
        table = spread([LABELS])
        for call in (
            cw.evaluate_table(table).errors,
            lambda: cw.evaluate_table(LABELS[["y_pred"]], truth_file=table),
            lambda: cw.evaluate_table(table, matrix=True, rows="actual"),
        ):
            with pytest.raises(cw.InputError, match="cluster"):
                call()
