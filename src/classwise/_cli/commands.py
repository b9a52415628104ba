"""The commands, each with its arguments and its own options."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any

import classwise
from classwise._api.errors import Errors
from classwise._api.rule import as_rule
from classwise._cli import lists
from classwise._cli.app import command
from classwise._cli.run import ROWS_OUTPUT, ModelFile, Run, is_csv, only_model
from classwise._common.errors import InputError, to_paste
from classwise._common.files import as_path
from classwise._common.shell import shell_line
from classwise._common.words import counted, listed, quoted, shorten, visible
from classwise._inputs.columns.names import TRUTH, name_key
from classwise._inputs.options import (
    COLUMN,
    COLUMNS,
    INPUT_FILE,
    MODEL_FILE,
    OUTPUT_FILE,
    SWITCH,
    TOLERANCE,
    WHOLE_NUMBER,
    ErrorOrder,
    Option,
    Value,
    one_of,
)
from classwise._inputs.tables.readers import READING_OPTIONS
from classwise._metrics.catalogue import measure_in
from classwise._render.formats import as_json

if TYPE_CHECKING:
    from classwise._api.sample import Draw


_TARGETS = Value("CLASS=SHARE", "pairs", in_words="a class and a share, such as cat=0.9")
_Unpaired = Annotated[
    bool, Option(SWITCH, "The models scored different rows, such as this week's and last week's.")
]
_Tolerance = Annotated[
    float | None, Option(TOLERANCE, "The smallest change that matters, in the metric's units.")
]
_BaselineRule = Annotated[
    str | None,
    Option(INPUT_FILE, "The baseline's tuned rule. --rule is the candidate's.", "Numbers"),
]


@command
def report(
    run: Run,
    file: ModelFile,
    class_: Annotated[
        str | None,
        Option(Value("LABEL", "one"), "Explain one class against the rest.", essential=True),
    ] = None,
) -> None:
    """How good is the model, class by class?

    Examples:
      classwise report predictions.csv
      classwise report predictions.csv --truth gold --pred answer --class cat
      classwise report predictions.csv --by site --output report.html
    """
    result = run.evaluate(file, with_ids=run.writes_a_page)
    run.show(result, focus=None if class_ is None else result._result.classes.code(class_))


@command
def compare(
    run: Run,
    baseline: Annotated[
        str, Option(replace(MODEL_FILE, metavar="BASELINE"), "The predictions to beat.")
    ],
    candidates: Annotated[
        Sequence[str],
        Option(Value("[CANDIDATE...]", "texts", file="model"), "Predictions for the same rows."),
    ] = (),
    baseline_rule: _BaselineRule = None,
    unpaired: _Unpaired = False,
    tolerance: _Tolerance = None,
) -> None:
    """Did the model get better, and for which classes?

    Give --pred, --scores, --score-kind and --threshold once for all files, or once for each in
    their order, BASELINE first. One file can hold all the models, in a --model column or as several
    --pred columns. The first is the baseline.

    Examples:
      classwise compare old.csv new.csv
      classwise compare both.csv --pred old --pred new
      classwise compare old.csv new.csv --run seed --output changes.html
    """
    models = run.models(dict(enumerate([baseline, *candidates])))
    if len(models) < 2:
        raise InputError(
            f"There is only one model, {quoted(models[0].name)}. Give a second file, or "
            "name at least two in this one with --model COLUMN or with --pred for each."
        )
    result = run.compare(models, unpaired=unpaired, tolerance=tolerance)
    files = [*candidates, baseline] if candidates else [baseline]
    only = [] if candidates else [each.name for each in models]
    run.show(result, errors_of=files if len(models) == 2 else (), only=only)


@command
def rank(
    run: Run,
    files: Annotated[
        list[str], Option(Value("FILE...", "texts", file="model"), "Predictions for the same rows.")
    ],
    metric: Annotated[
        str | None,
        Option(
            Value("METRIC", "one"),
            "The figure to rank by, such as log_loss. The default is macro_f1.",
            essential=True,
        ),
    ] = None,
    unpaired: _Unpaired = False,
) -> None:
    """Which of many models is best?

    Marks every model that may be the best. The models are files, the values of a --model column,
    or several --pred columns of one file.

    Examples:
      classwise rank a.csv b.csv c.csv --metric accuracy
      classwise rank runs.csv --model model --run seed
      classwise rank wide.csv --pred svm --pred "forest_*"
    """
    if metric is not None:
        # A mistake in it is refused before many files are read.
        measure_in(metric)
    models = run.models(dict(enumerate(files)))
    named = {each.name: x for each, x in zip(models, run.evaluations(models), strict=True)}
    if len(named) < len(models):
        raise InputError("The same model was given twice. Give each file once.")
    for name, each in named.items():
        if "level" in run.values and each._result.level != run.options.level:
            raise InputError(f"{name} was saved at another level. Leave out --level.")
    run.show(classwise.rank(named, metric, unpaired=unpaired))


@command
def check(
    run: Run,
    file: ModelFile,
    require: Annotated[
        Sequence[str],
        Option(
            Value("CONDITION", "conditions"),
            "A limit: 'recall[cat]>=0.8' or 'recall[*].low>0.5'.",
            essential=True,
        ),
    ] = (),
    baseline: Annotated[
        str | None,
        Option(
            MODEL_FILE,
            "The model in use. The check passes only if FILE is no worse.",
            essential=True,
        ),
    ] = None,
    max_drop: Annotated[
        Sequence[str],
        Option(
            Value("METRIC=AMOUNT", "conditions"),
            "How far a metric may fall. It replaces the default gate.",
            essential=True,
        ),
    ] = (),
    gate: Annotated[bool, Option(SWITCH, "Run the default gate beside --max-drop.")] = False,
    baseline_rule: _BaselineRule = None,
    unpaired: _Unpaired = False,
    tolerance: _Tolerance = None,
) -> None:
    """May the model ship? The exit status is 1 when it fails or the rows cannot tell.

    Give --pred, --scores, --score-kind and --threshold once for both files, or twice: first for
    FILE, then for the baseline. Where FILE holds both models, --only A,B makes A the baseline.

    Examples:
      classwise check new.csv --require 'recall[cat]>=0.8'
      classwise check new.csv --baseline old.csv --format markdown
      classwise check new.csv --baseline old.csv --max-drop macro_f1=0.01
    """
    from classwise._results.gate import allowed_drops, requirements

    is_stated = any([requirements([require]), allowed_drops(max_drop)])
    is_relative = bool(max_drop or gate or unpaired or tolerance is not None or not is_stated)
    models = run.models_after(baseline, file)
    if baseline is None and len(models) > 1 and not is_relative:
        only_model(models, other_way="or hold the others against the first with --gate")
    elif baseline is None and len(models) > 1 and not {"model", "only"} & run.values.keys():
        # With --baseline the order of --pred is the other way round, so a gate must not guess.
        raise InputError(
            "Say which of the --pred columns is the baseline with --only BASELINE,CANDIDATE."
        )
    if len(models) > 1:
        change = run.compare(models, unpaired=unpaired, tolerance=tolerance)
        result = change.check(*require, max_drop=max_drop, gate=gate)
    elif max_drop:
        raise InputError("--max-drop needs a baseline to compare with: pass --baseline FILE.")
    elif gate or unpaired or tolerance is not None:
        flag = "--gate" if gate else "--unpaired" if unpaired else "--tolerance"
        raise InputError(f"{flag} needs a model to compare with: pass --baseline FILE.")
    elif not is_stated:
        raise InputError(
            "There is nothing to check. Pass --require 'macro_f1>=0.8', or --baseline FILE."
        )
    else:
        model = models[0].evaluation(with_ids=run.writes_a_page)
        run.progress.step("Checking")
        result = model.check(*require)
    run.show(result, is_met=result.passed)


@command
def tune(
    run: Run,
    file: ModelFile,
    recall: Annotated[
        Mapping[str, str] | None,
        Option(_TARGETS, "Find at least this share of a class, as in cat=0.9.", essential=True),
    ] = None,
    precision: Annotated[
        Mapping[str, str] | None,
        Option(_TARGETS, "Be right this often when answering a class.", essential=True),
    ] = None,
    specificity: Annotated[
        Mapping[str, str] | None,
        Option(_TARGETS, "Keep at least this share of the other rows out of a class."),
    ] = None,
    maximize: Annotated[
        str | None,
        Option(
            Value("METRIC", "one"),
            "A metric to raise, such as macro_f1 or 'f1[cat]'.",
            essential=True,
        ),
    ] = None,
    answered_accuracy: Annotated[
        str | None, Option(Value("SHARE", "one"), "Abstain until the answers are this accurate.")
    ] = None,
    answer_rate: Annotated[
        str | None,
        Option(Value("SHARE", "one"), "Answer this share, and abstain on the least sure."),
    ] = None,
    calibrate: Annotated[
        str | None,
        Option(
            Value("METHOD", "one"),
            "Calibrate the probabilities, by temperature or bias.",
            essential=True,
        ),
    ] = None,
    guarantee: Annotated[
        bool, Option(SWITCH, "Make the targets hold on new rows, with the confidence of --level.")
    ] = False,
    save_rule: Annotated[
        str | None, Option(OUTPUT_FILE, "Save the rule as JSON, for --rule.", essential=True)
    ] = None,
) -> None:
    """How do I catch more of one class, and what does it cost?

    Changes how probabilities become answers, without retraining. The exit status is 1 when a
    target is out of reach.

    Examples:
      classwise tune predictions.csv --recall cat=0.9 --save-rule rule.json
      classwise tune binary.csv --scores risk --positive ill --recall ill=0.9
      classwise tune predictions.csv --answered-accuracy 0.98 --guarantee
    """
    from classwise._tuning.goal import Request

    goal: dict[str, Any] = {
        "recall": recall,
        "precision": precision,
        "maximize": maximize,
        "costs": run.options.costs,
        "specificity": specificity,
        "answered_accuracy": answered_accuracy,
        "answer_rate": answer_rate,
        "calibrate": calibrate,
        "guarantee": guarantee,
    }
    # A mistake in the goal is refused before a large file is read.
    Request.of(**goal)
    model = run.evaluate(file, with_ids=False)
    run.progress.step("Tuning")
    result = model.tune(**goal)
    rule = as_json(result.rule.to_dict()).encode()
    also = {} if save_rule is None else {as_path(save_rule): rule}
    run.show(result, also=also, is_met=result.reached)


@command
def apply(
    run: Run,
    file: Annotated[str, Option(MODEL_FILE, "The model's scores; - is standard input.")],
    rule: Annotated[
        str | None, Option(INPUT_FILE, "The rule that tune saved.", essential=True)
    ] = None,
    output: Annotated[str | None, ROWS_OUTPUT] = None,
) -> None:
    """What does a tuned rule answer for new rows?

    Needs no actual labels. Writes the rows as they are, with the column prediction. Where the rule
    abstains, that is empty and the column abstained is true. A rule that calibrates also adds the
    probabilities. It reads the columns that it was tuned on, unless others are named. The other
    commands read the output with no option.

    Examples:
      classwise apply new.csv --rule rule.json
      classwise apply new.csv --rule rule.json --scores risk --output out.csv
    """
    from classwise._api.applying import Application

    if rule is None:
        raise InputError("Name the rule that tune saved, such as --rule rule.json.")
    applied = Application(as_rule(rule), file, run.one_models_options())
    run.progress.step("Applying the rule")
    run.write_rows(applied.frames(as_text=is_csv(output)), output)
    run.aside = applied.account()


@command
def sample(
    run: Run,
    file: Annotated[str, Option(MODEL_FILE, "Unlabelled predictions; - is standard input.")],
    size: Annotated[
        int | None, Option(WHOLE_NUMBER, "How many rows to label.", essential=True)
    ] = None,
    strata: Annotated[
        str | None,
        Option(COLUMN, "Draw within this column, not the predicted class.", essential=True),
    ] = None,
    seed: Annotated[int, Option(WHOLE_NUMBER, "The seed of the random draw.")] = 0,
    id: Annotated[
        str | None, Option(COLUMN, "The ids that join labels to rows.", "Columns")
    ] = None,
    output: Annotated[str | None, ROWS_OUTPUT] = None,
) -> None:
    """Which rows should I label, to learn the most from few?

    Draws rows at random within each predicted class, more than their share of the rare ones, and
    prints the command that turns their labels into figures for all the rows.

    Examples:
      classwise sample live.csv --size 400 --output todo.csv
      classwise sample live.csv --size 200 --strata judge --output todo.csv
    """
    from classwise._api.sample import draw

    if size is None:
        raise InputError("Say how many rows to label, such as --size 400.")
    options = run.one_models_options()
    run.progress.step("Drawing rows")
    chosen = draw(file, size, options, flat=is_csv(output))
    run.progress.step("Writing")
    run.write_rows([chosen.rows], output, for_people=True)

    saved = output or "sample.csv"
    # The options for reading a file would apply to the labelled rows too.
    can_join = chosen.can_join and file != "-" and not run.values.keys() & READING_OPTIONS
    words = ["classwise", "report", *([file, "--truth-file"] if can_join else ()), saved]
    if sum(name_key(name) in TRUTH[0] for name in chosen.rows.columns) > 1:
        words += "--truth", "label"
    for flag, values in (("--pred", [options.pred]), ("--scores", options.scores), ("--id", [id])):
        words += (word for x in values if x for word in (flag, chosen.moved.get(x, x)))
    for name, value in options.where.items() if can_join else ():
        words += "--where", f"{name}={value}"
    line = shell_line([*words, "--strata", chosen.strata])
    line += "" if can_join else f" {to_paste('stratum_sizes', chosen.sizes)}"
    step = "Fill in the label column" if output else f"Save them as {saved}, fill in label"
    caution = "Rare strata get more than their share, so keep the column stratum_size."
    if options.where:
        labels = visible(shell_line(["--truth-file", saved]))
        caution += f"\nFor a period of a log, give the labels to monitor with {labels}."
    said = f"{_account(chosen)}\n{caution}\n{step}, then run:\n  {visible(line)}\n"
    run.printed, run.aside = (said, "") if output else ("", said)


def _account(chosen: "Draw") -> str:
    shares = [
        f"{chosen.drawn[name]:,} of {size:,} {visible(shorten(name, 24))}"
        for name, size in sorted(chosen.sizes.items(), key=lambda each: -each[1])
    ]
    rest = f" --where left out {counted(chosen.left_out, 'row')}." if chosen.left_out else ""
    return f"Drew {counted(len(chosen.rows), 'row')}: {listed(shares, 4)}.{rest}"


# These are split at commas only once the classes are known, since a class's name may hold one.
_CLASSES = Value("LABEL", "texts")


@command
def errors(
    run: Run,
    file: ModelFile,
    where_actual: Annotated[
        Sequence[str], Option(_CLASSES, "Only rows of this class.", essential=True)
    ] = (),
    where_predicted: Annotated[
        Sequence[str], Option(_CLASSES, "Only rows predicted as this class.", essential=True)
    ] = (),
    baseline: Annotated[
        str | None,
        Option(MODEL_FILE, "Only rows that this baseline got right.", essential=True),
    ] = None,
    baseline_rule: _BaselineRule = None,
    fixed: Annotated[
        bool, Option(SWITCH, "With --baseline, the rows that only the candidate gets right.")
    ] = False,
    sort: Annotated[
        ErrorOrder,
        Option(
            one_of(ErrorOrder, "ORDER"), "The order: margin puts the likeliest wrong labels first."
        ),
    ] = "confidence",
) -> None:
    """Which rows went wrong? The most confident come first.

    A page (--output rows.html) shows the rows with their own columns. Where FILE holds two
    models, --only A,B makes A the baseline.

    Examples:
      classwise errors predictions.csv
      classwise errors predictions.csv --where-actual cat --output relabel.csv
      classwise errors new.csv --baseline old.csv
    """
    from classwise._results.errors import ErrorList, Wanted

    def evaluated() -> tuple[Any, bool]:
        models = run.models_after(baseline, file)
        if len(models) > 2 or (len(models) == 2 and baseline is None and "only" not in run.values):
            only_model(models, other_way="or two with --only BASELINE,CANDIDATE")
        if len(models) == 1 and fixed:
            raise InputError("--fixed needs two models: add --baseline FILE.")
        return (
            (models[0].evaluation(), True)
            if len(models) == 1
            else (run.compare(models, decides=False), False)
        )

    where: Mapping[str, str] = {}
    try:
        result, is_single = evaluated()
    except InputError as error:
        if not (where := run.options.where):
            raise
        # A slice may be unreadable alone: it has one class, or the baseline lacks its column.
        run.options = replace(run.options, where={})
        try:
            result, is_single = evaluated()
        except InputError:
            raise error from None
    run.progress.step("Finding the rows")
    shown = result._result if is_single else result._only
    actual, predicted = (
        [
            label
            for each in given
            for label in (lists.items([each]) if shown.classes.find(each) is None else [each])
        ]
        for given in (where_actual, where_predicted)
    )
    asked = {"where_actual": actual, "where_predicted": predicted, "where": where}
    table = result.errors(**asked, sort=sort, **({} if is_single else {"fixed": fixed}))
    wanted = Wanted(actual, predicted, where or run.options.where, sort)
    run.show(Errors(ErrorList(table, shown, wanted, fixed)), has_intervals=False)


@command
def slices(
    run: Run,
    file: ModelFile,
    over: Annotated[
        Sequence[str],
        Option(COLUMNS, "The columns to search; else all that are not in use.", essential=True),
    ] = (),
    metric: Annotated[
        str,
        Option(
            Value("METRIC", "one"),
            "The figure to judge by, such as 'fpr[cat]'. The default is accuracy.",
            essential=True,
        ),
    ] = "accuracy",
) -> None:
    """For whom does the model fail?

    Searches the values of the other columns, and their pairs, for rows on which the model does
    worse than their mix of classes explains.

    Examples:
      classwise slices predictions.csv
      classwise slices predictions.csv --over region,device --metric 'recall[cat]'
    """
    # A mistake in it is refused before a large file is read.
    measure_in(metric)
    model = run.evaluate(file, with_ids=False)
    run.progress.step("Searching the slices")
    run.show(model.slices(over=over or None, metric=metric), errors_of=[file])


@command
def monitor(
    run: Run,
    file: Annotated[str, Option(MODEL_FILE, "The log, or a folder of its files.")],
    baseline: Annotated[
        str | None,
        Option(INPUT_FILE, "Labelled rows from when the model was good.", essential=True),
    ] = None,
    time: Annotated[str | None, Option(COLUMN, "When each row was made.", essential=True)] = None,
    every: Annotated[
        str | None,
        Option(
            Value("PERIOD", "one"),
            "Cut by day, week, month or a number of rows. Else each value of --time is a period.",
            essential=True,
        ),
    ] = None,
    tolerance: Annotated[
        float | None,
        Option(TOLERANCE, "The smallest fall that raises an alarm.", essential=True),
    ] = None,
) -> None:
    """Is it still good in production? The exit status is 1 for an alarm.

    Cuts a log into periods, and holds each against the baseline. Labelled rows give measured
    figures, and scores or a confidence give estimated ones. Labels that come late go in
    --truth-file. Only the latest period sets the exit status, and no state is kept between runs.

    Examples:
      classwise monitor live.csv --baseline test.csv --time at --every week
      classwise monitor logs/ --baseline test.csv --time day --output health.html
      classwise monitor live.csv --baseline test.csv --every 5000 --tolerance 0.02
    """
    from classwise._api.monitor import monitored

    if baseline is None:
        raise InputError("Name labelled rows from when the model was good: --baseline test.csv.")
    options = run.one_models_options()
    result = monitored(file, baseline, options, time=time, every=every, tolerance=tolerance)
    run.show(result, is_met=not result.alarmed)
