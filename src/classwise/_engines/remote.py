"""Recognise a DataFrame that lives on a cluster, without importing its library."""

from typing import Any

from classwise._common.errors import require_extra
from classwise._inputs.layout import Layout
from classwise._inputs.options import Options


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


def adapted_if_remote(table: Any, layout: Layout, options: Options) -> tuple[Layout, Options]:
    adapted: tuple[Layout, Options] = (
        table.adapted(layout, options) if table.remote and not layout.sets else (layout, options)
    )
    return adapted
