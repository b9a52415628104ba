"""What pandas and Spark record in a Parquet or Arrow file, and Polars ignores."""

import base64
import json
import mmap
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

_SPARK = "org.apache.spark.sql.parquet.row.metadata"
_PANDAS_START = '{"index_columns": '


@dataclass(frozen=True)
class Metadata:
    path: Path
    format: str

    @property
    def index(self) -> list[Any]:
        """Each level of a pandas index: a column's name, or the description of a range."""
        return list(self._pandas.get("index_columns", ()))

    @property
    def indexed_labels(self) -> dict[str, tuple[str, ...]]:
        fields = _parsed(self._entries.get(_SPARK)).get("fields", ())
        attributes = {each["name"]: each.get("metadata", {}).get("ml_attr", {}) for each in fields}
        return {
            name: tuple(each.get("vals", ()))
            for name, each in attributes.items()
            if each.get("type") == "nominal"
        }

    @property
    def ordered(self) -> list[str]:
        """The columns that pandas wrote as ordered categories."""
        columns = self._pandas.get("columns", ())
        return [
            each.get("field_name", each["name"])
            for each in columns
            if (each.get("metadata") or {}).get("ordered")
        ]

    def categories(self, name: str) -> list[Any] | None:
        """A column's categories in order. Only PyArrow, which wrote them, gives them back."""
        with suppress(ImportError, ValueError, KeyError, StopIteration):
            import pyarrow as pa
            import pyarrow.parquet as pq

            with pa.memory_map(str(self.path)) as source:
                if self.format == "parquet":
                    batch = next(pq.ParquetFile(source).iter_batches(1, columns=[name]))
                elif self.format == "arrow":
                    batch = pa.ipc.open_file(source).get_batch(0)
                else:
                    batch = pa.ipc.open_stream(source).read_next_batch()
                if pa.types.is_dictionary(batch[name].type):
                    return list(batch[name].dictionary.to_pylist())
        return None

    @cached_property
    def arrow_schema(self) -> str:
        """The raw Arrow schema as text, in which names and time zones can be searched for."""
        if self.format == "parquet":
            return base64.b64decode(self._entries.get("ARROW:schema", "")).decode(errors="replace")
        with self.path.open("rb") as raw, mmap.mmap(raw.fileno(), 0, access=mmap.ACCESS_READ) as at:
            # The schema is a file's footer and a stream's first message; its length is beside it.
            if self.format == "arrow":
                schema = at[-10 - int.from_bytes(at[-10:-6], "little") :]
            else:
                schema = at[: 8 + int.from_bytes(at[4:8], "little")]
        return schema.decode(errors="replace")

    @cached_property
    def _entries(self) -> dict[str, str]:
        if self.format == "parquet":
            return pl.read_parquet_metadata(self.path)
        _, start, rest = self.arrow_schema.partition(_PANDAS_START)
        return {"pandas": start + rest.partition("\0")[0]}

    @cached_property
    def _pandas(self) -> dict[str, Any]:
        return _parsed(self._entries.get("pandas"))


def _parsed(text: str | None) -> dict[str, Any]:
    with suppress(ValueError):
        if isinstance(document := json.loads(text or ""), dict):
            return document
    return {}
