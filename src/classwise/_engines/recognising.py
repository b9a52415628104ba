"""Recognise a DataFrame that lives on a cluster, without importing its library."""

from typing import Any

from classwise._common.extras import require_extra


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
        # PySpark installs neither, and needs both to hand a partition to Python.
        for module in ("pandas", "pyarrow"):
            require_extra("spark", module=module, package=module, purpose="A Spark DataFrame")
        from classwise._engines.spark import SparkTable

        return SparkTable(source)
    return source
