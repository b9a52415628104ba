"""What to type next, on the command line or in Python, whichever the reader is using."""

import json
from collections.abc import Mapping

from classwise._common.errors import is_on_the_command_line
from classwise._common.shell import shell_line
from classwise._common.words import before_equals, visible
from classwise._render.blocks import Display


def errors_call(
    display: Display, *, where: Mapping[str, str] | None = None, where_actual: str | None = None
) -> str:
    """Return the call that lists the errors of an evaluation `r` or a comparison `d`."""
    if not display.errors_command and is_on_the_command_line():
        return ""
    if not display.errors_command:
        if where is None and (where_actual is None or len(where_actual) > 40):
            return "d.errors()"
        name, value = (
            ("r.errors(where", where) if where else ("d.errors(where_actual", where_actual)
        )
        return f"{name}={json.dumps(value, ensure_ascii=False)})"
    pairs = (f"{before_equals(name)}={value}" for name, value in (where or {}).items())
    words = [x for pair in pairs for x in ("--where", pair)]
    words += [] if where_actual is None else ["--where-actual", where_actual]
    return visible(shell_line([*display.errors_command, *words]))
