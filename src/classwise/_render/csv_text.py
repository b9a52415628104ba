"""Documents as flat tables, and those as CSV that a spreadsheet opens safely."""

import csv
import io
import json
from collections.abc import Iterator
from typing import Any

from classwise._common.words import visible
from classwise._inputs.labels import as_number
from classwise._results.documents import Document

Record = dict[str, Any]

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def as_csv(document: Document, columns: tuple[str, ...] = ()) -> str:
    """`columns` head the file even when there are no records."""
    records = list(_records(document))
    names = list(dict.fromkeys((*columns, *(key for record in records for key in record))))
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(_inert, names))
    writer.writerows([_inert(record.get(name)) for name in names] for record in records)
    return text.getvalue()


def _records(document: Document) -> Iterator[Record]:
    match document["kind"]:
        case "report":
            groups = document.get("groups", {})
            for name, report in ((None, document), *groups.items()):
                yield from _figures(report, {"group": name} if groups else {})
        case "comparison" | "tuning":
            for entry in document.get("comparisons") or [document["comparison"]]:
                yield from _figures(entry, {"model": entry["candidate"]["name"]})
        case "check":
            yield from document["conditions"]
        case _:
            yield from document["errors"]


def _figures(entry: Document, leading: Record) -> Iterator[Record]:
    """One record for each figure; the overall ones have no class."""
    for name, figures in ((None, entry["overall"]), *entry["per_class"].items()):
        for metric, figure in figures.items():
            fields = figure if isinstance(figure, dict) else {"value": figure}
            yield leading | {"class": name, "metric": metric} | fields


def _inert(value: Any) -> Any:
    """A leading quote keeps a spreadsheet from running text as a formula."""
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False)
    if not isinstance(value, str):
        return value
    is_formula = value.lstrip(" ").startswith(_FORMULA_STARTS) and as_number(value) is None
    text = "\n".join("\t".join(map(visible, line.split("\t"))) for line in value.split("\n"))
    return "'" + text if is_formula else text
