"""Fills a template, and folds its styles, scripts, data and pictures into the one file."""

import base64
import hashlib
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from wsnsim._core.version import VERSION

_HERE = Path(__file__).parent
_STYLES = ("base.css", "controls.css", "plots.css", "pages.css")


def render(
    template: str, title: str, *, scripts: Sequence[str] = (), data: Any = None, **context: Any
) -> str:
    """Return the page of a template that extends base.html. All of `context` is escaped.

    `scripts` name files in scripts/, joined in order into the only script that the page may run.
    `data` goes in as JSON, which they find in the element `#data`.
    """
    script = "\n".join(_source("scripts", f"{name}.js") for name in scripts)
    return fragment(
        template,
        title=title,
        version=VERSION,
        styles=Markup("\n".join(_source("styles", name) for name in _STYLES)),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        data=data,
        **context,
    )


def fragment(template: str, **context: Any) -> str:
    """Return a template filled in, with all of `context` escaped."""
    return _environment().get_template(template).render(**context)


def data_uri(png: bytes) -> str:
    """Return a picture as the `src` of an image."""
    return f"data:image/png;base64,{base64.b64encode(png).decode()}"


def _source(folder: str, name: str) -> str:
    return (_HERE / folder / name).read_text(encoding="utf-8")


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_HERE / "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    # A browser's JSON has no NaN, so one that slips through must fail here and not there.
    environment.policies["json.dumps_kwargs"] = {"allow_nan": False, "separators": (",", ":")}
    return environment
