"""Evaluate a Spark ML model where its predictions are. The data are made up.

Run `python examples/spark_cluster.py` on this machine, or hand the file to `spark-submit`.
"""

from pyspark.ml.classification import NaiveBayes
from pyspark.ml.feature import VectorAssembler
from pyspark.sql import SparkSession

import classwise as cw


def made_up(spark, seed):
    rows = spark.range(20_000).selectExpr("id % 3 AS label", f"id % 3 + randn({seed}) / 2 AS x")
    return VectorAssembler(inputCols=["x"], outputCol="features").transform(rows)


def report(spark):
    model = NaiveBayes(modelType="gaussian").fit(made_up(spark, seed=1))
    # Scores take several passes, and the model need not run in each.
    predictions = model.transform(made_up(spark, seed=2)).cache()
    # The columns label, prediction and probability are found by their names.
    print(cw.evaluate_table(predictions))


if __name__ == "__main__":
    with SparkSession.builder.appName("classwise example").getOrCreate() as session:
        report(session)
