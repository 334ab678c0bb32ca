"""The `wsnsim` command."""

import gc
import signal

from wsnsim.cli.commands import app
from wsnsim.cli.terminal import BAD_INPUT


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
