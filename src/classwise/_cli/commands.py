"""The commands, each with its arguments and its own options."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Annotated, Any

import classwise
from classwise._cli.app import command
from classwise._cli.run import ModelFile, Run, only_model
from classwise._common.errors import InputError
from classwise._common.files import as_path
from classwise._common.words import quoted
from classwise._inputs.options import (
    INPUT_FILE,
    MODEL_FILE,
    OUTPUT_FILE,
    SWITCH,
    TOLERANCE,
    Option,
    Value,
)
from classwise._metrics.catalogue import figure
from classwise._render.formats import as_json

_TARGETS = Value("CLASS=SHARE", "pairs", in_words="a class and a share, such as cat=0.9")
_Unpaired = Annotated[
    bool, Option(SWITCH, "The models scored different rows, such as this week's and last week's.")
]
_Tolerance = Annotated[
    float | None, Option(TOLERANCE, "The smallest change that matters, in the metric's units.")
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
        str, Option(replace(MODEL_FILE, metavar="BASE"), "The predictions to beat.")
    ],
    candidates: Annotated[
        Sequence[str],
        Option(Value("[NEW...]", "texts", file="model"), "Predictions for the same rows."),
    ] = (),
    unpaired: _Unpaired = False,
    tolerance: _Tolerance = None,
) -> None:
    """Did the model get better, and for which classes?

    Give --pred once for all files, or once for each in their order, BASE first. One file can hold
    all the models, in a --model column or as several --pred columns. The first is the baseline.

    Examples:
      classwise compare old.csv new.csv
      classwise compare both.csv --pred old --pred new
      classwise compare old.csv new.csv --run seed --output changes.html
    """
    models = run.models(dict(enumerate([baseline, *candidates])))
    if len(models) < 2:
        raise InputError(
            f"There is only one model, {quoted(models[0].name)}. Give a second file as NEW, or "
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
        figure(metric)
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
            "The old model, for the default gate: pass only if no worse.",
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
    unpaired: _Unpaired = False,
    tolerance: _Tolerance = None,
) -> None:
    """May the model ship? The exit status is 1 when it fails or the rows cannot tell.

    Give --pred once for both files, or twice: first for FILE, then for the baseline. Where FILE
    holds both models, --only OLD,NEW makes the first the baseline.

    Examples:
      classwise check new.csv --require 'recall[cat]>=0.8'
      classwise check new.csv --baseline old.csv --format markdown
      classwise check new.csv --baseline old.csv --max-drop macro_f1=0.01
    """
    from classwise._results.conditions import allowed_drops, requirements

    is_stated = any([requirements([require]), allowed_drops(max_drop)])
    is_relative = bool(max_drop or gate or unpaired or tolerance is not None or not is_stated)
    models = run.models_after(baseline, file)
    if baseline is None and len(models) > 1 and not is_relative:
        only_model(models, other_way="or hold the others against the first with --gate")
    elif baseline is None and len(models) > 1 and not {"model", "only"} & run.values.keys():
        # With --baseline the order of --pred is the other way round, so a gate must not guess.
        raise InputError("Say which of the --pred columns is the baseline with --only OLD,NEW.")
    if len(models) > 1:
        change = run.compare(models, unpaired=unpaired, tolerance=tolerance)
        result = change.check(*require, max_drop=max_drop, gate=gate)
    elif max_drop:
        raise InputError("--max-drop needs a model to drop from: pass --baseline OLD.")
    elif gate or unpaired or tolerance is not None:
        flag = "--gate" if gate else "--unpaired" if unpaired else "--tolerance"
        raise InputError(f"{flag} needs a model to compare with: pass --baseline OLD.")
    elif not is_stated:
        raise InputError(
            "There is nothing to check. Pass --require 'macro_f1>=0.8', or --baseline OLD."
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
    costs: Annotated[
        str | None, Option(INPUT_FILE, "The cost of each answer, with actual classes in rows.")
    ] = None,
    answered_accuracy: Annotated[
        str | None, Option(Value("SHARE", "one"), "Abstain until the answers are this accurate.")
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
        "costs": costs,
        "specificity": specificity,
        "answered_accuracy": answered_accuracy,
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
