"""From the declarations of options to a command's flags, and from what was typed to values."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar, get_args, get_origin

import typer

from classwise._cli import lists
from classwise._common.errors import InputError
from classwise._common.shell import expanded_files
from classwise._common.words import listed, quoted
from classwise._inputs.options import Option

_Typed = TypeVar("_Typed")


@dataclass(frozen=True)
class Flag:
    """An option, or a positional argument, of one command."""

    name: str
    option: Option
    default: Any
    is_positional: bool = False

    @property
    def spelling(self) -> str:
        return "--" + self.name.rstrip("_").replace("_", "-")

    def parameter(self) -> inspect.Parameter:
        """Return the parameter for Typer. Its default is None, so that the declared one applies."""
        value = self.option.value
        if self.is_positional:
            kind: Any = list[str] if value.form == "texts" else str
            argument = Annotated[kind, typer.Argument(metavar=value.metavar)]
            default = inspect.Parameter.empty if self.default is inspect.Parameter.empty else None
            return inspect.Parameter(
                self.name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=argument
            )
        # Typer keeps only the last value of an option, unless it is declared as a list.
        kind = value.type if value.form == "switch" else list[value.type]  # type: ignore[name-defined]
        info = typer.Option(self.spelling, help=self.option.help)
        return inspect.Parameter(
            self.name,
            inspect.Parameter.KEYWORD_ONLY,
            default=None,
            annotation=Annotated[kind | None, info],
        )

    def parsed(self, typed: Any) -> Any:
        value = self.option.value
        if self.is_positional and value.form == "texts":
            typed = expanded_files(typed)
        match None if self.is_positional else value.form:
            case "one":
                return only_value(self.spelling, typed)
            case "list":
                return lists.items(typed)
            case "figures":
                return lists.figures(typed)
            case "conditions":
                return lists.conditions(self.name, typed)
            case "pairs":
                return lists.pairs(self.name, typed, value.in_words or value.metavar)
        return typed

    def list_files(self, typed: Any) -> list[str]:
        """Return the files behind `@file` arguments."""
        value = self.option.value
        is_list = value.form not in ("switch", "one", "each") and not value.file
        return [each[1:] for each in typed if each.startswith("@")] if is_list else []


def declared_in(holder: Callable[..., Any]) -> list[Flag]:
    """Return the options declared among a function's parameters or a dataclass's fields."""

    def flag(parameter: inspect.Parameter) -> Flag:
        option: Option = get_args(parameter.annotation)[1]
        # As in a usage line, brackets mark an argument that may be left out.
        is_positional = parameter.default is parameter.empty or option.value.metavar.startswith("[")
        return Flag(parameter.name, option, parameter.default, is_positional)

    return [
        flag(each)
        for each in inspect.signature(holder).parameters.values()
        if get_origin(each.annotation) is Annotated
    ]


def among(flags: Iterable[Flag], values: Mapping[str, Any]) -> dict[str, Any]:
    """Check and return the values of the flags that were given."""
    return {
        each.name: each.option.value.check(each.name, values[each.name])
        for each in flags
        if each.name in values
    }


def only_value(flag: str, values: list[_Typed]) -> _Typed | None:
    """Return the value of an option that may be repeated, but only with the same value."""
    distinct = list(dict.fromkeys(values))
    if len(distinct) > 1:
        raise InputError(
            f"{flag} takes one value here, and was given {listed([*map(quoted, distinct)])}. "
            "Keep one of them."
        )
    return distinct[0] if distinct else None
