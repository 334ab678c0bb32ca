"""The `wsnsim` command."""

import signal

from wsnsim._core.shortcuts import take_shortcuts
from wsnsim.cli.commands import app


def main() -> None:
    """Run the command line."""
    if signal.getsignal(signal.SIGTERM) is signal.SIG_DFL:  # take it for Ctrl-C
        signal.signal(signal.SIGTERM, signal.default_int_handler)
    take_shortcuts()
    app(prog_name="wsnsim")
