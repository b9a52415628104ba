"""The application, and how a function becomes one of its commands."""

import inspect
from collections.abc import Callable, Sequence
from itertools import chain
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from classwise._cli.flags import among, declared_in
from classwise._cli.help import long_help, short_help
from classwise._cli.run import SHARED_FLAGS, Run, UnmetError
from classwise._cli.streams import print_aside, print_result
from classwise._version import __version__

COMMANDS: dict[str, Callable[..., None]] = {}


def _printing(flag: str, text: Callable[[], str], help: str) -> Any:
    """Make a flag that prints something and exits, whatever else was typed."""

    def callback(is_asked: bool) -> None:
        if is_asked:
            print_result(text() + "\n")
            raise typer.Exit

    return typer.Option(flag, callback=callback, is_eager=True, help=help)


_VERSION = _printing("--version", lambda: f"classwise {__version__}", "Show the version and exit.")


def _about(version: Annotated[bool, _VERSION] = False) -> None:
    """Evaluate a multi-class classifier from its predictions, with intervals that hold.

    Start with: classwise report predictions.csv

    Exit status: 0 done, 1 a failed check, a target out of reach or an alarm, 2 bad input or usage.
    """


def command(function: Callable[..., None]) -> None:
    """Make a command of a function that takes a `Run`, and declares its arguments and own options.

    Its docstring is its help: the question that it answers, any details, and last the examples.
    """
    COMMANDS[function.__name__] = function


def application(words: Sequence[str] = ()) -> typer.Typer:
    """Build only as much as the typed words need, since Typer takes 1 ms for each flag."""
    # Without markup, so that help and usage errors show `recall[cat]` as it is.
    app = typer.Typer(
        no_args_is_help=True,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_about)
    for function in [COMMANDS[words[0]]] if words and words[0] in COMMANDS else COMMANDS.values():
        _add(app, function, words)
    return app


def _add(app: typer.Typer, function: Callable[..., None], words: Sequence[str]) -> None:
    name, about = function.__name__, inspect.getdoc(function) or "\n\n"
    own = declared_in(function)
    flags = [*own, *(each for each in SHARED_FLAGS if name in each.option.commands)]
    spelt = {word.partition("=")[0] for word in words if word.startswith("-")}
    # An unknown flag needs all the others, so that the message can suggest one.
    are_known = words and spelt <= {each.spelling for each in flags}
    parsed = [
        each for each in flags if not are_known or each.is_positional or each.spelling in spelt
    ]

    def invoke(**typed: Any) -> None:
        given = [each for each in parsed if typed[each.name] not in (None, [])]
        run = Run(given, {each.name: typed.get(each.name) for each in flags})
        with run.progress.shown():
            function(run, **among(own, run.values))
        # The result is printed once the line of progress is gone.
        print_aside(run.aside)
        for text in chain([run.printed], run.streamed):
            print_result(text)
        if not run.is_met:
            raise UnmetError

    class Helped(TyperCommand):
        def get_help(self, ctx: Any) -> str:
            return long_help(name, about, flags)

    short = _printing("-h", lambda: short_help(name, about, flags), "Show the main options.")
    parameters = [each.parameter() for each in parsed]
    parameters.append(
        inspect.Parameter(
            "h", inspect.Parameter.KEYWORD_ONLY, default=False, annotation=Annotated[bool, short]
        )
    )
    vars(invoke)["__signature__"] = inspect.Signature(parameters)
    invoke.__annotations__ = {each.name: each.annotation for each in parameters}
    settings = {"help_option_names": ["--help"]}
    app.command(name, cls=Helped, help=about, context_settings=settings)(invoke)
