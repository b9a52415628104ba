"""The function that a Hugging Face `Trainer` calls to score an evaluation."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Unpack

import numpy as np

from classwise._api.arguments import (
    Labels,
    TallyKeywords,
    check_keywords,
    showing,
)
from classwise._api.tally import Tally
from classwise._common.arrays import Array
from classwise._common.errors import InputError
from classwise._inputs.containers import as_column, is_collection
from classwise._inputs.labels import as_integer
from classwise._inputs.options import as_list
from classwise._results.flat import trainer_figures

_PADDING = -100
# How many sequences of each batch are searched for a shift.
_SEARCHED = 256


@showing(TallyKeywords, like=Tally, score_kind="logit")
def compute_metrics(
    classes: Labels | Mapping[Any, Any] | None = None,
    *,
    causal: bool | None = None,
    **options: Unpack[TallyKeywords],
) -> _Metrics:
    """The `compute_metrics` for a Hugging Face `Trainer`, with the figures of `Evaluation.flat`.

    It takes logits, or class ids if they are already chosen, for sequences or for tokens. Labels
    of -100 are padding, and are left out. A Trainer maximises any metric whose name does not end
    in "loss", so each one that is better when lower gets that ending, as in `ece_loss`.

    Args:
        classes: The class names by id: a list, or a mapping such as `model.config.id2label`.
        causal: Each position predicts the next label, as in a causal language model. Left out,
            nothing is shifted, and a warning says when the predictions look so.

    The other options are those of `Tally`, such as `leave_out="O"`, but `score_kind` is "logit".
    """
    check_keywords("compute_metrics", options, TallyKeywords)
    given: dict[str, Any] = {"score_kind": "logit", **options}
    ignored = given.get("ignore")
    if not given.get("multilabel"):
        given["ignore"] = [_PADDING, *([] if ignored is None else as_list(ignored))]
    if classes is not None:
        renamed = given.get("rename") or {}
        names = {at: renamed.get(name, name) for at, name in _names_by_id(classes).items()}
        distinct = list(dict.fromkeys(names.values()))
        by_id = {} if given.get("multilabel") else {"rename": names, "score_classes": list(names)}
        given |= {"classes": distinct, **by_id}
    return _Metrics(Tally(**given), causal)


@dataclass(eq=False)
class _Metrics:
    empty: Tally
    causal: bool | None = None
    # Of an evaluation that is under way: its batches, and the sum of their `_matches`.
    earlier: tuple[Tally, Array] | None = field(default=None, repr=False)

    def __call__(self, prediction: Any, compute_result: bool = True) -> dict[str, float]:
        """With `batch_eval_metrics`, a Trainer passes each batch, and flags the last one."""
        if hasattr(prediction, "label_ids"):
            prediction = prediction.predictions, prediction.label_ids
        # Taken first, so that a refused batch leaves nothing behind for the next evaluation.
        tally, matches = self.earlier or (self.empty + self.empty, np.zeros(2))
        self.earlier = None
        for batch in _batches(*prediction[:2]):
            outputs, truth = map(_first_array, batch)
            role = "pred" if _are_ids(outputs, truth) else "scores"
            if has_sets := tally._state.options.multilabel:
                role = "scores" if outputs.dtype.kind == "f" else "pred"
            are_tokens = truth.ndim == 2 and outputs.shape[:2] == truth.shape
            are_tokens &= outputs.ndim == (2 if role == "pred" else 3)
            are_tokens &= not has_sets
            if self.causal:
                if not are_tokens:
                    raise InputError(
                        f"causal=True takes an output for each token, but the labels have the "
                        f"shape {truth.shape} and the outputs {outputs.shape}."
                    )
                outputs, truth = outputs[:, :-1], truth[:, 1:]
            elif are_tokens and self.causal is None:
                matches = matches + _matches(outputs[:_SEARCHED], truth[:_SEARCHED])
            if are_tokens and role == "scores":
                # One more axis shows that the classes are last, whatever the number of tokens.
                outputs, truth = outputs[:, None], truth[:, None]
            tally.update(truth, **{role: outputs})
        if not compute_result:
            self.earlier = tally, matches
            return {}
        _warn_of_shift(*matches)
        return trainer_figures(tally.result()._result)


def _matches(outputs: Array, truth: Array) -> Array:
    """Where a label differs from the next: how many answers match it, and how many the next."""
    answers = (outputs if outputs.ndim == 2 else outputs.argmax(-1))[:, :-1]
    own, following = truth[:, :-1], truth[:, 1:]
    telling = (own != following) & (own != _PADDING) & (following != _PADDING)
    return np.array([(telling & (answers == each)).sum() for each in (own, following)])


def _warn_of_shift(own: float, following: float) -> None:
    # A sign test at four standard errors, and a gap too wide for a tagger's habits.
    if following > 2 * own and following - own > 4 * (following + own) ** 0.5:
        warnings.warn(
            "The predictions match the next label far more often than their own, as a causal "
            "language model's do, so these figures are too low. Pass causal=True to "
            "compute_metrics to shift the labels by one, or causal=False if they are aligned.",
            stacklevel=3,
        )


def _names_by_id(classes: Any) -> dict[int, Any]:
    if not isinstance(classes, Mapping):
        return dict(enumerate(as_list(classes)))
    # A configuration that was read as plain JSON has text for keys.
    names = {as_integer(str(key)): name for key, name in classes.items()}
    if names.keys() != set(range(len(classes))):
        raise InputError("classes maps the ids 0, 1, 2 and so on to names, as id2label does.")
    return {at: names[at] for at in range(len(names))}


def _batches(outputs: Any, truth: Any) -> Iterable[tuple[Any, Any]]:
    """Without `eval_do_concat_batches`, a Trainer passes lists with an array for each batch."""
    is_split = isinstance(truth, list) and any(getattr(x, "ndim", 0) for x in truth[:1])
    return zip(outputs, truth, strict=True) if is_split else [(outputs, truth)]


def _first_array(part: Any) -> Array:
    """A model may return hidden states and the like after its logits."""
    if isinstance(part, tuple) and part and is_collection(part[0]):
        part = part[0]
    return np.asarray(as_column(part, "Each part of a Trainer's prediction"))


def _are_ids(outputs: Array, truth: Array) -> bool:
    return outputs.dtype.kind != "f" or (outputs.shape == truth.shape and not (outputs % 1).any())
