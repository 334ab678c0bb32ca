"""The app: a page in the browser that edits a project's folder and calls `api/` on it."""

import os
from pathlib import Path

from wsnsim._core.format import user_path
from wsnsim.app.address import listen


def serve(folder: str | Path = ".", *, browser: bool = True, port: int = 0) -> None:
    """Serve the app to this computer alone until Ctrl-C, and print its address.

    Meanwhile wsnsim reads no file outside `folder`, anywhere in this process. Call it once, as the
    last step of a script.

    Parameters
    ----------
    folder : str or Path
        The project's folder, which is made if need be, or the scenario file in it.
    browser : bool
        Also open the address in the default browser.
    port : int
        The port to listen on. 0 takes any free one.

    Examples
    --------
    >>> wsnsim.serve("my-site")  # doctest: +SKIP
    Open the app at http://127.0.0.1:49152/?token=...
    """
    with listen(port) as listener:
        from wsnsim.app.folder import find_scenario, refuse_library_settings

        path = find_scenario(user_path(folder))
        refuse_library_settings(path.parent)
        # NiceGUI opens its storage as it is imported. The app keeps nothing there.
        os.environ["NICEGUI_STORAGE_PATH"] = os.devnull
        os.environ.pop("NICEGUI_REDIS_URL", None)
        # NiceGUI starts a Python process, which would import what it found in the current folder.
        os.environ["PYTHONSAFEPATH"] = "1"
        from threadpoolctl import threadpool_limits

        from wsnsim.app.server import run_server

        with threadpool_limits(1):  # idle threads would spin on the core that the browser needs
            run_server(path, listener, browser=browser)
