"""The route by which the page gets the files of the project."""

from pathlib import Path
from urllib.parse import quote

from fastapi import APIRouter
from starlette.responses import FileResponse, PlainTextResponse, Response

from wsnsim._core.errors import InputError
from wsnsim.app.folder import OUTPUTS, Folder

PICTURES = {".png": "png", ".jpg": "jpeg", ".jpeg": "jpeg", ".gif": "gif", ".webp": "webp"}
"""The kind of each suffix."""
# Anyone may have put a report in the folder. A sandbox gives it an origin of its own, from which
# it can reach neither the app nor the network.
_SANDBOX = (
    "sandbox allow-scripts allow-modals allow-downloads; default-src 'none'; img-src data: blob:; "
    "style-src 'unsafe-inline'; script-src 'unsafe-inline'; form-action 'none'; "
    "frame-ancestors 'self'"
)


def url_of(folder: Folder, path: Path | str) -> str:
    """Return the address of a file in the project."""
    return f"/files/{quote(folder.relative(folder.inside(path)))}"


def file_routes(folder: Folder) -> APIRouter:
    """Return the route that shows pictures and the outputs' pages. Other files are downloads."""
    router = APIRouter()

    @router.get("/files/{name:path}")
    def get_file(name: str) -> Response:
        try:
            path = folder.inside(name).resolve()
            is_file = path.is_file()
        except (InputError, OSError):
            is_file = False
        if not is_file:
            return PlainTextResponse("The project has no such file.", 404)
        headers = {"Content-Security-Policy": _SANDBOX, "Cache-Control": "no-cache"}
        first, *rest = path.relative_to(folder.folder).parts
        if path.suffix == ".html" and first in OUTPUTS and len(rest) == 2:
            return FileResponse(path, headers=headers, media_type="text/html")
        if picture := PICTURES.get(path.suffix.lower()):
            return FileResponse(path, headers=headers, media_type=f"image/{picture}")
        return FileResponse(path, 200, headers, "application/octet-stream", filename=path.name)

    return router
