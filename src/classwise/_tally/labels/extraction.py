"""Read an answer such as "The sentiment is **negative**." as the one class that it names.

When in doubt there is no class: a guess would pass for the model's own answer.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from classwise._inputs.labels import Label

# What the answers that name no class, or several, are counted as.
UNCLEAR = "(unclear)"

# Chinese and Japanese put no spaces between words, so each of their characters is one.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_LETTER = rf"[^\W_{_UNSPACED}]"
_WORD = re.compile(
    rf"[{_UNSPACED}]"
    rf"|(?:[a-z]\.){{2,}}"  # e.g.
    rf"|(?:(?<![\w-])-)?\d+(?:[.,]\d+)*(?!{_LETTER})"  # -1 and 4.5
    rf"|{_LETTER}+(?:'{_LETTER}+)*[+#]*"  # isn't and C++
    r"|[\u2600-\u27bf\U0001f300-\U0001faff]"
)
_MARKUP = re.compile(r"</?[a-z][\w-]*\s*/?>|\\(?:boxed|text|textbf|mathrm)(?=\{)", re.IGNORECASE)
_END_OF_CLAUSE = re.compile(r"[.,;!?\n。、]")
# What may lie between the words of one name.
_WITHIN_NAME = re.compile(r"[^.;!?\n]{0,3}|\.")
_NEGATIONS = frozenset(
    [
        "not",
        "no",
        "non",
        "never",
        "neither",
        "nor",
        "none",
        "nothing",
        "cannot",
        "without",
        "hardly",
        "barely",
        "scarcely",
        "unlikely",
        "isnt",
        "arent",
        "wasnt",
        "dont",
        "doesnt",
        "cant",
        "instead",
        "than",
        "nicht",
        "kein",
        "keine",
        "pas",
        "não",
        "不",
        "没",
        "非",
    ]
)
# Before these, "A" and "no" stand as answers. Before any other word they are part of a phrase.
_AFTER_AN_ANSWER = frozenset(["because", "since", "as", "is", "and", "or"])
_DENIALS = {("is", "not"), ("is", "wrong"), ("is", "incorrect"), ("is", "unlikely")}


class Reading(NamedTuple):
    answer: str
    # None where it names no class, or several.
    read_as: str | None
    rows: int


class _Word(NamedTuple):
    text: str
    is_capital: bool
    # What lies between it and the word before.
    gap: str


class _Mention(NamedTuple):
    start: int
    end: int
    label: Label


class Extractor:
    def __init__(self, names: Iterable[tuple[Label, Label]], pattern: str | None = None) -> None:
        """`names` pairs each name that may occur with its class."""
        self._pattern = None if pattern is None else re.compile(pattern)
        self._exact: dict[str, Label] = {}
        self._phrases: dict[tuple[str, ...], set[Label]] = defaultdict(set)
        # For each first word of a name, the numbers of words in such names.
        self._lengths: dict[str, set[int]] = defaultdict(set)
        for name, label in names:
            self._exact.setdefault(str(name), label)
            if phrase := tuple(word.text for word in _words(str(name))):
                self._phrases[phrase].add(label)
                self._lengths[phrase[0]].add(len(phrase))

    def read(self, answer: str) -> Label | None:
        if self._pattern is None:
            return self._named(answer)
        parts = (
            next((each for each in match.groups() if each is not None), match[0])
            for match in self._pattern.finditer(answer)
        )
        return _only({self._named(part) for part in parts})

    def _named(self, text: str) -> Label | None:
        if (bare := text.strip(" \t\r\n*`\"'.")) in self._exact:
            return self._exact[bare]
        words = _words(_MARKUP.sub("\n", text)) or _words(text)
        found = [each for each in self._mentions(words) if _stands_alone(each, words)]
        longest = [
            each
            for each in found
            if not any(
                other.start <= each.start and each.end <= other.end and other[:2] != each[:2]
                for other in found[:200]
            )
        ]
        inside = {at for each in longest for at in range(each.start, each.end)}
        label = _only({each.label for each in longest})
        is_denied = label is None or any(_is_negated(each, words, inside) for each in longest)
        return None if is_denied else label

    def _mentions(self, words: list[_Word]) -> Iterator[_Mention]:
        for start, word in enumerate(words):
            for length in self._lengths.get(word.text, ()):
                span = words[start : start + length]
                if len(span) == length and all(_WITHIN_NAME.fullmatch(x.gap) for x in span[1:]):
                    for label in self._phrases.get(tuple(each.text for each in span), ()):
                        yield _Mention(start, start + length, label)


def _words(text: str) -> list[_Word]:
    text = unicodedata.normalize("NFKC", text).replace("\u2019", "'").replace("\u2212", "-")
    lower = text.lower()
    # A few letters change their number when they change their case.
    text = text if len(text) == len(lower) else lower
    words, end = [], 0
    for match in _WORD.finditer(lower):
        start = match.start()
        words.append(_Word(match[0].casefold(), text[start].isupper(), lower[end:start]))
        end = match.end()
    return words


def _stands_alone(mention: _Mention, words: list[_Word]) -> bool:
    """False of the article in "a river", and of the "no" in "no idea"."""
    word = words[mention.start]
    is_letter = len(word.text) == 1 and word.text.isascii() and word.text.isalpha()
    if mention.end - mention.start > 1 or not (is_letter or word.text in _NEGATIONS):
        return True
    if mention.end == len(words):
        return True
    after = words[mention.end]
    if after.gap == "-" or word.gap == "-":
        return False
    # An opening quote, bracket or star belongs to the next word, as in: a "hard" one.
    is_set_apart = (
        not after.gap.startswith((" ", "\t")) or after.gap.strip(" ")[:1] in "-:\u2013\u2014\n"
    )
    is_set_apart &= bool(after.gap.strip(" \t"))
    is_no_word = is_letter and word.is_capital and word.text not in "ai"
    return is_set_apart or is_no_word or after.text in _AFTER_AN_ANSWER


def _is_negated(mention: _Mention, words: list[_Word], inside_names: set[int]) -> bool:
    """Whether a negation precedes it in its clause, or "is not" follows it."""
    after = words[mention.end : mention.end + 2]
    if after and not _END_OF_CLAUSE.search(after[0].gap):
        following = tuple(each.text for each in after)
        if following in _DENIALS or following[0] == "isn't":
            return True
    for at in range(mention.start - 1, -1, -1):
        if _END_OF_CLAUSE.search(words[at + 1].gap):
            break
        text = words[at].text
        if at not in inside_names and (text in _NEGATIONS or text.endswith("n't")):
            return True
    return False


def _only(labels: set[Label] | set[Label | None]) -> Label | None:
    return next(iter(labels)) if len(labels) == 1 else None
