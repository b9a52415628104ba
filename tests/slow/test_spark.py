"""The Spark engine, on local Spark."""

import os
import runpy
import shutil
import sys
from pathlib import Path

import pyarrow as pa
import pytest
from engines.contract import LABELS, TABLE, Contract
from engines.made_up import CLASSES, SCORES, assert_same, predictions

import classwise as cw

sql = pytest.importorskip("pyspark.sql", reason="PySpark is not installed")
pytestmark = pytest.mark.skipif(
    not (shutil.which("java") or os.environ.get("JAVA_HOME")), reason="Java is not installed"
)


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    # Workers that imported Polars would fail.
    without_polars = tmp_path_factory.mktemp("path")
    (without_polars / "polars.py").write_text("raise RuntimeError('a worker imported Polars')")
    settings = {
        # Two threads, and a failed task gets a second attempt.
        "spark.master": "local[2,2]",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.host": "127.0.0.1",
        # Optimising code costs more than it saves on so few rows.
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
        "spark.sql.codegen.wholeStage": "false",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.executorEnv.PYTHONPATH": str(without_polars),
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        with sql.SparkSession.builder.config(map=settings).getOrCreate() as session:
            yield session


@pytest.fixture
def spread(spark):
    def spread(parts):
        whole = pa.concat_tables(
            [pa.Table.from_pandas(part, preserve_index=False) for part in parts],
            promote_options="default",
        )
        schema = spark.createDataFrame(whole).schema
        rows, lists = iter(whole.to_pylist()), []
        for part in parts:
            lists.append([tuple(next(rows).values()) for _ in range(len(part))])
        partitions = spark.sparkContext.parallelize(lists, len(lists)).flatMap(iter)
        return spark.createDataFrame(partitions, schema).localCheckpoint()

    return spread


class TestSpark(Contract):
    table_class = "classwise._engines.spark.SparkTable"

    def test_several_labels_a_row(self, spark):
        rows = [(["red", "blue"], ["red"], 20), (["blue"], ["blue", "green"], 70), ([], [], 30)]
        table = spark.createDataFrame(rows, "y_true array<string>, y_pred array<string>, age int")
        found = cw.evaluate_table(table, multilabel=True, by="age", bins=[65])
        assert found["micro_f1"].value == pytest.approx(2 / 3)
        assert found.groups["under 65"]["subset_accuracy"] == 1 / 2

    def test_long_vectors_of_several_labels(self, spark):
        from pyspark.ml.linalg import Vectors

        # Each row has one of 21 labels, and only the last row's score is too low.
        rows = [
            (Vectors.sparse(21, {at: 1}), Vectors.sparse(21, {at: 0.9 if at < 20 else 0.3}))
            for at in range(21)
        ]
        table = spark.createDataFrame(rows, ["labels", "scores"])
        found = cw.evaluate_table(table, scores="scores", multilabel=True)
        assert found["micro_recall"].value == pytest.approx(20 / 21)

    def test_the_vectors_of_spark_ml(self, spark):
        from pyspark.ml.linalg import Vectors

        codes = LABELS.map(CLASSES.index).astype(float).set_axis(["label", "prediction"], axis=1)
        local = codes.assign(probability=[None, *TABLE[SCORES].to_numpy().tolist()[1:]])
        features = Vectors.sparse(1 << 12, {7: 1.0})
        rows = [(*row, last and Vectors.dense(last), features) for *row, last in local.to_numpy()]
        table = spark.createDataFrame(rows, [*local.columns, "features"])
        found = cw.evaluate_table(table, missing="drop")
        assert_same(found, cw.evaluate_table(local, missing="drop"))
        assert found["macro_auc"].value > 0.8

    @pytest.mark.parametrize("names", [(0, 1, 2), ("c", "a", "b")])
    def test_classes_that_an_indexer_numbered(self, spark, names):
        from pyspark.ml import Pipeline
        from pyspark.ml.classification import DecisionTreeClassifier
        from pyspark.ml.feature import IndexToString, StringIndexer, VectorAssembler

        # On the first rows, the indexed feature could pass for the indexed label.
        rows = [(names[x], x, names[-x]) for x in [0] * 300 + [1] * 80 + [2] * 90]
        table = spark.createDataFrame(rows, ["label", "x", "other"]).coalesce(1).cache()
        stages = [
            StringIndexer(inputCol="other", outputCol="feature"),
            StringIndexer(inputCol="label", outputCol="indexed"),
            VectorAssembler(inputCols=["x"], outputCol="features"),
            DecisionTreeClassifier(labelCol="indexed"),
        ]
        model = Pipeline(stages=stages).fit(table)
        table = model.transform(table).cache()
        raw = cw.evaluate_table(table)
        assert (raw["accuracy"].value, raw["macro_auc"].value) == (1, 1)
        assert raw.to_dict()["per_class"][str(names[1])]["support"] == 80
        table = table.drop("probability", "rawPrediction")
        indexed = cw.evaluate_table(table, truth="indexed")
        assert indexed["accuracy"].value == 1
        assert all("StringIndexer" in str(each) for each in (raw, indexed))
        if names[0] == "c":
            back = IndexToString(inputCol="prediction", outputCol="named", labels=["c", "b", "a"])
            table = back.transform(table)
            assert cw.evaluate_table(table, truth="indexed", pred="named")["accuracy"].value == 1
            both = (cw.evaluate_table(table, pred=name) for name in ("named", "prediction"))
            assert cw.compare(*both).broken == 0

    def test_summaries_of_several_parcels_in_a_tree(self, spark, monkeypatch):
        monkeypatch.setattr("classwise._engines.spark._BRANCHES", 2)
        local = predictions(20_000)[["y_true", *SCORES]]
        table = spark.createDataFrame(pa.table(local)).repartition(3)
        assert_same(cw.evaluate_table(table), cw.evaluate_table(local))

    def test_a_task_that_is_run_again_counts_once(self, spread, tmp_path):
        mark = tmp_path / "failed"

        def failing_once(batches):
            yield from batches
            if not mark.exists():
                mark.touch()
                raise OSError("failing on purpose, after handing over every row")

        table = spread([LABELS[:300], LABELS[300:]])
        found = cw.evaluate_table(table.mapInArrow(failing_once, table.schema))
        assert mark.exists()
        assert_same(found, cw.evaluate_table(LABELS))

    def test_a_stream_is_refused(self, spark):
        with pytest.raises(cw.InputError, match="streaming DataFrame"):
            cw.evaluate_table(spark.readStream.format("rate").load())

    def test_the_example(self, spark, capsys):
        runpy.run_path(Path(__file__).parents[2] / "examples" / "spark_cluster.py")["report"](spark)
        assert "20,000 rows, 3 classes" in capsys.readouterr().out
