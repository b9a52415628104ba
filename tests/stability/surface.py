"""The public surface as lines of text. `python tests/stability/surface.py` prints them.

A release may add lines to surface.txt. Removing or changing one breaks programs that use it.
"""

import dataclasses
import inspect

import typer

import classwise as cw
import classwise.sklearn
from classwise._cli.main import application
from classwise._metrics.catalogue import all_metrics, forms


def arguments(name, function):
    yield name
    for place, each in enumerate(inspect.signature(function).parameters.values()):
        default = "" if each.default is each.empty else f"={each.default!r}"
        how = f"at {place}" if each.kind is each.POSITIONAL_OR_KEYWORD else each.kind.description
        if each.name != "self":
            yield f"{name}({each.name}{default}) {how}"


def members(name, kind):
    fields = (
        [each.name for each in dataclasses.fields(kind)] if dataclasses.is_dataclass(kind) else []
    )
    yield name
    for member in {*dir(kind), *fields} - set(dir(ValueError)):
        if not member.startswith("_"):
            value = getattr(kind, member, None)
            is_method = inspect.isfunction(value)
            yield from arguments(f"{name}.{member}", value) if is_method else [f"{name}.{member}"]


def python():
    for name in cw.__all__:
        value = getattr(cw, name)
        if inspect.isclass(value):
            yield from members(name, value)
        else:
            yield from arguments(name, value) if callable(value) else [name]
    yield from arguments("Tally", cw.Tally)
    result = cw.evaluate([0, 1] * 5, scores=[0.2, 0.7] * 5)
    for each in (result, cw.compare(result, result), result.tune(maximize="macro_f1")):
        yield from members(f"{type(each).__name__}.plot", type(each.plot))
    yield from (f"sklearn.{name}" for name in classwise.sklearn.__all__)
    yield from (f"metric {form.name}" for metric in all_metrics() for form in forms(metric))


def flags():
    for name, command in typer.main.get_command(application()).commands.items():
        for each in command.params:
            yield f"classwise {name} {each.opts[0]}"


def surface():
    return {*python(), *flags()}


if __name__ == "__main__":
    print("\n".join(sorted(surface())))
