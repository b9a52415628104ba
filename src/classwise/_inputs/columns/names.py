"""The names by which columns are recognised."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import lru_cache

_POSITION = re.compile(r" ?\(column [0-9]+\)$")


@lru_cache(maxsize=1 << 12)
def name_key(name: str) -> str:
    """A name without letter case, spaces and separators."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", as_written(name)).casefold())


def distinct_names(header: Sequence[str]) -> tuple[str, ...]:
    """The header, with its position added to each name that is blank or repeated."""
    times = Counter(header)
    return tuple(
        name if name and times[name] == 1 else f"{name} (column {position})".lstrip()
        for position, name in enumerate(header, 1)
    )


def as_written(name: str) -> str:
    """A column's name without the position that `distinct_names` added."""
    return _POSITION.sub("", name)


def _keys(names: str) -> frozenset[str]:
    return frozenset(map(name_key, names.split()))


def _phrases(qualifiers: str, nouns: str) -> frozenset[str]:
    """Each qualifier alone, and before or after each noun."""
    pairs = ((a, b) for a in _keys(qualifiers) for b in _keys(nouns))
    return _keys(qualifiers) | {name for a, b in pairs for name in (a + b, b + a)}


def _after_y(names: str) -> frozenset[str]:
    return frozenset("y" + key for key in _keys(names))


_NOUNS = "label labels class classes category target value answer tag intent name"
_NUMBERED = "label_id label_ids class_id class_index class_idx idx index id"
_ACTUAL = "true truth actual actuals gold golden ground_truth gt obs observed reference expected"
_PREDICTED = "pred preds predict predicted prediction predictions"
_ACTUAL_AFFIX = re.compile("^(true|actual|gold|groundtruth)|(true|actual|gold|truth)$")

# A later set of names is tried only when no column has a name from an earlier one.
TRUTH = (
    _phrases(_ACTUAL, _NOUNS) | _after_y(_ACTUAL) | _keys("target targets label labels y_test"),
    _keys("y class category references ref y_val target_label target_class class_label")
    | _keys("correct_label correct_answer real_label human_label label_id label_ids")
    | _phrases(_ACTUAL, f"y {_NUMBERED}"),
)
PRED = (
    _phrases(_PREDICTED, _NOUNS) | _after_y(_PREDICTED) | _keys("y_hat"),
    _keys("guess estimate output response hypothesis model_prediction model_output scored_labels")
    | _phrases(_PREDICTED, f"y {_NUMBERED}"),
)
OUT_OF_FOLD = _keys("oof_pred oof_preds oof_prediction oof_predictions")
CONFIDENCE = _keys(
    "confidence conf confidence_score prediction_score prediction_confidence pred_confidence "
    "pred_conf max_prob max_proba max_probability top_prob top_score"
)
COUNT = _keys("count counts freq frequency")
WEIGHT = _keys("sample_weight sample_weights")
# One column of scores, or of lists of them.
SCORES = (
    _phrases("prob probs proba probas probability probabilities", f"y class {_PREDICTED}")
    | _keys("probability.values scored_probabilities softmax"),
    _phrases("score scores logit logits log_probs", f"y class {_PREDICTED}")
    | _keys("raw_prediction decision_function"),
)
ID = "id"
# Columns that name a row, unlike `user_id`, so that a repeat is a copy.
ROW_IDS = _keys(
    "uid uuid guid doc_id document_id sample_id example_id row_id item_id instance_id question_id "
    "qid image_id utterance_id utt_id record_id row_index ticket_id tweet_id review_id "
    "message_id email_id text_id transaction_id filename file_path image_name image_path"
)

_WORDS = {
    "truth": frozenset({"is", "has"}).union(*TRUTH),
    "pred": frozenset().union(*PRED),
    "scores": frozenset({"p"}).union(*SCORES),
}
_JOINT = re.compile(r"[_.:=\-\[ ]+")
RECOGNISED = frozenset({ID}).union(*TRUTH, *PRED, CONFIDENCE, *SCORES)


def prediction_names(truth: str) -> frozenset[str]:
    """The names of a column's predictions: `pred_species` for `species` or `true_species`."""
    stem = _ACTUAL_AFFIX.sub("", name_key(truth), count=1)
    words = _PREDICTED.split() if stem else []
    return frozenset(name for word in words for name in (word + stem, stem + word))


def class_families(names: Sequence[str], role: str) -> list[dict[str, str]]:
    """Columns that are one word for a role and a class, as `true_red` is, with their classes.

    The longest word comes first, and a column may be in several: `true_class action` is in two.
    """
    families: dict[tuple[str, bool], dict[str, str]] = defaultdict(dict)
    for name in names:
        text = as_written(name)
        cuts = [
            (text[: x.start()], text[x.end() :].removesuffix("]")) for x in _JOINT.finditer(text)
        ]
        # The longest word wins: `pred_proba_red` is the score of red.
        ways = [(a, b, True) for a, b in reversed(cuts)] + [(b, a, False) for a, b in cuts]
        every = [x for x in ways if x[1] and any(name_key(x[0]) in own for own in _WORDS.values())]
        for word, label, is_first in every:
            if {name_key(every[0][0]), name_key(word)} <= _WORDS[role]:
                families[name_key(word), is_first][name] = label
    longest = sorted(families, key=lambda key: -len(key[0]))
    return [families[key] for key in longest if len(families[key]) > 1]
