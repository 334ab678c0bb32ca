"""Where the app listens."""

import os
import socket

from wsnsim._core.errors import InputError

LOOPBACK = "127.0.0.1"


def listen(port: int) -> socket.socket:
    """Return a socket that only this computer can reach. Port 0 takes any free one."""
    if not 0 <= port <= 65535:
        raise InputError(f"`port` = {port} is not a port; give a number from 0 to 65535")
    try:
        return socket.create_server((LOOPBACK, port))
    except OSError as error:
        raise InputError(
            f"`port` = {port} cannot be used ({os.strerror(error.errno or 0)}); give another, "
            "or leave it out to take a free one"
        ) from None
