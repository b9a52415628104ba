"""Rewrite the table in docs/metrics.md from the registry: `python -m docs.metric_table`."""

import re
from pathlib import Path

from classwise._metrics.catalogue import all_metrics

PAGE = Path(__file__).with_name("metrics.md")
NEEDS = {"confidence": "probabilities or a confidence"}


def table():
    rows = [
        f"| `{metric.name}` | {metric.meaning} | {metric.range[0]:g} to {metric.range[1]:g} "
        f"| {metric.better} | {NEEDS.get(metric.needs, metric.needs)} "
        f"| {', '.join(metric.averages) or 'one value'} |\n"
        for metric in sorted(
            all_metrics(), key=lambda m: (m.needs != "labels", not m.averages, m.name)
        )
    ]
    return (
        "| Name | Meaning | Range | Better | Needs | Averages |\n|---|---|---|---|---|---|\n"
        + "".join(rows)
    )


def updated_page():
    return re.sub(
        r"(?m)^\| Name \|.*\n(\|.*\n)*", lambda _: table(), PAGE.read_text(encoding="utf-8")
    )


if __name__ == "__main__":
    PAGE.write_text(updated_page(), encoding="utf-8")
