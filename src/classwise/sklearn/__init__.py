"""scikit-learn's classification metrics, with its signatures and answers, on classwise's counting.

Change `from sklearn.metrics import ...` to `from classwise.sklearn import ...`.
"""

from classwise._common.errors import require_extra as _require_extra

_require_extra("sklearn", module="sklearn", package="scikit-learn", purpose=__name__)

from classwise.sklearn._auc import roc_auc_score  # noqa: E402
from classwise.sklearn._labels import (  # noqa: E402
    accuracy_score,
    balanced_accuracy_score,
    classification_report,
    cohen_kappa_score,
    confusion_matrix,
    f1_score,
    fbeta_score,
    matthews_corrcoef,
    precision_recall_fscore_support,
    precision_score,
    recall_score,
)

__all__ = [
    "accuracy_score",
    "balanced_accuracy_score",
    "classification_report",
    "cohen_kappa_score",
    "confusion_matrix",
    "f1_score",
    "fbeta_score",
    "matthews_corrcoef",
    "precision_recall_fscore_support",
    "precision_score",
    "recall_score",
    "roc_auc_score",
]
