"""Match a matrix of costs to the classes of an evaluation."""

from dataclasses import replace

import numpy as np

from classwise._common.errors import InputError, option
from classwise._common.words import counted, listed, quoted
from classwise._inputs.costs import Costs
from classwise._tally.labels.classes import Classes


def with_costs(classes: Classes, costs: Costs, present: list[int], scored: list[int]) -> Classes:
    """`present` are the classes that have rows. The costs may also name classes that are absent."""
    needed = sorted({*present, *scored})
    if costs.actual:
        actual, answers = (
            [name if (code := classes.find(name)) is None else classes.names[code] for name in edge]
            for edge in (costs.actual, costs.answers)
        )
    else:
        # A bare grid follows the order of the classes, less any stray answers.
        choices = needed, sorted({*needed, *range(classes.declared)})
        codes = next((each for each in choices if len(each) == len(costs.values)), None)
        if codes is None:
            raise InputError(
                f"{costs.name} has {counted(len(costs.values), 'row')}, but there are "
                f"{counted(len(choices[1]), 'class', 'classes')}. Name its rows and columns, or "
                f"give its classes with {option('classes')}."
            )
        actual = answers = [classes.names[code] for code in codes]
    found = replace(classes, costs=Costs.of(actual, answers, costs.values, costs.name))
    rows, columns = found.cost_places
    for noun, wanted, places in (("row", needed, rows), ("column", scored or present, columns)):
        if lacking := [quoted(classes.names[x]) for x in np.compress(places[wanted] < 0, wanted)]:
            unknown = [quoted(name) for name in actual if name not in classes.codes]
            hint = f" There is no class {listed(unknown, last='or')} here." if unknown else ""
            raise InputError(
                f"{costs.name} has no {noun} for {listed(lacking)}.{hint} Costs need a row for "
                "each actual class and a column for each answer."
            )
    return found
