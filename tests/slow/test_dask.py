"""The Dask engine, on a local cluster with worker processes."""

import os
import runpy
import sys
from pathlib import Path

import pandas as pd
import pytest
from engines.contract import LABELS, TABLE, Contract, pieces
from engines.made_up import CLASSES, SCORES, assert_same

import classwise as cw

dask = pytest.importorskip("dask", reason="Dask is not installed")
dd = pytest.importorskip("dask.dataframe", reason="Dask is not installed")
distributed = pytest.importorskip("distributed", reason="dask.distributed is not installed")


@pytest.fixture(scope="module", autouse=True)
def client():
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


@pytest.fixture
def spread():
    return lambda parts: dd.from_map(lambda part: part, parts, meta=parts[0][:0])


class TestDask(Contract):
    table_class = "classwise._engines.dask.DaskTable"

    def test_an_ordered_categorical_gives_the_order(self, agree):
        order = pd.CategoricalDtype(["wolf", "cat", "tiger", "dog", "yak"], ordered=True)
        found = agree(LABELS.astype({"y_true": order, "y_pred": "category"}))
        assert found.classes == tuple(order.categories)

    def test_categories_that_differ_between_partitions(self, spread):
        table = spread(pieces(LABELS)).astype("category")
        assert_same(cw.evaluate_table(table), cw.evaluate_table(LABELS))

    def test_numbered_columns_and_a_named_index(self, agree):
        table = TABLE.set_index("y_true")[SCORES].set_axis(range(4), axis=1)
        agree(table.rename(index=CLASSES.index))

    def test_lists_that_dask_left_as_lists(self, agree):
        with dask.config.set({"dataframe.convert-string": False}):
            agree(LABELS.assign(proba=list(TABLE[SCORES].to_numpy())), classes=CLASSES)

    @pytest.mark.parametrize("kind", [object, float])
    def test_numbers_that_dask_turned_into_text(self, kind):
        table = LABELS[:4].assign(y_true=[0, 1, 1, 2], y_pred=[0.0, 1.0, 2.0, 2.0])
        table = dd.from_pandas(table.astype({"y_true": object, "y_pred": kind}), npartitions=2)
        found = cw.evaluate_table(table)
        assert found["accuracy"].value == 0.75
        assert "Dask turns" in str(found)

    def test_a_tree_of_several_levels(self):
        table = dd.from_pandas(LABELS, npartitions=70)
        assert_same(cw.evaluate_table(table), cw.evaluate_table(LABELS))

    def test_a_task_that_is_run_again_counts_once(self, tmp_path, monkeypatch):
        """A worker dies while adding up, after it has counted partitions of its own."""
        from classwise._engines import dask as engine

        mark, added = tmp_path / "died", engine.added

        def dying_once(summaries):
            summary = added(summaries)
            if not mark.exists():
                mark.touch()
                os._exit(1)
            return summary

        monkeypatch.setattr(engine, "added", dying_once)
        found = cw.evaluate_table(dd.from_pandas(LABELS, npartitions=6))
        assert mark.exists()
        assert_same(found, cw.evaluate_table(LABELS))

    def test_workers_do_without_polars(self, agree, client):
        agree(LABELS.assign(proba=TABLE[SCORES].to_numpy().tolist()), classes=CLASSES)
        loaded = client.run(lambda: {"classwise", "polars"} & sys.modules.keys())
        assert set().union(*loaded.values()) == {"classwise"}

    def test_the_example(self, capsys):
        runpy.run_path(Path(__file__).parents[2] / "examples" / "dask_cluster.py")["report"]()
        assert "200,000 rows, 3 classes" in capsys.readouterr().out


def test_scores_of_several_labels_in_one_column():
    rows = pd.DataFrame(
        {"labels": [[1, 0, 1], [0, 1, 1]], "scores": [[0.9, 0.1, 0.2], [0.1, 0.8, 0.7]]}
    )
    found = cw.evaluate_table(dd.from_pandas(rows, 2), scores="scores", multilabel=True)
    assert found["micro_recall"] == 3 / 4
