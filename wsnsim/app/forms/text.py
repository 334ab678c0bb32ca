"""Values as one types them in a form, with no quotes or brackets, and back."""

import csv
import io
import json
import math
import re
from contextlib import suppress
from typing import Any

from wsnsim._core.time_text import spell_time
from wsnsim.api.keys import Key, Shape


def text_of(value: Any, shape: Shape) -> str:
    """Return a value as it is typed. A list has commas, and a list of lists has lines."""
    if value is None:
        return ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, dict):
        keys = {key.name: key for key in shape.keys}
        return ", ".join(
            f"{name} {summary_of(it, keys[name].shapes if name in keys else shape.items)}"
            for name, it in value.items()
        ).removeprefix("kind ")
    if isinstance(value, list) and shape.type == "file":  # an outline's corners
        return json.dumps(value, default=str)
    if isinstance(value, list):
        texts = [summary_of(member, shape.items) for member in value]
        if any(isinstance(member, list | dict) for member in value):
            return "\n".join(texts)
        return ", ".join(_quoted(text) if "," in text else text for text in texts)
    if isinstance(value, int | float):
        if shape.type != "time" or not math.isfinite(value):
            return str(value).removesuffix(".0")
        spelled = spell_time(value)
        return spelled if isinstance(spelled, str) else f"{str(value).removesuffix('.0')} s"
    return " ".join(str(value).split()) if "\n" in str(value) else str(value)


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def summary_of(value: Any, shapes: tuple[Shape, ...]) -> str:
    """Return a value as text, whichever of the `shapes` it has."""
    shape, value = fit(value, shapes or (Shape("text"),))
    return text_of(value, shape)


def value_of(text: str, shape: Shape) -> Any:
    """Return the value that was typed, or None for a blank. Validation is left to the scenario."""
    if not (text := text.strip()):
        return None
    if shape.type == "list":
        if (item := shape.items[0]).type == "list":
            return [value_of(line, item) for line in text.splitlines() if line.strip()]
        with suppress(csv.Error):
            cells = next(csv.reader(io.StringIO(text), skipinitialspace=True))
            return [value_of(cell, item) for cell in cells if cell.strip()]
    if shape.type == "file" and text.startswith("[["):
        with suppress(ValueError, RecursionError):
            return json.loads(text)
    if shape.type == "id":
        return int(text) if re.fullmatch(r"0|-?[1-9][0-9]{0,17}", text) else text
    if shape.type in ("number", "integer", "time"):
        digits = text.removesuffix(" s" if shape.type == "time" else "")
        number = number_of(digits, int if shape.type == "integer" else float)
        if number is not None and "," not in text:  # in a form, commas make a list
            return number
    return text


def number_of(text: str, kind: type[float] = float) -> float | None:
    """Return a typed number, or None. A comma is a decimal mark, unless it could mark thousands."""
    if re.fullmatch(r"\D*[1-9]\d{0,2},\d{3}\s*", text):
        return None
    try:
        return kind(text.replace("−", "-").replace(",", "."))
    except ValueError:
        return None


def fit(value: Any, shapes: tuple[Shape, ...], example: Any = None) -> tuple[Shape, Any]:
    """Return the shape that a written value has, and the value in full if it was shortened."""
    if isinstance(value, dict) and value.get("kind") == "constant":
        value = value.get("value")
    for shape in shapes:
        if _has_shape(value, shape):
            return shape, value
    shape = next((it for it in shapes if it.type not in ("choice", "boolean")), shapes[0])
    tables = [it for it in shapes if it.type == "table"]
    if value is None:
        return shape, None
    if shape.type == "list":  # a list of one
        return shape, [value]
    if shape.type == "mapping":  # the value of the usual name
        return shape, {next(iter(example or "?")): value}
    if tables and (isinstance(value, list) or shape.type == "table"):  # a table's first keys
        members = value if isinstance(value, list) else [value]
        return tables[0], dict(zip((key.name for key in tables[0].keys), members, strict=False))
    return shape, value


def _has_shape(value: Any, shape: Shape) -> bool:
    if isinstance(value, bool):
        return shape.type == "boolean"
    if isinstance(value, list):
        return shape.type == "list"
    if isinstance(value, dict):
        kind = kind_of(shape)
        has_keys = value.keys() <= {key.name for key in shape.keys}
        return shape.type == "mapping" or (
            bool(shape.keys) and has_keys and value.get("kind", kind) == kind
        )
    if isinstance(value, str):
        return value in shape.choices or shape.type in ("time", "text", "id", "file")
    return value is not None and shape.type in ("number", "integer", "time", "id")


def kind_of(shape: Shape) -> str | None:
    """Return the `kind` that a table of this shape has, as a delay does."""
    return next((key.default for key in shape.keys if key.name == "kind"), None)


def default_text(key: Key) -> str:
    """Return what holds without a key, in a few words."""
    if key.unset or key.required:
        return key.unset
    text = summary_of(key.default, key.shapes)
    if not text:
        return "no" if key.shapes[0].type == "boolean" else "none"
    return f"{text} {key.unit}".strip()
