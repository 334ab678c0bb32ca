"""Declaring options, reading their values, and passing them on to a command's function."""

import re
import tomllib
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import typer

from wsnsim._core.errors import InputError
from wsnsim._core.format import as_typed

_Result = TypeVar("_Result")


def option(metavar: str, text: str, *flag: str) -> Any:
    """Declare an option with a value. By default its `flag` follows from the parameter's name."""
    return typer.Option(*flag, metavar=metavar, help=text)


def switch(flag: str, text: str) -> Any:
    """Declare an option without a value."""
    return typer.Option(flag, help=text)


def spelling(parameter: Any) -> str:
    """Return an argument or an option as a usage line has it, such as `--out DIR`."""
    if parameter.param_type_name == "argument":
        return str(parameter.metavar)
    return " ".join([parameter.opts[0]] + [parameter.metavar] * (not parameter.is_flag))


def call(function: Callable[..., _Result], ctx: typer.Context) -> _Result:
    """Call a command's function under its `Terminal`. Their parameters have the same names."""
    parsers: dict[str, Callable[[Any], Any]] = {"overrides": overrides_from, "vary": values_from}
    parsers |= dict.fromkeys(["columns", "node_columns", "at_columns"], columns_from)
    parsers |= {"heights": heights_from, "alarm": limits_from}
    given = dict(ctx.params)
    for name in given.keys() & parsers:
        given[name] = parsers[name](given[name])
    if "no_plots" in given:
        given["plots"] = not given.pop("no_plots")
    return function(**given, progress=ctx.obj)


def overrides_from(assignments: list[str] | None) -> dict[str, Any]:
    """Read KEY=VALUE pairs. A value is TOML, or else plain text. An empty one removes the key."""
    pairs = (_split("--set", each, "KEY=VALUE", "0.2") for each in assignments or [])
    return {key: _value(text) for key, text in pairs}


def values_from(assignments: list[str] | None) -> dict[str, list[Any]]:
    """Read KEY=A,B pairs, with values as for --set. Commas in brackets or quotes do not split."""
    varied: dict[str, list[Any]] = {}
    for assignment in assignments or []:
        key, text = _split("--vary", assignment, "KEY=A,B", "0,0.2")
        texts, depth = [""], 0
        for token in re.findall(r""""[^"]*"|'[^']*'|.""", text, re.DOTALL):
            depth += (token in "[{(") - (token in ")}]")
            if token == "," and not depth:
                texts.append("")
            else:
                texts[-1] += token
        if not all(each.strip() for each in texts):
            raise InputError(f'--vary {assignment} has an empty value; write "" for the default')
        varied.setdefault(key, []).extend(_value(each.strip()) for each in texts)
    return varied


def _split(flag: str, assignment: str, form: str, example: str) -> tuple[str, str]:
    key, equals, text = (part.strip() for part in assignment.partition("="))
    if not equals or not all(key.split(".")):
        raise InputError(f"{flag} {assignment}: write it as {form}, such as radio.loss={example}")
    return key, text


def _value(text: str) -> Any:
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except (ValueError, RecursionError):
        return text or None


def heights_from(text: str | None) -> list[Any] | None:
    """Read numbers with commas between them."""
    try:
        return None if text is None else [float(part) for part in text.split(",")]
    except ValueError:
        raise InputError(
            f"--heights {text}: give metres with commas between, as in 0.5,3"
        ) from None


def limits_from(text: str | None) -> list[float | None] | None:
    """Read LOW,HIGH, of which one may be empty."""
    if text is None:
        return None
    with suppress(ValueError):
        low, high = (
            float(part) if part.strip() else None for part in text.replace("−", "-").split(",")
        )
        if (low, high) != (None, None):
            return [low, high]
    raise InputError(
        f"--alarm {text}: give LOW,HIGH, as in 15,25 or -25,-15; leave a side open as in ,8 or 2,"
    )


def columns_from(text: str | None) -> dict[str, Any] | None:
    """Read ROLE=COLUMN pairs. Digits are a column's number, and + joins the parts of a time."""
    if text is None:
        return None
    given: dict[str, str] = {}
    role = ""
    for part in text.split(","):
        name, equals, column = part.partition("=")
        if equals and name.strip().lower() not in given:
            role = name.strip().lower()
            given[role] = column
        elif role and not equals:
            given[role] += "," + part  # a heading may hold a comma
        else:
            raise InputError(
                f"{as_typed(text)} does not name columns; give each role once, as in id=1,time=Date"
            )
    columns = {
        role: [_column(part) for part in (names.split("+") if role == "time" else [names])]
        for role, names in given.items()
    }
    return {role: parts[0] if len(parts) == 1 else parts for role, parts in columns.items()}


def _column(text: str) -> int | str:
    text = text.strip()
    return int(text) if text.isdecimal() and len(text) < 10 else text
