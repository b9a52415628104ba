"""A finding about several classes, told again with the figures of just one of them."""

from dataclasses import replace

import numpy as np

from classwise._common.words import counted, quoted
from classwise._compute.findings.labels import few_rows_text, never_predicted_text
from classwise._results.figures import Finding
from classwise._results.naming import named, on_average
from classwise._results.report import Report


def about_class(report: Report, finding: Finding, code: int) -> Finding:
    """Those that give each class its own figure, or are about the whole input, stay as they are."""
    name = report.classes.names[code]
    text = _text(report, finding.code, code) if finding.classes != (name,) else None
    return replace(finding, classes=(name,), text=text) if text else finding


def _text(report: Report, kind: str, code: int) -> str | None:
    predicted = report.confusion.row_counts.predicted[code]
    match kind:
        case "few-rows" if report.estimate("recall", code).low >= 0:
            return few_rows_text(report, code)
        # Where only some runs never predict it, the finding names those.
        case "never-predicted" if not predicted:
            return never_predicted_text(report, np.array([code]))
        case "only-predicted":
            return (
                f"{quoted(report.classes.names[code])} is predicted ({counted(predicted, 'row')}"
                f"{on_average(report)}) but never the actual label. Such answers are misses."
            )
        case "try-tuning" if report.classes.sets is None and not predicted:
            auc = report.estimate("auc", code).value
            well = "well" + f" (AUC {auc:.2f})" * (auc > 0)
            return (
                f"The scores rank {named(report.classes, code)} {well}, yet never highest. Tuning "
                "can change the decision rule to catch more, without retraining."
            )
    return None
