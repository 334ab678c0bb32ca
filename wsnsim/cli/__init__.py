"""The `wsnsim` command."""

import gc
import signal

from wsnsim.cli.commands import app


def main() -> None:
    """Run the command line."""
    if signal.getsignal(signal.SIGTERM) is signal.SIG_DFL:  # take it for Ctrl-C
        signal.signal(signal.SIGTERM, signal.default_int_handler)
    gc.set_threshold(50_000)  # at the usual 700, collecting is a sixth of the time to import
    try:
        app(prog_name="wsnsim")
    finally:
        gc.freeze()  # we close what we open, and exit would take a second to look for garbage
