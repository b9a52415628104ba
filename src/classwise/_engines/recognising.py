"""Recognise a DataFrame that lives on a cluster, without importing its library."""

from typing import Any


def wrapped_if_remote(source: Any) -> Any:
    """A Dask or a Spark DataFrame as a `Table`, and anything else as it is."""
    libraries = {
        kind.__module__.partition(".")[0]
        for kind in type(source).__mro__
        if kind.__name__ == "DataFrame"
    }
    if "dask" in libraries:
        from classwise._engines.dask import DaskTable

        return DaskTable(source)
    if "pyspark" in libraries:
        from classwise._engines.spark import SparkTable

        return SparkTable(source)
    return source
