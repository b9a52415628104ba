"""Results as flat records, and those as CSV that a spreadsheet opens safely."""

import csv
import io
import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from classwise._common.words import visible
from classwise._inputs.labels import FORMULA, as_number
from classwise._render.blocks import TableBlock
from classwise._render.cells import Figure
from classwise._results.documents import Document, number

Record = dict[str, Any]


def as_csv(records: Sequence[Record], columns: Sequence[str] = ()) -> str:
    """`columns` head the file even when there are no records."""
    names = list(dict.fromkeys((*columns, *(key for record in records for key in record))))
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(_inert, names))
    writer.writerows([_inert(record.get(name)) for name in names] for record in records)
    return text.getvalue()


def table_records(table: TableBlock) -> Iterator[Record]:
    """One record for each row, with unrounded numbers and a column for each bound."""
    for row in (*table.rows, *table.totals):
        record: Record = {}
        for at, (title, cell) in enumerate(zip(table.header, row, strict=True), 1):
            key = title if title and title not in record else f"column {at}"
            value = cell if isinstance(cell, str) else cell.value
            record[key] = value if isinstance(value, str) else number(value)
            if isinstance(cell, Figure) and cell.interval:
                record |= {f"{key} low": number(cell.low), f"{key} high": number(cell.high)}
        yield record


def figure_records(entry: Document, leading: Record) -> Iterator[Record]:
    """One record for each figure; the overall ones have no class."""
    for name, figures in ((None, entry["overall"]), *entry["per_class"].items()):
        for metric, figure in figures.items():
            fields = figure if isinstance(figure, dict) else {"value": figure}
            yield leading | {"class": name, "metric": metric} | fields


def recipe_fields(settings: Document, prefix: str = "") -> Record:
    """Return the extra columns for means over runs, pooled folds and population estimates."""
    keys = ("runs", "cross_validated", "prevalence", "stratum_sizes")
    return {prefix + key: settings[key] for key in keys if settings.get(key)}


def with_guard(text: str) -> str:
    """A leading quote keeps a spreadsheet from running text as a formula."""
    return "'" + text if re.match(FORMULA, text) and as_number(text) is None else text


def visible_lines(text: str) -> str:
    """Spell out control codes, except line breaks and tabs."""
    return "\n".join("\t".join(map(visible, line.split("\t"))) for line in text.split("\n"))


def _inert(value: Any) -> Any:
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False)
    return visible_lines(with_guard(value)) if isinstance(value, str) else value
