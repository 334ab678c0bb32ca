"""How notes, warnings and errors reach the terminal, and which exit status each error gets."""

import re
import sys
import traceback
from collections.abc import Mapping
from typing import Any, NoReturn, TextIO

import typer
from typer.core import TyperCommand

from wsnsim._core.errors import PROTOCOL_NOTE, EarlyStop, InputError, WsnsimError
from wsnsim._core.format import once_each
from wsnsim._core.limits import require_memory_to_start
from wsnsim.api.arguments import ProgressBar
from wsnsim.cli.options import spelling

FAILED, BAD_INPUT, INTERRUPTED = 1, 2, 130


class Terminal(ProgressBar):
    """A command's monitor. It prints the library's messages with `flags` for parameter names.

    The answer is to be the first line of the output, so notes and warnings are held until the
    command ends. A command that may run for long lets its warnings out at once, on stderr.
    """

    is_command = True

    def __init__(self, flags: Mapping[str, str]) -> None:
        super().__init__()
        self._flags = flags
        self.notes: list[str] = []
        self.warnings: list[str] = []
        self.holds_warnings = True

    def reword(self, message: object) -> str:
        """Turn "pass `force`" into "pass --force", and "`sensors` = 3" into "--sensors 3"."""

        def flag(match: re.Match[str]) -> str:
            name, equals = match.groups()
            return self._flags[name] + " " * bool(equals) if name in self._flags else match[0]

        def assignments(match: re.Match[str]) -> str:
            pairs = re.findall(r'"([\w.]+)": ([^,]+)', match[1])
            return " ".join(f"--set {key}={value}" for key, value in pairs)

        text = re.sub(r"`overrides` = \{(.*?)\}", assignments, str(message))
        return re.sub(r"`(\w+)`( = )?", flag, text)

    def answer(self, *lines: object) -> None:
        """Print what the command was asked for."""
        for line in lines:
            self._print(line, sys.stdout)

    def note(self, message: object) -> None:
        self.notes.append(str(message))

    def warn(self, message: str) -> None:
        if isinstance(message, EarlyStop):  # of which the command makes an error
            return
        if self.holds_warnings:
            self.warnings.append(message)
        else:
            self._print(f"warning: {message}", sys.stderr)

    def foretell(self, message: str) -> None:
        self._print(message, sys.stderr)

    def release(self, *last: str) -> None:
        """Print the warnings and notes that were held, and then the `last` lines."""
        warnings, notes = once_each(self.warnings), once_each(self.notes)
        self.warnings, self.notes, self.holds_warnings = [], [], False
        self.issue(warnings=warnings)
        self.answer(*notes, *last)

    def _print(self, message: object, stream: TextIO) -> None:
        self.hide()
        print(self.reword(message), file=stream, flush=True)

    def fail(self, message: str, status: int) -> NoReturn:
        """Print an error and exit."""
        self.release()
        print(f"error: {self.reword(message)}", file=sys.stderr)
        raise typer.Exit(status)


class Command(TyperCommand):
    """A command with a `Terminal` as `ctx.obj`. All errors but wsnsim's own bugs are one line."""

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        """Show all that must be given, and no Python types."""
        needed = (it for it in self.params if it.required or it.param_type_name == "argument")
        return [*map(spelling, needed), "[OPTIONS]"]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        params: list[Any] = self.get_params(ctx)
        arguments = [(it.metavar, it.help) for it in params if it.param_type_name == "argument"]
        options = [it.get_help_record(ctx) for it in params if it.param_type_name == "option"]
        for title, rows in ("Arguments", arguments), ("Options", options):
            if rows:
                with formatter.section(title):
                    formatter.write_dl(rows)

    def invoke(self, ctx: Any) -> None:
        options = (each for each in self.params if each.param_type_name == "option")
        ctx.obj = terminal = Terminal({str(each.name): each.opts[0] for each in options})
        try:
            require_memory_to_start()
            super().invoke(ctx)
            terminal.release()
        except KeyboardInterrupt as interrupt:
            notes = getattr(interrupt, "__notes__", ())
            terminal.fail("; ".join(["interrupted", *notes]), INTERRUPTED)
        except BrokenPipeError:
            raise  # Typer ends quietly, as a command piped into `head` should
        except MemoryError:
            terminal.fail("out of memory; use fewer nodes, cells or records", FAILED)
        except Exception as error:
            if origin := _protocol_origin(error):
                terminal.fail(f"{type(error).__name__}: {error} ({origin})", FAILED)
            if isinstance(error, WsnsimError | OSError):
                status = BAD_INPUT if isinstance(error, InputError) else FAILED
                notes = getattr(error, "__notes__", ())
                terminal.fail("; ".join([_name_option(error, ctx), *notes]), status)
            raise


def _name_option(error: Exception, ctx: Any) -> str:
    """Return the message. If its key is an option that was given, name that as a parameter."""
    key = getattr(error, "key", None) or ""
    name, dot, part = key.partition(".")
    source = ctx.get_parameter_source(name)
    if source is None or source.name != "COMMANDLINE" or ("scenario" in ctx.params and dot):
        return str(error)
    _, found, rest = str(error).partition(key)
    return f"`{name}`{' ' * bool(dot)}{part}{rest}" if found else str(error)


def _protocol_origin(error: Exception) -> str | None:
    """Return the node, time and line at which a protocol raised `error`, if one did."""
    notes = getattr(error, "__notes__", ())
    note = next((note for note in notes if note.startswith(PROTOCOL_NOTE)), None)
    for frame, line in traceback.walk_tb(error.__traceback__):
        package = frame.f_globals.get("__name__", "").partition(".")[0]
        if note and package not in {"wsnsim", "simpy", "typer", "click"}:
            return f"{note}, in {frame.f_code.co_filename}, line {line}"
    return note
