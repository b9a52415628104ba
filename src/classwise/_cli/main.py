"""The command's entry point, and how it ends."""

import gc
import io
import sys
import traceback
from contextlib import suppress
from typing import NoReturn

from classwise._cli import commands  # noqa: F401 (importing it registers the commands)
from classwise._cli.app import application
from classwise._cli.run import UnmetError
from classwise._cli.streams import print_aside, print_result
from classwise._common.errors import InputError, on_the_command_line
from classwise._common.words import visible


def run(arguments: list[str] | None = None) -> None:
    app = application(sys.argv[1:] if arguments is None else arguments)
    try:
        with on_the_command_line():
            # On Windows, Typer would expand `p_*` and `$name` in every option's value.
            app(arguments, prog_name="classwise", windows_expand_args=False)
    except InputError as error:
        _refuse(str(error))
    except UnmetError:
        raise SystemExit(1) from None
    except SystemExit as ended:
        # Typer ends with 1 when it gives up, which would read as a failed check.
        if ended.code == 1:
            raise SystemExit(2) from None
        raise


def _refuse(message: str) -> NoReturn:
    with suppress(InputError):
        print_aside("error: " + "\n".join(map(visible, message.split("\n"))) + "\n")
    with suppress(InputError):
        print_result("")
    raise SystemExit(2) from None


def _unforeseen(error: BaseException) -> str:
    if sys.flags.dev_mode:
        return "".join(traceback.format_exception(error))
    said = f"classwise could not finish: {traceback.format_exception_only(error)[0].strip()}"
    if isinstance(error, OSError | MemoryError):
        return said
    return f"{said}\nThis is a fault in classwise. PYTHONDEVMODE=1 gives the details to report."


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    # Imported objects are never garbage, so the collector can skip them, now and at exit.
    gc.freeze()
    gc.set_threshold(100_000)
    try:
        run()
    except (SystemExit, KeyboardInterrupt):
        raise
    except BaseException as error:
        # Python would end with 1. A panic in Polars is not an Exception.
        _refuse(_unforeseen(error))
    finally:
        gc.freeze()
