"""The check on every request: it must have the token, and come from the app's own page."""

import secrets

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from wsnsim._core.format import byte_size
from wsnsim.app.address import LOOPBACK

UPLOAD_BYTES = 200_000_000
"""The most that one request may carry."""

# Vue compiles its templates in the page, so scripts cannot be held tighter than this.
_POLICY = (
    "default-src 'self' data: blob:; script-src 'self' 'unsafe-inline' 'unsafe-eval'; "
    "style-src 'self' 'unsafe-inline'; frame-src 'self'; object-src 'none'; base-uri 'none'; "
    "form-action 'self'; frame-ancestors 'none'"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_NO_TOKEN = "Open the whole address that `wsnsim app` printed, with its token."


class Guard:
    """ASGI middleware around the whole app, its websocket and static files included.

    The token is given once in the address, and from then on in a cookie.
    """

    def __init__(self, app: ASGIApp, port: int) -> None:
        self.app, self.token = app, secrets.token_urlsafe(32)
        self._tickets: list[str] = []
        self._hosts = {f"{name}:{port}".removesuffix(":80") for name in (LOOPBACK, "localhost")}
        self._cookie = f"wsnsim-{port}"  # browsers share cookies between ports

    def new_ticket(self) -> str:
        """Return a token that works once. Other users can see a browser's command line."""
        self._tickets.append(ticket := secrets.token_urlsafe(32))
        return ticket

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self.app(scope, receive, send)
        request = HTTPConnection(scope)
        refusal = self._refusal(request)
        if refusal and scope["type"] == "websocket":
            return await send({"type": "websocket.close"})  # the server answers with 403

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
                if not refusal and "token" in request.query_params:
                    cookie = f"{self._cookie}={self.token}; HttpOnly; Path=/; SameSite=Strict"
                    headers.append("Set-Cookie", cookie)
            await send(message)

        return await (refusal or self.app)(scope, receive, send_with_headers)

    def _refusal(self, request: HTTPConnection) -> PlainTextResponse | None:
        headers = request.headers
        if (host := headers.get("host")) not in self._hosts:
            return PlainTextResponse(f"This app answers only as {min(self._hosts)}.", 403)
        if headers.get("origin", f"http://{host}") != f"http://{host}":
            return PlainTextResponse("This app answers only its own page.", 403)
        if not self._has_token(request):
            return PlainTextResponse(_NO_TOKEN, 401)
        if "transfer-encoding" in headers:
            return PlainTextResponse("An upload must state its size.", 411)
        if int(headers.get("content-length", 0)) > UPLOAD_BYTES:
            return PlainTextResponse(f"An upload may be {byte_size(UPLOAD_BYTES)} at most.", 413)
        return None

    def _has_token(self, request: HTTPConnection) -> bool:
        given = request.query_params.get("token", "")
        for ticket in self._tickets:
            if _same(given, ticket):
                self._tickets.remove(ticket)
                return True
        # SameSite takes a page on another port of this computer for the same site.
        is_foreign = request.headers.get("sec-fetch-site") in ("same-site", "cross-site")
        cookie = "" if is_foreign else request.cookies.get(self._cookie, "")
        return _same(given, self.token) or _same(cookie, self.token)


def _same(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), secret.encode())
