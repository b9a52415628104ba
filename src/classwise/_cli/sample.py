"""The command that chooses rows to label."""

from typing import TYPE_CHECKING, Annotated

from classwise._cli.app import command
from classwise._cli.run import ROWS_OUTPUT, Run, is_csv
from classwise._common.errors import InputError, to_paste
from classwise._common.shell import shell_line
from classwise._common.words import counted, listed, shorten, visible
from classwise._inputs.columns.names import TRUTH, name_key
from classwise._inputs.options import COLUMN, MODEL_FILE, WHOLE_NUMBER, Option
from classwise._inputs.tables.readers import READING_OPTIONS

if TYPE_CHECKING:
    from classwise._api.sample import Draw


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
    said = f"{_account(chosen)}\n{caution}\n{step}, then run:\n  {visible(line)}\n"
    run.printed, run.aside = (said, "") if output else ("", said)


def _account(chosen: "Draw") -> str:
    shares = [
        f"{chosen.drawn[name]:,} of {size:,} {visible(shorten(name, 24))}"
        for name, size in sorted(chosen.sizes.items(), key=lambda each: -each[1])
    ]
    rest = f" --where left out {counted(chosen.left_out, 'row')}." if chosen.left_out else ""
    return f"Drew {counted(len(chosen.rows), 'row')}: {listed(shares, 4)}.{rest}"
