"""Read an answer such as "The sentiment is **negative**." as the one class that it names.

When in doubt there is no class: a guess would pass for the model's own answer.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from classwise._common.errors import InputError, option
from classwise._inputs.labels import Label
from classwise._inputs.options import Options
from classwise._tally.labels.names import Names

# What the answers that name no class, or several, are counted as.
UNCLEAR = "(unclear)"
# Unlike any label, so that a model cannot answer it.
_ABSTAINED: Any = object()

# Chinese and Japanese put no spaces between words, so each of their characters is one.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
# Accents, and the vowel signs of Hebrew, Arabic, Indic scripts and Thai, which \w leaves out.
_MARKS = r"\u0300-\u036f\u05b0-\u05bd\u064b-\u065f\u0900-\u0963\u0981-\u0df3\u0e31-\u0e4e"
_LETTER = rf"(?:[^\W_{_UNSPACED}]|[{_MARKS}])"
# Its wide ranges take milliseconds to compile, which is left until it is used.
_WORD = (
    rf"非常|[{_UNSPACED}]"  # "very", which begins with a negation
    rf"|(?:n/a|°[cf])(?!\w)|\b[a-z]\([a-z]\)"  # N/A, °C and P(A), whose letters are no choices
    rf"|(?:[a-z]\.){{2,}}"  # e.g.
    rf"|(?:(?<![\w.-])[-.])?\d+(?:[.,]\d+)*(?!{_LETTER})%?"  # -1, 4.5 and 1%
    rf"|{_LETTER}+(?:'{_LETTER}+)*[+#]*"  # isn't and C++
    r"|[\u2600-\u27bf\U0001f300-\U0001faff]"
)
_MARKUP = re.compile(r"(?i)</?[a-z][\w-]*\s*/?>|\\(?:boxed|text|textbf|mathrm)(?=\{)|\\n")
# A model's thoughts are not its answer, and may be cut off before it gives one.
_THOUGHTS = re.compile(r"(?s)\A.*</think(?:ing)?>|<think(?:ing)?>.*")
# The signs around a name's words that are part of it, as in ">50K" and "ER-".
_SIGNS = re.compile(r"(?s)^((?:[<>]=?|[≤≥])(?= ?\d)|).*?((?<=\w)-|(?<=\d)\+|)$")
_END_OF_CLAUSE = re.compile(r"[.,;!?\n。、]")
# What may lie between the words of one name.
_WITHIN_NAME = re.compile(r"[^.,;!?\n]{0,3}|\.")
_OPENING = re.compile(r"[ \t]+[^-:\u2013\u2014\n]*")
_LIST_NUMBER = re.compile(r"^\W*1[.)] (?=\W*[^\W\d])")
# Words that deny a name later in their clause, or put it in doubt.
_NEGATION = re.compile(
    r"not|no|non|never|neither|nor|none|nothing|cannot|without|hardly|barely|scarcely|unlikely"
    r"|\w+n't|(?:is|are|was|do|does|did|ca|[cw]ould)nt|instead|than|less|except|anti|un|whether|if"
    r"|unless|doubt|unable|opposite|ohne|sans|aucune?|jamais|sin|nada|nunca|без|안"
    r"|nicht|keine?[mnrs]?|niet|geen|pas|ni|não|nie|inte|ikke|tidak|bukan|не|нет|لا|ليس|غير"
    r"|[不没沒非无無未]"
)
_DENYING_PHRASES = {("far", "from"), ("anything", "but"), ("out", "of"), ("free", "of")}
_IS = r"[\"'*` ]*[:=][\"'*` ]*"
_NO = r"false|no|none|(?:no|none|not) (?:it|at all|detected|found)\b[\w ]*|nein|non|нет|否"
_LOW = r"(?:0?\.[0-4]\d*|[\d.]+e-\d+|[1-4]?\d(?:\.\d+)? ?%)"
# What denies the name just before it.
_DENIAL = re.compile(
    r"-free\b"
    rf"|(?:[ _]\w+){{0,2}}{_IS}(?:{_NO}|null|0)(?![ .]?\w)"  # "spam_found": false
    rf"|(?:[ _](?:score|probability|likelihood))?{_IS}{_LOW}(?![ .]?\w)"  # spam: 2%
    # A lone letter or digit may be an option whose text is "No".
    rf"|(?<=\w\w)[\"'*` ]*(?:[-\u2013\u2014(|\n]|[-=]>)[\"'*` ]*(?:{_NO})(?![ .-]?\w)"  # Spam - no
    r"|[\"'*`)]*(?: (?!(?:and|but|because|since|as|that|which|who|with|so|it|i)\b)\w+){0,2}"
    r" (?:not|\w+n't|cannot|never|wrong|incorrect|unlikely|absent|ruled out|nicht|değil|नहीं)(?!\w)"
    r"|[^.,;!?\n。、]{0,8}(?:ない|ません|아니|아닙|않)"
    r"|[^.,;:!?\n。、]{0,40}\?"  # a question
)
# Names that are also everyday words, as the "no" in "no idea" and the "it" in "it is French".
_EVERYDAY = re.compile(r"[a-z]|no|not|none|never|nothing|other")
_GRAMMAR = re.compile(r"a[mnst]|be|by|do|[hmw]e|i[fnst]|my|o[fnr]|[st]o|us")
# Before these, "A" and "no" stand as answers. Before any other word they are part of a phrase.
_AFTER_AN_ANSWER = frozenset(["because", "since", "as", "is", "and", "or"])


class Reading(NamedTuple):
    answer: str
    # None where it names no class, or several.
    read_as: str | None
    rows: int


class _Word(NamedTuple):
    text: str
    written: str
    # What lies between it and the word before.
    gap: str
    end: int


class _Mention(NamedTuple):
    start: int
    end: int
    label: Label


def extracted_answers(
    answers: Mapping[Label, Label], classes: Collection[Label], names: Names, options: Options
) -> tuple[dict[Label, Label], dict[Label, str | None]]:
    """The label of each answer, and what those that are no class were read as, if anything."""
    if not options.extracts:
        return dict(answers), {}
    if not answers:
        raise InputError(
            f"{option('extract', True)} reads the model's answers, and there are none. Name their "
            f"column with {option('pred')}."
        )
    renamed = (
        (x, names.renamed(x, predicted=True)) for x in (*options.rename_pred, *options.rename)
    )
    known = [*((x, x) for x in classes), *(each for each in renamed if each[1] in classes)]
    # No row belongs to these any more, but an answer may still name them.
    known += ((x, x) for x in names.ignored)
    known += [] if options.abstain is None else [(options.abstain, _ABSTAINED)]
    extractor = Extractor(known, options.extract_pattern)
    read = {x: extractor.read(str(x)) for x, label in answers.items() if label not in classes}
    labels = {**answers, **{x: UNCLEAR if found is None else found for x, found in read.items()}}
    # An answer that names the label for no answer is none.
    labels = {answer: found for answer, found in labels.items() if found is not _ABSTAINED}
    return labels, {
        x: None if read[x] is None else str(labels.get(x, options.abstain)) for x in read
    }


class Extractor:
    def __init__(self, names: Iterable[tuple[Label, Label]], pattern: str | None = None) -> None:
        """`names` pairs each name that may occur with its class."""
        self._pattern = None if pattern is None else re.compile(pattern)
        self._exact: dict[str, Label] = {}
        self._phrases: dict[tuple[str, ...], set[tuple[Label, str, str]]] = defaultdict(set)
        # For each first word of a name, the numbers of words in such names.
        self._lengths: dict[str, set[int]] = defaultdict(set)
        # Each word of a name with the gap before it, which may then be any, as in "St. Louis".
        self._joints: set[tuple[str, str]] = set()
        for name, label in names:
            self._exact.setdefault(str(name), label)
            words = _words(plain := _plain(str(name)))
            self._joints.update((word.gap, word.text) for word in words[1:])
            if phrase := tuple(word.text for word in words):
                lead, tail = _SIGNS.findall(plain)[0]
                self._phrases[phrase].add((label, lead, tail))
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
        text = _plain(_THOUGHTS.sub("", text))
        text = unmarked if re.search(_WORD, unmarked := _MARKUP.sub("\n", text)) else text
        words = _words(text)
        longest: list[_Mention] = []
        for each in self._mentions(words, text):
            is_inside = longest and each.end <= longest[-1].end and each[:2] != longest[-1][:2]
            if not is_inside and _stands_alone(each, words):
                longest.append(each)
        label = _only({each.label for each in longest})
        return None if label is None or _is_in_doubt(longest, words, text.lower()) else label

    def _mentions(self, words: list[_Word], text: str) -> Iterator[_Mention]:
        """From left to right, and the longest first."""
        for start, word in enumerate(words):
            for length in sorted(self._lengths.get(word.text, ()), reverse=True):
                span = words[start : start + length]
                if len(span) == length and all(map(self._is_joined, span[1:])):
                    for label, lead, tail in self._phrases.get(tuple(x.text for x in span), ()):
                        if word.gap.rstrip().endswith(lead) and text.startswith(tail, span[-1].end):
                            yield _Mention(start, start + length, label)

    def _is_joined(self, word: _Word) -> bool:
        return (word.gap, word.text) in self._joints or bool(_WITHIN_NAME.fullmatch(word.gap))


def _plain(text: str) -> str:
    text = unicodedata.normalize("NFKC", text).replace("\u2019", "'").replace("\u2212", "-")
    # This one letter becomes two in lower case.
    return text.replace("\u0130", "I")


def _words(text: str) -> list[_Word]:
    words, end = [], 0
    for match in re.finditer(_WORD, text.lower()):
        gap, end = text[end : match.start()], match.end()
        words.append(_Word(match[0].casefold(), text[match.start() : end], gap, end))
    return words


def _stands_alone(mention: _Mention, words: list[_Word]) -> bool:
    """False of the article in "a river", the "no" in "no idea" and the 1 in "Step 1"."""
    word = words[mention.start]
    if mention.start and word.text.isdecimal() and words[mention.start - 1].text == "step":
        return False
    is_grammar = bool(_GRAMMAR.fullmatch(word.text)) and not word.written.isupper()
    if mention.end - mention.start > 1 or not (is_grammar or _EVERYDAY.fullmatch(word.text)):
        return True
    is_first = mention.start == 0 or bool(word.gap.strip(" "))
    if is_grammar and not is_first:
        return False
    if mention.end == len(words):
        return word.gap != "-"
    after = words[mention.end]
    if "-" in (after.gap, word.gap):
        return False
    # An opening quote, bracket or star belongs to the next word, as in: a "hard" one.
    if after.gap.strip(" \t") and not _OPENING.fullmatch(after.gap):
        return True
    is_capital = len(word.text) == 1 and word.written.isupper()
    is_no_word = is_capital and word.text != "i" and not (word.text == "a" and is_first)
    return is_no_word or (not is_grammar and after.text in _AFTER_AN_ANSWER)


def _is_in_doubt(mentions: list[_Mention], words: list[_Word], text: str) -> bool:
    """Whether any follows a negation in its clause, is denied or is asked about."""
    if any(_DENIAL.match(text, words[each.end - 1].end) for each in mentions):
        return True
    if mentions == [(0, 1, mentions[0].label)] and _LIST_NUMBER.match(text):
        return True
    inside = {at for each in mentions for at in range(each.start, each.end)}
    # An aside, as in "not, I think, spam", does not end the negation.
    is_negated, has_aside, before = False, False, ""
    for at, word in enumerate(words[: mentions[-1].end]):
        if _END_OF_CLAUSE.search(word.gap):
            has_aside = word.gap == ", " and (has_aside or before.endswith(("not", "n't")))
            is_negated &= has_aside
        if at not in inside:
            is_negated |= bool(_NEGATION.fullmatch(word.text))
            is_negated |= (before, word.text) in _DENYING_PHRASES
        elif is_negated or (word.text.isdecimal() and word.gap.strip() == "/"):
            return True
        before = word.text
    return False


def _only(labels: set[Label] | set[Label | None]) -> Label | None:
    return next(iter(labels)) if len(labels) == 1 else None
