"""Read the class that a text states as its answer, or else the one class that it names.

When in doubt there is no class: a guess would pass for the model's own answer. Each pattern looks
at a bounded stretch of text, so the time grows with a text's length and no faster.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import Enum, auto
from functools import lru_cache
from typing import Any, Final, NamedTuple, TypeVar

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
_EQUALS = r"[\"'*` ]*[:=][\"'*` ]*"
_NO = r"false|no|none|(?:no|none|not) (?:it|at all|detected|found)\b[\w ]*|nein|non|нет|否"
_LOW = r"(?:0?\.[0-4]\d*|[\d.]+e-\d+|[1-4]?\d(?:\.\d+)? ?%)"
# What denies the name just before it.
_DENIAL = re.compile(
    r"-free\b"
    rf"|(?:[ _]\w+){{0,2}}{_EQUALS}(?:{_NO}|null|0)(?![ .]?\w)"  # "spam_found": false
    rf"|(?:[ _](?:score|probability|likelihood))?{_EQUALS}{_LOW}(?![ .]?\w)"  # spam: 2%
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
    """Finds the names of classes in a text, except those in a negation or in a term."""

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
    if text.isascii():
        return text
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


# How many characters of a statement are read, and how many statements' readings are remembered.
_STATEMENT, _REMEMBERED = 160, 10_000
_ANSWER = ("answer", "réponse", "ответ", "答案", "答え", "정답")
_FIELDS = (
    *("label", "class", "classification", "category", "prediction", "verdict", "decision"),
    *("conclusion", "result", "output", "choice", "sentiment", "rating", "intent", "topic"),
)
_FIELD = "|".join(_FIELDS)
_COLON = r"[\"'*_`} ]{0,4}[:=]"
_IS = (
    r"(?: (?:to|for|of) (?:th\w+|your|my)(?: \w+){1,2}| here| \w+ly|,? therefore,?)?[*_ ]{1,3}"
    r"(?:is|(?:would|must|should|will|has to|seems to|appears to) be|ist|est|es)\b"
)
# The surest statements. The group holds the verb of those that are a sentence.
_FINAL = re.compile(
    rf"(?:{'|'.join(_ANSWER)}|(?:final|correct|best) (?:option|{_FIELD}))"
    rf"(?:{_COLON}|>|[*_]{{0,2}}(?: -|\n)|[是为は]|({_IS}))|\\boxed"
)
_ENGLISH_STARTS = ("answer", "\\boxed", "final ", "correct ", "best ")
_FINAL_STARTS = (*_ENGLISH_STARTS, *_ANSWER[1:])
_LABELLED = re.compile(rf"(?:{_FIELD})(?:{_COLON}|>)")
_CHOSEN = re.compile(
    rf"(?:option|{_FIELD}){_IS}|(?:choose|pick|select|go with|classified as)\b"
    r"|classify (?:it|this)(?: \w+)? as\b"
)
_CHOSEN_STARTS = (*_FIELDS, "option", "choose", "pick", "select", "go with")
_IS_CORRECT = re.compile(r" is (?:the (?:correct|right|best) (?:answer|option|choice)|correct\.)")
_JSON_PAIR = re.compile(r"""["'](\w{1,40})["'] ?: ?\[?("[^"\n]{0,160}"|'[^'\n]{0,160}'|[\w.-]+)""")
_JSON_KEYS = (
    re.compile(r"(?i)final_?\w+"),
    re.compile(r"(?i)(?:correct_?)?answer"),
    re.compile(rf"(?i)(?:predicted_?)?(?:{_FIELD})"),
)
# What makes the statement after it a supposition, or someone else's.
_SUPPOSED = re.compile(
    r"(?:\b(?:if|whether|unless|suppose|assum\w+|doubt|(?:might|may|could) \w+)|(?:n't|not) \w+)"
    r"(?: that)? (?:the|my|our|your|i|we|you) (?:\w+ )?\Z"
    r"|(?:\b(?:wrong|incorrect|tempting|alternative|not|never|your|possible)|n't|'s) \Z|[a-z/]\Z"
)
_LEAD = re.compile(r"(?:[\s:*_`$#{\"']|\\[(\[]|\\(?:boxed|text\w{0,2}|math\w\w)\b|[->] )*")
_FILLER = re.compile(
    r"option|choice|letter|class|label|category|the|an?|most|therefore|thus|then|indeed|still|also"
    r"|(?:like|probab|clear|definite|certain|actual|obvious|simp)ly"
)
# Between two names, these make a list of them.
_LISTING = re.compile(r"(?:or|and|to|vs|maybe|perhaps|possibly|even|option|choice)")
_NO_ANSWER = re.compile(
    r"(?i)\W*(?:none|neither|unknown|unclear|undetermined|n/a|not (?:listed|among|in|given)"
    r"|i (?:do not|don't) know)\b|\W*(?-i:[A-Z]{1,2})(?:\)|\W*$)"
)
# What "the answer is" may go on to, and give no answer.
_COMMENT = re.compile(r"clear|obvious|simple|easy|straightforward|correct|right|final|above|below")
_SCORE = re.compile(r"\W{0,3}: ?(?:0?\.\d|[\d.]{1,6} ?%)")
_OPTIONS_IN_A_LINE = re.compile(r"A\. .{1,50} B\. .{1,50} C\. ")
_ENDS_A_NAME = re.compile(
    r"[*_`\"'\]}$ ]{0,6}(?:$|[\n)(!:;\u2013\u2014]|[.,](?!\d)|[。、]|- |(?<= )(?:because|since)\b)"
)
_REFUSAL = re.compile(
    r"(?:not|n't|unable to|not able to|impossible to|not possible to) (?:\w+ly |be )?"
    r"(?:help|assist|answer|comply|provide|classif|determin|decide|fulfil|engage|do that|tell|know)"
    r"(?!ful|s\b|\w* (?:for (?:sure|certain)|with certainty|but))"
)
_OF_THE_SPEAKER = re.compile(r"\b(?:i|i'm|ai|sorry|(?:it|this)(?= can| is |'s))\b[^.!?\n]{0,25}\Z")


class _Stated(Enum):
    NOTHING = auto()
    # The text answers with something that is no class, or with several.
    NO_CLASS = auto()


# Looking a member up on its class is slow, and is done many times for each answer.
_NOTHING: Final = _Stated.NOTHING
_NO_CLASS: Final = _Stated.NO_CLASS
_Found = Label | _Stated
_Result = TypeVar("_Result")


class Extractor:
    def __init__(self, names: Iterable[tuple[Label, Label]], pattern: str | None = None) -> None:
        """`names` pairs each name that may occur with its class."""
        names = list(names)
        self._pattern = None if pattern is None else re.compile(pattern)
        self._exact = {str(name): label for name, label in reversed(names)}
        self._vocabulary = Vocabulary(names)
        # The classes may be the letters of options, whose text is then no class but no fault.
        self._has_letters = any(re.fullmatch(r"\W?[A-Za-z]\W?", x) for x in self._exact)
        self._longest = max(map(len, self._exact), default=0)
        self._memory: dict[tuple[str, str, bool], Any] = {}

    def read(self, answer: str) -> Label | None:
        if self._pattern is None:
            return self._read(answer)
        parts = (
            next((each for each in match.groups() if each is not None), match[0])
            for match in self._pattern.finditer(answer)
        )
        return only({self._read(part) for part in parts})

    def _read(self, text: str) -> Label | None:
        bare = text.strip(" \t\r\n*`\"'.")
        if len(bare) <= self._longest and bare in self._exact:
            return self._exact[bare]
        text = plain(_without_thoughts(text))
        # The last statement decides, so a last sentence that states a class is all that is read.
        ending = text[-_STATEMENT:].rpartition("\n")[2].rpartition(". ")[2]
        if len(ending) < _STATEMENT - 1 and "{" not in text:
            found = self._remembered(self._read_ending, ending, False)
            if not isinstance(found, _Stated):
                return found
        lower = text.lower()
        for way in (self._in_json, self._final, self._labelled, self._opening, self._chosen):
            if (found := way(text, lower)) is not _NOTHING:
                return None if isinstance(found, _Stated) else found
        label = self._vocabulary.named(text)
        return None if label is None or _is_refusal(lower) else label

    def _read_ending(self, ending: str, _flag: bool) -> _Found:
        return self._final(ending, ending.lower())

    def _in_json(self, text: str, lower: str) -> _Found:
        """{"answer": "B"}, whatever the other fields go on to say."""
        if "{" not in text or not (pairs := _JSON_PAIR.findall(text)):
            return _NOTHING
        if _FINAL.search(lower, text.rfind("}") + 1 or len(text)):
            return _NOTHING
        for keys in _JSON_KEYS:
            if values := [value for key, value in pairs if keys.fullmatch(key)]:
                found = {self._value(x.strip("\"'"), is_sentence=False) for x in values}
                if found != {_NOTHING}:
                    return _agreed(found)
        quoted = (value[1:-1] for _, value in pairs if value[0] in "\"'")
        return _agreed({self._exact[each] for each in quoted if each in self._exact})

    def _final(self, text: str, lower: str) -> _Found:
        """The last "Answer: B", "the answer is (B)" or boxed answer."""
        denied: set[Label | None] = set()
        found = _NOTHING
        starts = _ENGLISH_STARTS if text.isascii() else _FINAL_STARTS
        for match in _statements(_FINAL, starts, lower):
            value, is_sentence = self._after(match, text), match[1] is not None
            stated = self._value(value, is_sentence=is_sentence)
            if not isinstance(stated, _Stated):
                return _NO_CLASS if stated in denied else stated
            if value[:4].lower() == "not " and (label := self._vocabulary.named(value[4:])):
                denied.add(label)
            elif stated is _NO_CLASS:
                # A box may hold the value of an option that was stated before it.
                if match[0] != "\\boxed":
                    return stated
                found = stated
        return found

    def _labelled(self, text: str, lower: str) -> _Found:
        """The last field such as "Label: spam" that holds a class."""
        has_fields = ":" in text or ">" in text or "=" in text
        for match in _statements(_LABELLED, _FIELDS, lower) if has_fields else ():
            value = self._after(match, text)
            found = self._value(value, is_sentence=True)
            if not isinstance(found, _Stated):
                return found
        return _NOTHING

    def _opening(self, text: str, _lower: str) -> _Found:
        """A class that stands alone at the start, unless it begins a list of the options."""
        first, _, rest = text.lstrip().partition("\n")
        if (label := self._remembered(self._read_opening, first[:_STATEMENT], False)) is None:
            return _NOTHING
        if first.strip(" \r*`\"'.()").casefold() == str(label).strip("()").casefold():
            # The lines below a bare name are its reasons, unless they are bare names too.
            others = {self._exact.get(rest.lstrip().partition("\n")[0].strip(" \r*`\"'."))}
        else:
            others = {self._alone(line) for line in rest.split("\n", 12)[:12]}
        return label if others <= {label, None} else _NOTHING

    def _read_opening(self, line: str, _flag: bool) -> Label | None:
        is_list = LIST_NUMBER.match(line) or _OPTIONS_IN_A_LINE.match(line)
        return None if is_list or continues_as_term(line[:20].lower(), 1) else self._alone(line)

    def _chosen(self, text: str, lower: str) -> _Found:
        """Phrases such as "I choose B" and "the sentiment is negative.", if they all agree."""
        found = {
            self._alone(self._after(match, text), after_fillers=True)
            for match in _statements(_CHOSEN, _CHOSEN_STARTS, lower)
        }
        for match in _IS_CORRECT.finditer(lower):
            clause = re.split(r"[.,;:\n]\s", text[max(match.start() - 80, 0) : match.start()])[-1]
            found.add(self._vocabulary.named(clause))
        return _agreed({each for each in found if each is not None})

    def _after(self, statement: re.Match[str], text: str) -> str:
        """What a statement gives as the answer: the rest of its sentence, or the next line."""
        value = text[statement.end() : statement.end() + _STATEMENT]
        value = _LEAD.sub("", value, 1).partition("\n")[0]
        return self._clause(value)

    def _remembered(self, read: Callable[[str, bool], _Result], text: str, flag: bool) -> _Result:
        """Memoise a reader, since distinct answers state their class in few distinct ways."""
        if (key := (read.__name__, text, flag)) not in self._memory:
            if len(self._memory) > _REMEMBERED:
                self._memory.clear()
            self._memory[key] = read(text, flag)
        found: _Result = self._memory[key]
        return found

    def _value(self, value: str, *, is_sentence: bool) -> _Found:
        return self._remembered(self._read_value, value, is_sentence)

    def _alone(self, line: str, *, after_fillers: bool = False) -> Label | None:
        """The class that begins a line, where no sentence goes on from it."""
        return self._remembered(self._read_alone, self._clause(line[:_STATEMENT]), after_fillers)

    def _clause(self, text: str) -> str:
        """The first sentence, without its reasons."""
        return self._vocabulary.sentence(text).partition(" because ")[0]

    def _read_value(self, value: str, is_sentence: bool) -> _Found:
        value = MARKUP.sub("\n", value)
        words = words_of(value)
        mentions = self._vocabulary.mentions(words, value)
        for each in _leading(mentions, words):
            word = words[each.start]
            # "The answer is A given that" has no article, but "Answer: A definite value" has.
            is_article = not (is_sentence or each.start) and value[word.end :][:2].islower()
            is_letter = word.written == "A" and not is_article
            is_no = word.text == "no" and value[word.end :].startswith((" it ", " the", " he "))
            if is_letter or is_no or stands_alone(each, words):
                if _is_listed(each, mentions, words):
                    return _NO_CLASS
                end = words[each.end - 1].end
                # After a letter comes the text of its option, which may say anything.
                is_option = len(word.text) == 1 and not value.startswith(("?", " is "), end)
                if is_option or not is_denied(value.lower(), end):
                    return each.label
                return _NOTHING
        if _NO_ANSWER.match(value):
            return _NO_CLASS
        if is_sentence:
            is_other = len(words) == 1 and not _COMMENT.fullmatch(words[0].text)
            return _NO_CLASS if is_other and not self._has_letters else _NOTHING
        if (label := self._vocabulary.named(value)) is not None and not _is_refusal(value.lower()):
            return label
        return _NO_CLASS if 0 < len(words) <= 2 and not self._has_letters else _NOTHING

    def _read_alone(self, line: str, after_fillers: bool) -> Label | None:
        line = MARKUP.sub(" ", line)
        if not self._vocabulary.may_name(line[:40]):
            return None
        words, lower = words_of(line), line.lower()
        mentions = self._vocabulary.mentions(words, line)
        for each in _leading(mentions, words):
            end = words[each.end - 1].end
            if (
                (after_fillers or not each.start or words[0].text in ("option", "choice"))
                and _ENDS_A_NAME.match(lower, end)
                and not (is_denied(lower, end) or _SCORE.match(lower, end))
                and not _is_listed(each, mentions, words)
                # As in "Positive: 0.6, negative: 0.4" and "(A) 3 (B) 4".
                and not any(_is_set_out_alike(x, each, words, line) for x in mentions)
            ):
                return each.label
        return None


def _without_thoughts(text: str) -> str:
    """Drop <think> blocks, which are not the answer and may be cut off."""
    if "<" in text:
        for tag in ("think>", "thinking>"):
            text = text.rpartition(f"</{tag}")[2].partition(f"<{tag}")[0]
    return text


def _statements(
    pattern: re.Pattern[str], starts: Sequence[str], lower: str
) -> Iterator[re.Match[str]]:
    """Matches from the last to the first. Finding their first words is quicker than a search."""
    end = len(lower)
    while end:
        # Most texts end with a statement, so the part before it is seldom looked at.
        last = lower.rfind(starts[0], 0, end)
        start, places = (0, []) if last < 0 else (last, [last])
        for word in starts[1:]:
            # On texts of this length, `rfind` takes half as long as `find`.
            at = lower.rfind(word, start, end)
            while at >= 0:
                places.append(at)
                at = lower.rfind(word, start, at + len(word) - 1)
        for at in sorted(set(places), reverse=True) if places else ():
            if match := pattern.match(lower, at, at + _STATEMENT):
                clause = lower[max(at - 40, 0) : at].rpartition("\n")[2].rpartition(". ")[2]
                if lower[at] == "\\" or not _is_supposed(clause):
                    yield match
        end = start


@lru_cache(maxsize=_REMEMBERED)
def _is_supposed(clause: str) -> bool:
    return bool(_SUPPOSED.search(clause))


def _leading(mentions: list[Mention], words: list[Word]) -> Iterator[Mention]:
    """The mentions that follow only fillers such as "option" and "probably"."""
    for each in mentions:
        if not all(_FILLER.fullmatch(word.text) for word in words[: each.start]):
            return
        yield each


def _is_listed(first: Mention, mentions: list[Mention], words: list[Word]) -> bool:
    """Whether another class is offered beside it, as in "A or B" and "A, C"."""
    other = next((x for x in mentions if x.start >= first.start and x.label != first.label), None)
    if other is None or not stands_alone(other, words):
        return False
    between, gap = words[first.end : other.start], words[other.start].gap.strip(" *()'\"")
    if not between:
        is_scale = gap == "/" and words[other.start].text in ("5", "10")
        return other.start == first.start or (gap in (",", "/", "&", "-", "|") and not is_scale)
    # "B, and A is wrong" goes on to another matter.
    goes_on = other.end < len(words) and words[other.end].text == "is"
    is_joined = (
        any(word.text not in ("option", "choice") for word in between) or "," in between[0].gap
    )
    return is_joined and not goes_on and all(_LISTING.fullmatch(word.text) for word in between)


def _is_set_out_alike(other: Mention, first: Mention, words: list[Word], line: str) -> bool:
    sign, others = (line[words[x.end - 1].end :][:1] for x in (first, other))
    is_item = sign == ":" or (sign == ")" and "." not in line[: words[other.start].end])
    return other.label != first.label and is_item and sign == others


def _agreed(found: set[Label] | set[_Found]) -> _Found:
    if len(found) > 1:
        return _NO_CLASS
    return next(iter(found), _NOTHING)


def _is_refusal(lower: str) -> bool:
    """Whether the model says that it cannot answer, as against "the staff did not help"."""
    return any(
        _OF_THE_SPEAKER.search(lower, max(match.start() - 40, 0), match.start())
        for match in _REFUSAL.finditer(lower)
    )
