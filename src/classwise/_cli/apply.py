"""The command that runs a saved rule on new rows."""

from typing import Annotated

from classwise._cli.app import command
from classwise._cli.run import ROWS_OUTPUT, Run, is_csv
from classwise._common.errors import InputError
from classwise._inputs.options import INPUT_FILE, MODEL_FILE, Option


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

    Needs no actual labels. Writes the rows as they are, with the column prediction, which is empty
    where the rule abstains. A rule that calibrates also adds the probabilities. It reads the
    columns that it was tuned on, unless others are named.

    Examples:
      classwise apply new.csv --rule rule.json
      classwise apply new.csv --rule rule.json --scores risk --output out.csv
    """
    from classwise._api.applying import Application
    from classwise._api.rule import as_rule

    if rule is None:
        raise InputError("Name the rule that tune saved, such as --rule rule.json.")
    applied = Application(as_rule(rule), file, run.one_models_options())
    run.progress.step("Applying the rule")
    run.write_rows(applied.frames(as_text=is_csv(output)), output)
    run.aside = applied.account()
