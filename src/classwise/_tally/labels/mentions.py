"""Find the names of classes in a text, except those in a negation or in a term."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from classwise._inputs.labels import Label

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
MARKUP = re.compile(r"(?i)</?[a-z][\w-]*\s*/?>|\\(?:boxed|text\w{0,2}|math\w{2})(?=\{)|\\n")
# The signs around a name's words that are part of it, as in ">50K" and "ER-".
_SIGNS = re.compile(r"(?s)^((?:[<>]=?|[≤≥])(?= ?\d)|).*?((?<=\w)-|(?<=\d)\+|)$")
_END_OF_CLAUSE = re.compile(r"[.,;!?\n。、]")
# What may lie between the words of one name.
_WITHIN_NAME = re.compile(r"[^.,;!?\n]{0,3}|\.")
_OPENING = re.compile(r"[ \t][^-:\u2013\u2014\n]*")
LIST_NUMBER = re.compile(r"^\W*1[.)] (?=\W*[^\W\d])")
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
_AFTER_AN_ANSWER = frozenset(["because", "since", "as", "is", "and", "or", "but", "which"])
# After any other word, a letter is part of a term, as in "Vitamin C" and "point B".
_BEFORE_A_LETTER = re.compile(
    r"option|choice|answer|letter|statement|label|class|category|grade|is|it's|that's|be|was|with"
    r"|for|to|towards?|as|choose|chose|pick|select|prefer|say|think|guess|believe|so|thus|hence"
    r"|therefore|then|and|n?or|but|not|than|either|neither|both|between|maybe|perhaps|\w+ly"
    r"|ist|est|es|é|[^a-z]+"
)
_BEFORE_A_TERM = re.compile(
    r"(?:step|type|figure|table|page|chapter|question|line|sentence|paragraph) \d+"
    r"|(?:false|true|stay|remain|gram) (?:positive|negative)"
)
_REST_OF_A_TERM = re.compile(
    r"(?<=\b[a-z])(?: ?[=^_<>≈] ?[\w(\\-]|\. (?:coli|diff\w*|elegans|albicans|aureus|pylori)\b)"
    r"|(?<=tive) (?:attitude|outlook|mindset|thinking|numbers?|integers?|charge)\b"
)
_SENTENCE_END = re.compile(r"[.!?](?=\s)|\n")
# The farthest, in characters, that a denial lies after a name.
_REACH = 100


class Word(NamedTuple):
    text: str
    written: str
    # What lies between it and the word before.
    gap: str
    end: int


class Mention(NamedTuple):
    start: int
    end: int
    label: Label


class Vocabulary:
    def __init__(self, names: Iterable[tuple[Label, Label]]) -> None:
        """`names` pairs each name that may occur with its class."""
        self._phrases: dict[tuple[str, ...], set[tuple[Label, str, str]]] = defaultdict(set)
        # For each first word of a name, the numbers of words in such names.
        self._lengths: dict[str, set[int]] = defaultdict(set)
        # Each word of a name with the gap before it, which may then be any, as in "St. Louis".
        self._joints: set[tuple[str, str]] = set()
        for name, label in names:
            words = words_of(text := plain(str(name)))
            self._joints.update((word.gap, word.text) for word in words[1:])
            if phrase := tuple(word.text for word in words):
                lead, tail = _SIGNS.findall(text)[0]
                self._phrases[phrase].add((label, lead, tail))
                self._lengths[phrase[0]].add(len(phrase))
        self._spans_sentences = any(_SENTENCE_END.search(gap) for gap, _ in self._joints)
        # Each word comes before the test of what precedes it, which lets `re` skip ahead quickly.
        starts = (rf"{x}(?<![a-z]{x})(?![a-z])" for x in map(re.escape, self._lengths))
        self._first_words = re.compile("|".join(starts))

    def may_name(self, text: str) -> bool:
        return bool(self._first_words.search(text.casefold()))

    def sentence(self, text: str) -> str:
        """The first sentence, unless a name such as "St. Louis" could be cut in two."""
        end = None if self._spans_sentences else _SENTENCE_END.search(text)
        return text if end is None else text[: end.end()]

    def mentions(self, words: list[Word], text: str) -> list[Mention]:
        """The mentions of classes from left to right, except those inside a longer one."""
        longest: list[Mention] = []
        for each in self._all(words, text):
            if not (longest and each.end <= longest[-1].end and each[:2] != longest[-1][:2]):
                longest.append(each)
        return longest

    def named(self, text: str) -> Label | None:
        """The one class that a plain text names, if there is just one and it is not in doubt."""
        text = unmarked if re.search(_WORD, unmarked := MARKUP.sub("\n", text)) else text
        if len(text) > 2 * _REACH and not self._spans_sentences:
            text = " ".join(self._sentences_with_names(text))
        words, lower = words_of(text), text.lower()
        found = [
            each
            for each in self.mentions(words, text)
            if stands_alone(each, words) and not _is_in_a_term(each, words, lower)
        ]
        label = only({each.label for each in found})
        return None if label is None or _is_in_doubt(found, words, lower) else label

    def _sentences_with_names(self, text: str) -> Iterator[str]:
        """The sentences that may name a class. Tokenising the others would be slow."""
        folded, search, end = text.casefold(), self._first_words.search, 0
        if len(folded) != len(text):
            yield text
            return
        while end < len(text) and (match := search(folded, end)):
            at = match.start()
            start = max(end, text.rfind(". ", end, at) + 1, text.rfind("\n", end, at))
            stop = text.find(". ", at)
            end = len(text) if stop < 0 else stop + 1
            yield text[start:end]

    def _all(self, words: list[Word], text: str) -> Iterator[Mention]:
        """Every mention from left to right, the longest first."""
        for start, word in enumerate(words):
            for length in sorted(self._lengths.get(word.text, ()), reverse=True):
                span = words[start : start + length]
                if len(span) == length and all(map(self._is_joined, span[1:])):
                    for label, lead, tail in self._phrases.get(tuple(x.text for x in span), ()):
                        if word.gap.rstrip().endswith(lead) and text.startswith(tail, span[-1].end):
                            yield Mention(start, start + length, label)

    def _is_joined(self, word: Word) -> bool:
        return (word.gap, word.text) in self._joints or bool(_WITHIN_NAME.fullmatch(word.gap))


def plain(text: str) -> str:
    text = unicodedata.normalize("NFKC", text).replace("\u2019", "'").replace("\u2212", "-")
    # This one letter becomes two in lower case.
    return text.replace("\u0130", "I")


def words_of(text: str) -> list[Word]:
    words, end = [], 0
    for match in re.finditer(_WORD, text.lower()):
        gap, end = text[end : match.start()], match.end()
        words.append(Word(match[0].casefold(), text[match.start() : end], gap, end))
    return words


def stands_alone(mention: Mention, words: list[Word]) -> bool:
    """Whether a mention is a class name, unlike the "a" in "a river" or the "no" in "no idea"."""
    word = words[mention.start]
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
    if word.written == "A" and after.gap.strip() in ("(", "["):
        return True
    is_capital = len(word.text) == 1 and word.written.isupper()
    is_no_word = is_capital and word.text != "i" and not (word.text == "a" and is_first)
    return is_no_word or (not is_grammar and after.text in _AFTER_AN_ANSWER)


def _is_in_a_term(mention: Mention, words: list[Word], text: str) -> bool:
    """Whether a mention is part of a term, as in "Vitamin C", "Step 1" or "a positive attitude"."""
    word = words[mention.start]
    if mention.end - mention.start > 1:
        return False
    if continues_as_term(text, word.end):
        return True
    if not mention.start or word.gap != " ":
        return False
    before = words[mention.start - 1].text
    if "a" <= word.text <= "z" and len(word.text) == 1:
        return not _BEFORE_A_LETTER.fullmatch(before)
    return bool(_BEFORE_A_TERM.fullmatch(f"{before} {word.text}"))


def continues_as_term(text: str, end: int) -> bool:
    return bool(_REST_OF_A_TERM.match(text, end))


def is_denied(text: str, end: int) -> bool:
    """Whether the name that ends there, in a lower-case text, is then denied or asked about."""
    return bool(_DENIAL.match(text, end, end + _REACH))


def _is_in_doubt(mentions: list[Mention], words: list[Word], text: str) -> bool:
    """Whether any follows a negation in its clause, is denied or is asked about."""
    if any(is_denied(text, words[each.end - 1].end) for each in mentions):
        return True
    if mentions == [(0, 1, mentions[0].label)] and LIST_NUMBER.match(text):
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


def only(labels: set[Label] | set[Label | None]) -> Label | None:
    return next(iter(labels)) if len(labels) == 1 else None
