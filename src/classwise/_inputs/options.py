"""The options that the command and the library share, each declared once.

A declaration reads `name: Annotated[type, Option(value, help, ...)] = default`. The flags, their
help, the checks, the files that outputs must not replace and a saved tally all follow from it.
"""

import math
import os
import re
from collections.abc import Callable, Iterable, Mapping, Set
from dataclasses import dataclass, field, fields, replace
from numbers import Integral, Real
from typing import Annotated, Any, Literal, get_args

from classwise._common.errors import InputError, option
from classwise._common.findings import FINDINGS
from classwise._common.words import listed, quoted, suggestion
from classwise._inputs.labels import Label, as_label, text_of

AverageOver = Literal["actual", "seen"]
ErrorOrder = Literal["confidence", "margin"]
Missing = Literal["error", "drop", "wrong"]
Orientation = Literal["actual", "predicted"]
ScoreKind = Literal["probability", "log-probability", "logit", "raw"]

# The commands, by what they do. A new command joins the first of these four that describes it.
JUDGING = frozenset({"report", "compare", "check", "rank"})
MEASURING = JUDGING | {"tune"}
EVALUATING = MEASURING | {"errors", "slices", "monitor"}
READING = EVALUATING | {"apply", "sample"}
# A log is one model's plain rows, with one label each.
TESTING = EVALUATING - {"monitor"}
_GROUPING = frozenset({"report", "compare", "check"})
_APPLYING = EVALUATING | {"apply"}
_NEEDING_NO_ROWS = frozenset({"report", "compare", "check", "rank"})
# A ranking shows one metric, and no model's matrix.
DETAILING = MEASURING - {"rank"}

# The headings of `--help`, in order.
Panel = Literal[
    "Options", "Columns", "Models", "Runs", "Files", "Labels", "Numbers", "Production", "Output"
]
# How the command reads a flag, and what it does with a second one:
#   switch: no value                                one: one value, and another is refused
#   each: one for each file, or any number for all  texts: every value, as it is typed
#   list, figures, conditions, pairs: the items of every value, split as in `_cli/lists.py`
Form = Literal["switch", "one", "each", "texts", "list", "figures", "conditions", "pairs"]


@dataclass(frozen=True)
class Value:
    """A kind of value that options take."""

    metavar: str
    form: Form = "one"
    # From the option's name and what a user passed, to what is held. It raises InputError.
    check: Callable[[str, Any], Any] = lambda _name, given: given
    # What the command converts one argument to.
    type: Any = str
    # Whether it names a file: the predictions of a model, another input, or one to write.
    file: Literal["model", "input", "output"] | None = None
    # What a refusal calls one of its pairs, if the metavar says too little.
    in_words: str = ""


@dataclass(frozen=True)
class Option:
    value: Value
    # `-h` shows the first sentence, so that should be short.
    help: str
    panel: Panel = "Options"
    # The commands that offer it. A command's own option does not say.
    commands: Set[str] = EVALUATING
    # Most people need it, so `-h` shows it.
    essential: bool = False
    # Whether a tally takes and saves it.
    tally: bool = False


def as_list(value: Any) -> list[Any]:
    """A list argument, which also takes one item."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, str | bytes | os.PathLike) or not isinstance(value, Iterable):
        return [value]
    return list(value)


def choice(name: str, value: Any, allowed: tuple[str, ...]) -> Any:
    if not isinstance(value, str) or value not in allowed:
        raise InputError(f"{option(name)} takes {listed(allowed, last='or')}, not {quoted(value)}.")
    return value


def one_of(literal: Any, metavar: str) -> Value:
    words = get_args(literal)
    return Value(metavar, check=lambda name, value: choice(name, value, words), type=literal)


def _name(name: str, value: Any) -> str:
    if not isinstance(value, str | Integral):
        raise InputError(f"{option(name)} takes a name here, not this {type(value).__name__}.")
    return str(value)


def _names(name: str, value: Any) -> tuple[str, ...]:
    return tuple(_name(name, item) for item in as_list(value))


def _codes(name: str, value: Any) -> tuple[str, ...]:
    codes = tuple(dict.fromkeys(_names(name, value)))
    for code in codes:
        if code not in FINDINGS:
            raise InputError(
                f"{option(name)} takes the code of a finding, such as repeated-ids, not "
                f"{quoted(code)}.{suggestion(code, FINDINGS)}"
            )
    return codes


def _text(name: str, value: Any) -> str:
    if not isinstance(value, str):
        raise InputError(f"{option(name)} takes text, not {value!r}.")
    return value


def _label(name: str, value: Any) -> Label:
    label = None if len(as_list(value)) != 1 else as_label(value)
    if label is None:
        raise InputError(f"{option(name)} holds {quoted(value)}, which cannot be a label.")
    return label


def _labels(name: str, value: Any) -> tuple[Label, ...]:
    return tuple(_label(name, item) for item in as_list(value))


def _ordered_labels(name: str, value: Any) -> tuple[Label, ...]:
    if isinstance(value, set | frozenset | Mapping):
        raise InputError(
            f"{option(name)} takes a list in order, not a {type(value).__name__}. To give labels "
            f"other names, pass a mapping as {option('rename')}."
        )
    return _labels(name, value)


def _renames(name: str, value: Any) -> dict[Label, Label]:
    if not hasattr(value, "items"):
        raise InputError(f"{option(name)} takes a mapping from old labels to new ones.")
    return {_label(name, old): _label(name, new) for old, new in value.items()}


def _share(name: str, value: Any) -> float:
    if not isinstance(value, Real) or not 0 < float(value) < 1:
        raise InputError(f"{option(name)} lies between 0 and 1, such as 0.95, not {value}.")
    return float(value)


def _tolerance(name: str, value: Any) -> float:
    if not isinstance(value, Real) or not 0 <= float(value) < math.inf:
        raise InputError(f"{option(name)} is an absolute change from 0, such as 0.01, not {value}.")
    return float(value)


def _number(name: str, value: Any) -> float:
    try:
        number = float(value)
    except (TypeError, ValueError):
        number = math.nan
    if not math.isfinite(number) or isinstance(value, bool):
        raise InputError(f"{option(name)} takes a number, not {quoted(value)}.")
    return number


def _amounts(name: str, value: Any) -> dict[Label, float]:
    if not hasattr(value, "items"):
        raise InputError(f"{option(name)} takes a mapping from names to numbers.")
    amounts = {_label(name, key): _number(name, amount) for key, amount in value.items()}
    if any(amount < 0 for amount in amounts.values()):
        raise InputError(f"{option(name)} takes no number below 0.")
    return amounts


def _threshold(name: str, value: Any) -> float | dict[Label, float]:
    if isinstance(value, list) and all(isinstance(each, str) for each in value):
        # As the command gives it.
        if len(set(value)) == 1 and "=" not in value[0]:
            return _number(name, value[0])
        pairs = [each.rpartition("=")[::2] for each in value]
        value = {key.strip(): number for key, number in pairs}
        if not pairs or "" in value or len(value) < len(set(pairs)):
            raise InputError(f"{option(name)} takes one number, or CLASS=X once for each class.")
    if hasattr(value, "items"):
        return {_label(name, key): _number(name, each) for key, each in value.items()}
    return _number(name, value)


def _separator(name: str, value: Any) -> str:
    if not _text(name, value):
        raise InputError(f"{option(name)} is empty.")
    return {"\\t": "\t", "tab": "\t", "space": " "}.get(value, str(value))


def _pattern(name: str, value: Any) -> str:
    if isinstance(value, re.Pattern) and isinstance(value.pattern, str):
        flags = "".join(x for x in "imsx" if value.flags & getattr(re, x.upper()))
        value = f"(?{flags})" * bool(flags) + value.pattern
    try:
        re.compile(_text(name, value))
    except (re.error, OverflowError, RecursionError) as error:
        raise InputError(
            f"{option(name)} {quoted(value)} is not a regular expression: {error}."
        ) from None
    return str(value)


def _bins(name: str, value: Any) -> int | tuple[float, ...]:
    is_typed = isinstance(value, list) and len(value) == 1 and isinstance(value[0], str)
    if isinstance(value, Integral) or (is_typed and value[0].isdecimal()):
        if not 2 <= (count := int(as_list(value)[0])) <= 100:
            raise InputError(
                f"{option(name)} takes a count from 2 to 100, or edges such as 18,65, not {count}. "
                f"A single edge is written {count}.0."
            )
        return count
    edges = tuple(_number(name, each) for each in as_list(value))
    if not 0 < len(edges) <= 100 or sorted(set(edges)) != list(edges):
        raise InputError(f"{option(name)} takes a count, or up to 100 edges in rising order.")
    return edges


def _where(name: str, value: Any) -> dict[str, str]:
    if isinstance(value, list) and all(isinstance(each, str) for each in value):
        # As the command gives it. A value such as <=50K may hold an equals sign of its own.
        found = dict(each.partition("=")[::2] for each in value)
        for each in value:
            column, sign, wanted = each.partition("=")
            if not column or not sign or found[column] != wanted:
                raise InputError(
                    f"{option(name)} takes COLUMN=VALUE, once for each column, not {quoted(each)}."
                )
        return found
    if not hasattr(value, "items") or any(len(as_list(x)) != 1 for _, x in value.items()):
        raise InputError(f"{option(name)} takes columns of a table, and one value for each.")
    return {_name(name, column): text_of(as_list(wanted)[0]) for column, wanted in value.items()}


def _whole_number(name: str, value: Any) -> int:
    if not isinstance(value, Integral) or int(value) < 0:
        raise InputError(f"{option(name)} takes a whole number from 0, not {value}.")
    return int(value)


SWITCH = Value("", "switch", type=bool)
CODES = Value("CODE", "list", _codes)
COLUMN = Value("COLUMN", "one", _name)
COLUMNS = Value("LIST", "list", _names)
FIGURES = Value("LIST", "figures", _names)
LABELS = Value("LABEL", "list", _labels)
NAMES = Value("NAMES", "list", lambda name, value: tuple(map(text_of, _labels(name, value))))
ORDERED_LABELS = Value("LIST", "list", _ordered_labels)
RENAMES = Value("OLD=NEW", "pairs", _renames)
LABEL = Value("LABEL", "one", _label)
SHARE = Value("SHARE", check=_share, type=float)
TOLERANCE = Value("AMOUNT", check=_tolerance, type=float)
WHOLE_NUMBER = Value("N", check=_whole_number, type=int)
MODEL_FILE = Value("FILE", "one", file="model")
INPUT_FILE = Value("FILE", "one", file="input")
OUTPUT_FILE = Value("FILE", "one", file="output")


@dataclass(frozen=True)
class Options:
    truth: Annotated[
        str | None,
        Option(
            COLUMN,
            "The actual labels. Inferred from names such as y_true.",
            "Columns",
            essential=True,
        ),
    ] = None
    pred: Annotated[
        str | None,
        Option(
            replace(COLUMN, form="each"),
            "The predicted labels. Inferred from names such as y_pred.",
            "Columns",
            READING,
            essential=True,
        ),
    ] = None
    scores: Annotated[
        tuple[str, ...],
        Option(
            COLUMNS,
            'The score columns, or a pattern such as "p_*".',
            "Columns",
            READING,
            essential=True,
        ),
    ] = ()
    confidence: Annotated[
        str | None, Option(COLUMN, "The score of the predicted class.", "Columns", _APPLYING)
    ] = None
    weight: Annotated[
        str | None,
        Option(COLUMN, "Each row's importance. Only the ratios matter.", "Columns", TESTING),
    ] = None
    count: Annotated[
        str | None, Option(COLUMN, "How many rows each row stands for.", "Columns", TESTING)
    ] = None
    id: Annotated[str | None, Option(COLUMN, "The ids that pair rows across files.", "Columns")] = (
        None
    )
    cluster: Annotated[
        str | None,
        Option(
            COLUMN,
            "What related rows share, such as a patient. Intervals allow for it.",
            "Columns",
            TESTING,
        ),
    ] = None
    by: Annotated[
        tuple[str, ...],
        Option(
            Value("COLUMN", "texts", lambda name, value: tuple(dict.fromkeys(_names(name, value)))),
            "Split the rows into groups. Repeat it to cross columns.",
            "Columns",
            _GROUPING,
            essential=True,
        ),
    ] = ()
    bins: Annotated[
        int | tuple[float, ...] | None,
        Option(
            Value("N|EDGES", "list", _bins),
            "Cut the numbers of --by into N equal groups, or at these edges.",
            "Columns",
            _GROUPING,
        ),
    ] = None

    where: Annotated[
        Mapping[str, str],
        Option(
            Value("COLUMN=VALUE", "texts", _where),
            "Only the rows with this value, such as split=test. A range is named as by slices.",
            "Columns",
            READING,
        ),
    ] = field(default_factory=dict)

    run: Annotated[
        str | None,
        Option(
            COLUMN,
            "The training run, such as a seed. Figures are means over runs.",
            "Runs",
            JUDGING,
        ),
    ] = None
    fold: Annotated[
        str | None,
        Option(COLUMN, "The fold of a cross-validation. Folds are pooled.", "Runs", JUDGING),
    ] = None
    run_per_file: Annotated[
        bool, Option(SWITCH, "Each file of the folder is one training run.", "Runs", JUDGING)
    ] = False
    truth_file: Annotated[
        Any, Option(INPUT_FILE, "A second file with the actual labels.", "Files")
    ] = None
    matrix: Annotated[
        bool,
        Option(
            SWITCH, "The file is a confusion matrix. It needs --rows.", "Files", _NEEDING_NO_ROWS
        ),
    ] = False
    rows: Annotated[
        Orientation | None,
        Option(
            one_of(Orientation, "AXIS"),
            "Whether the matrix's rows are the actual or the predicted classes.",
            "Files",
            _NEEDING_NO_ROWS,
        ),
    ] = None
    no_header: Annotated[
        bool,
        Option(
            SWITCH,
            "The file has no header. Its columns are named 1, 2 and so on.",
            "Files",
            READING,
        ),
    ] = False
    skip_lines: Annotated[
        int,
        Option(WHOLE_NUMBER, "Skip this many lines of notes above the table.", "Files", READING),
    ] = 0
    separator: Annotated[
        str | None,
        Option(
            Value("CHAR", check=_text),
            "The separator of a text file. Inferred by default.",
            "Files",
            READING,
        ),
    ] = None
    encoding: Annotated[
        str | None,
        Option(
            Value("NAME", check=_text), "The encoding of a text file; else UTF-8.", "Files", READING
        ),
    ] = None
    sheet: Annotated[
        str | int | None,
        Option(
            Value("SHEET", "one"),
            "The sheet of a workbook: its name, or its number from 1.",
            "Files",
            READING,
        ),
    ] = None

    classes: Annotated[
        tuple[Label, ...],
        Option(
            ORDERED_LABELS,
            "The classes in order. Any other actual label is refused.",
            "Labels",
            tally=True,
        ),
    ] = ()
    score_classes: Annotated[
        tuple[Label, ...],
        Option(ORDERED_LABELS, "The class of each score column.", "Labels", _APPLYING, tally=True),
    ] = ()
    rename: Annotated[
        Mapping[Label, Label], Option(RENAMES, "Read one label as another.", "Labels", tally=True)
    ] = field(default_factory=dict)
    rename_pred: Annotated[
        Mapping[Label, Label],
        Option(
            RENAMES, "Read one label as another, in the predictions alone.", "Labels", tally=True
        ),
    ] = field(default_factory=dict)
    ignore: Annotated[
        tuple[Label, ...],
        Option(
            LABELS,
            "Drop the rows with this actual label. With --multilabel, drop the label or cell.",
            "Labels",
            tally=True,
        ),
    ] = ()
    leave_out: Annotated[
        tuple[Label, ...],
        Option(
            LABELS,
            "Keep this class's rows, but leave it out of the averages.",
            "Labels",
            MEASURING | {"monitor"},
            tally=True,
        ),
    ] = ()
    average_over: Annotated[
        AverageOver,
        Option(
            one_of(AverageOver, "WHICH"),
            "Average over the classes that have rows, or over every label seen.",
            "Labels",
            MEASURING | {"monitor"},
            tally=True,
        ),
    ] = "actual"
    missing: Annotated[
        Missing,
        Option(
            one_of(Missing, "HOW"),
            "Whether an empty value or unmatched id is refused, left out or a miss.",
            "Labels",
            _APPLYING,
            tally=True,
        ),
    ] = "error"
    exact_labels: Annotated[
        bool, Option(SWITCH, "Keep labels apart that differ in letter case.", "Labels")
    ] = False

    multilabel: Annotated[
        bool,
        Option(SWITCH, "A row can have several labels, or none.", "Labels", TESTING, tally=True),
    ] = False
    label_separator: Annotated[
        str | None,
        Option(
            Value("CHAR", "one", _separator),
            "The separator of a row's labels. Inferred by default.",
            "Labels",
            TESTING,
            tally=True,
        ),
    ] = None
    extract: Annotated[
        bool,
        Option(
            SWITCH,
            "Read each free-text answer as the class that it names.",
            "Labels",
            TESTING,
            tally=True,
        ),
    ] = False
    extract_pattern: Annotated[
        str | None,
        Option(
            Value("REGEX", "one", _pattern),
            "As --extract, but within this regular expression's first group.",
            "Labels",
            TESTING,
            tally=True,
        ),
    ] = None

    score_kind: Annotated[
        ScoreKind | None,
        Option(
            replace(one_of(ScoreKind, "KIND"), form="each"),
            "What the scores are. Inferred by default.",
            "Numbers",
            _APPLYING,
            tally=True,
        ),
    ] = None
    rule: Annotated[
        Any, Option(INPUT_FILE, "Remake the predictions with a tuned rule.", "Numbers")
    ] = None
    metrics: Annotated[
        tuple[str, ...],
        Option(
            FIGURES,
            "The metrics to show, such as recall,f2,mcc.",
            "Numbers",
            DETAILING | {"monitor"},
            tally=True,
        ),
    ] = ()
    level: Annotated[
        float,
        Option(
            SHARE,
            "The confidence level of the intervals.",
            "Numbers",
            MEASURING | {"slices", "monitor"},
            tally=True,
        ),
    ] = 0.95
    seed: Annotated[
        int,
        Option(
            WHOLE_NUMBER,
            "The seed of the folds on which the gain is measured.",
            "Numbers",
            {"tune"},
            tally=True,
        ),
    ] = 0

    threshold: Annotated[
        float | dict[Label, float] | None,
        Option(
            Value("X", "list", _threshold),
            "Predict the positive class at or above this score. With --multilabel, also CLASS=X.",
            "Production",
            tally=True,
        ),
    ] = None
    positive: Annotated[
        Label | None,
        Option(LABEL, "The class that a single score belongs to.", "Production", tally=True),
    ] = None
    abstain: Annotated[
        Label | None,
        Option(LABEL, "The prediction that means no answer.", "Production", tally=True),
    ] = None
    prevalence: Annotated[
        Mapping[Label, float],
        Option(
            Value("CLASS=SHARE", "pairs", _amounts),
            "Restate the figures at these shares of the classes, such as fraud=0.01.",
            "Production",
            MEASURING,
            tally=True,
        ),
    ] = field(default_factory=dict)
    costs: Annotated[
        Any,
        Option(
            INPUT_FILE,
            "The cost of each answer, with actual classes in rows. Decisions then rest on cost.",
            "Production",
            MEASURING | {"monitor"},
            tally=True,
        ),
    ] = None
    strata: Annotated[
        str | None,
        Option(
            COLUMN, "The strata within which the labelled rows were drawn.", "Production", TESTING
        ),
    ] = None
    stratum_sizes: Annotated[
        Mapping[Label, float],
        Option(
            Value("NAME=N", "pairs", _amounts),
            "How many rows each stratum has in the population.",
            "Production",
            TESTING,
        ),
    ] = field(default_factory=dict)
    accept: Annotated[
        tuple[str, ...],
        Option(
            CODES,
            "Silence the finding with this code, and go on even if it would stop a decision.",
            "Output",
            tally=True,
        ),
    ] = ()
    keep_rows: Annotated[bool, Option(SWITCH, "False frees the rows.", commands=set())] = True

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> "Options":
        """Options from arguments of the same names, as users pass them. None means the default."""
        options = cls(
            **{
                name: declared.value.check(name, given[name])
                for name, declared in DECLARED.items()
                if given.get(name) is not None
            }
        )
        options.refuse_other_task(vars(options))
        return options

    def refuse_other_task(self, given: Mapping[str, Any]) -> None:
        """Refuse options that are only for single-label data, or only for multi-label data."""
        sets = option("multilabel", True)
        if self.multilabel:
            for name in _FOR_ONE_LABEL:
                value = given.get(name)
                if (
                    value is not None
                    and value is not False
                    and (hasattr(value, "shape") or value not in ((), {}))
                ):
                    raise InputError(
                        f"{option(name)} is for one label a row, so it does not go with {sets}."
                    )
        elif self.label_separator is not None:
            raise InputError(f"{option('label_separator')} needs {sets}.")
        elif isinstance(self.threshold, dict):
            raise InputError(f"A {option('threshold')} for each class needs {sets}.")

    @property
    def extracts(self) -> bool:
        return self.extract or self.extract_pattern is not None

    def named(self, *roles: str) -> list[str]:
        """The columns that are given for some roles."""
        return [name for role in roles for name in as_list(getattr(self, role)) if name is not None]

    @property
    def files(self) -> list[Any]:
        """What the options that may name a file hold."""
        return [getattr(self, name) for name in _FILES]


_FOR_ONE_LABEL = (
    *("confidence", "matrix", "extract", "extract_pattern", "positive", "abstain"),
    *("prevalence", "costs", "strata", "stratum_sizes"),
)
DECLARED: dict[str, Option] = {each.name: get_args(each.type)[1] for each in fields(Options)}
_FILES = [name for name, declared in DECLARED.items() if declared.value.file]
# The columns that say how the rows were sampled, and what their values are called. They travel
# with the rows as keys, and only the sampling design looks inside them.
DESIGN_ROLES = {"cluster": "clusters", "strata": "strata"}
# These split the input before it is evaluated.
SPLIT_ROLES = ("run", "fold")
COLUMN_ROLES = tuple(
    name
    for name, each in DECLARED.items()
    if each.value.metavar == "COLUMN" and name not in SPLIT_ROLES
)
