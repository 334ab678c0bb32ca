"""Putting the page, the files and the guard together, and serving them."""

import gc
import socket
import threading
import webbrowser
from contextlib import suppress
from pathlib import Path

import uvicorn
from fastapi import FastAPI
from nicegui import app, ui
from starlette.formparsers import MultiPartParser

from wsnsim._core.confinement import confined
from wsnsim.app.address import LOOPBACK
from wsnsim.app.files import file_routes
from wsnsim.app.guard import UPLOAD_BYTES, Guard
from wsnsim.app.jobs import Jobs
from wsnsim.app.project import Project
from wsnsim.app.shell import build_page

_DISK_PERIOD = 1.0
"""Seconds between looks for changes on disk."""
_PATIENCE = 10.0
"""Seconds that a job gets to save its work when the app stops."""
_RECONNECT = 60.0
"""Seconds for which a page may be out of touch, as on a busy computer, without being reloaded."""


def run_server(path: Path, listener: socket.socket, *, browser: bool) -> None:
    """Serve the project of the scenario file `path` until Ctrl-C."""
    project, port = Project(path), listener.getsockname()[1]
    jobs = Jobs(project.confinement)
    guard = Guard(_assemble(project, jobs), port)
    address = f"http://{LOOPBACK}:{port}/?token="

    def announce() -> None:
        print(f"Open the app at {address}{guard.token}", flush=True)
        print(f"It works in {project.folder}. Press Ctrl-C to stop it.", flush=True)
        if browser:
            ticket = address + guard.new_ticket()
            threading.Thread(target=webbrowser.open, args=[ticket], daemon=True).start()

    app.on_startup(announce)
    config = uvicorn.Config(
        guard, log_level="warning", proxy_headers=False, ws="wsproto", timeout_graceful_shutdown=2
    )
    with confined(project.confinement), suppress(KeyboardInterrupt):
        try:
            jobs.prepare("wsnsim.api.watching", "wsnsim.api.studying", "wsnsim.api.starting")
            project.reload()
            gc.freeze()  # or each full collection would stall a gesture, to search the libraries
            uvicorn.Server(config).run([listener])
        finally:
            jobs.close(_PATIENCE)


def _assemble(project: Project, jobs: Jobs) -> FastAPI:
    MultiPartParser.spool_max_size = UPLOAD_BYTES  # or a large upload would lie outside the folder
    site = FastAPI(openapi_url=None)
    site.include_router(file_routes(project))

    @ui.page("/", response_timeout=_RECONNECT)
    def page(tab: str = "") -> None:
        build_page(project, jobs, tab)

    app.timer(_DISK_PERIOD, project.check_disk)
    ui.run_with(
        site,
        title=f"{project.folder.name} · wsnsim",
        favicon="🌡️",
        dark=None,
        language="en-GB",
        reconnect_timeout=_RECONNECT,
        gzip_middleware_factory=None,
        show_welcome_message=False,
    )
    return site
