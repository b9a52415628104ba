"""A tuning as a JSON document."""

from classwise._results.documents import Document, contrast_entry, stamped
from classwise._results.tuning import Tuned


def tuning_document(tuned: Tuned) -> Document:
    return stamped(
        "tuning", {"reached": tuned.reached, "comparison": contrast_entry(tuned.contrast)}
    )
