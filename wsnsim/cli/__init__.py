"""The `wsnsim` command. Each of its commands parses, calls the library and prints."""

import gc
import signal
from typing import Annotated

import typer

from wsnsim._core.version import VERSION
from wsnsim.cli import design, drawing, logs, running, scenarios, sweeps, theory
from wsnsim.cli.terminal import BAD_INPUT, Command

app = typer.Typer(
    help="Emulate wireless sensor networks that estimate a temperature field.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    running.run,
    scenarios.new,
    scenarios.scenarios,
    running.check,
    drawing.plot,
    drawing.animate,
    theory.predict,
    theory.fit,
    logs.calibrate,
    logs.map,
    design.design,
    sweeps.sweep,
    sweeps.reproduce,
):
    app.command(cls=Command)(command)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"wsnsim {VERSION}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


def main() -> None:
    """Run the command line."""
    if signal.getsignal(signal.SIGTERM) is signal.SIG_DFL:  # take it for Ctrl-C
        signal.signal(signal.SIGTERM, signal.default_int_handler)
    gc.set_threshold(50_000)  # at the usual 700, collecting is a sixth of the time to import
    try:
        app(prog_name="wsnsim")
    except SystemExit as stop:
        if stop.code == BAD_INPUT:  # no work was done, so exit need not look for what to close
            gc.freeze()
        raise
