"""Who may talk to the app, and which files it hands out. Every request goes to our own app."""

import http.client
import re
import socket
import subprocess
import sys
from urllib.parse import urlsplit

import psutil
import pytest

from wsnsim.app.guard import UPLOAD_BYTES, Guard

pytestmark = pytest.mark.slow

SOCKET = "/_nicegui_ws/socket.io/?EIO=4&transport=websocket"
UPGRADE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "MDEyMzQ1Njc4OWFiY2RlZg==",
}


@pytest.fixture
def ask(app):
    def request(path, headers=None, method="GET"):
        connection = http.client.HTTPConnection(urlsplit(app.address).netloc, timeout=120)
        connection.request(method, path, headers=headers or {})
        response = connection.getresponse()
        response.body = b"" if response.status == 101 else response.read()
        connection.close()
        return response

    return request


@pytest.fixture
def cookie(app):
    address = urlsplit(app.address)
    return {"Cookie": f"wsnsim-{address.port}={address.query.removeprefix('token=')}"}


def test_it_listens_on_loopback_alone(app):
    sockets = psutil.Process(app.process.pid).net_connections()
    assert [each.laddr.ip for each in sockets if each.status == "LISTEN"] == ["127.0.0.1"]


def test_the_token_is_exchanged_for_a_cookie_that_scripts_cannot_read(app, ask, cookie):
    page = ask(f"/?{urlsplit(app.address).query}")
    assert page.status == 200
    assert page.headers["Set-Cookie"] == f"{cookie['Cookie']}; HttpOnly; Path=/; SameSite=Strict"
    assert "frame-ancestors 'none'" in page.headers["Content-Security-Policy"]
    assert ask("/", cookie).status == 200


@pytest.mark.parametrize(
    "path", ["/", "/?token=", "/?token=%C3%A9", "/files/scenario.toml", "/favicon.ico", SOCKET]
)
def test_no_route_answers_without_the_token(ask, cookie, path):
    for headers in {}, {"Cookie": cookie["Cookie"][:-1]}:
        answer = ask(path, headers)
        assert (answer.status, answer.headers["Set-Cookie"]) == (401, None)


def test_an_upload_and_the_pages_scripts_need_the_token_too(app, ask, cookie):
    app.write({})
    page = ask("/", cookie).body.decode()
    script = re.search(r'/_nicegui/[^"]+\.js', page)[0]
    upload = re.search(r"/_nicegui/client/[\w-]+/upload/\d+", page)[0]
    assert [ask(script, headers).status for headers in (cookie, {})] == [200, 401]
    assert ask(upload, {}, "POST").status == 401


def test_the_websocket_needs_the_token_and_the_apps_own_origin(ask, cookie):
    assert ask(SOCKET, UPGRADE | cookie).status == 101
    assert ask(SOCKET, UPGRADE).status == 403
    assert ask(SOCKET, UPGRADE | cookie | {"Origin": "http://127.0.0.1:1"}).status == 403


@pytest.mark.parametrize(
    ("header", "status"),
    [
        ({"Host": "site.invalid"}, 403),
        ({"Origin": "http://site.invalid"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 401),
        ({"Content-Length": str(UPLOAD_BYTES + 1)}, 413),  # answered with no byte of it sent
        ({"Transfer-Encoding": "chunked"}, 411),
    ],
)
def test_the_cookie_is_not_enough(ask, cookie, header, status):
    assert ask("/", cookie | header, "POST").status == status


def test_only_an_outputs_page_is_served_as_one_and_that_in_a_sandbox(app, ask, cookie):
    names = "inputs/a.html", "inputs/a.svg", "runs/1/inputs/a.html", "runs/1/report.html"
    app.write(dict.fromkeys(names, "<script>1</script>"))
    answers = [ask(f"/files/{name}", cookie) for name in names]
    kinds = [each.headers.get_content_type() for each in answers]
    assert kinds == ["application/octet-stream"] * 3 + ["text/html"]
    for policy in (each.headers["Content-Security-Policy"] for each in answers):
        assert policy.startswith("sandbox") and "allow-same-origin" not in policy


def test_no_file_outside_the_folder_is_served(app, ask, cookie):
    app.write({"own.txt": "own"})
    (secret := app.folder.parent / "secret.txt").write_text("secret")
    (app.folder / "link.txt").symlink_to(secret)
    assert ask("/files/own.txt", cookie).body == b"own"
    for name in "../secret.txt", "%2e%2e%2fsecret.txt", secret, "link.txt", "a%00", "", "a" * 999:
        assert ask(f"/files/{name}", cookie).status == 404


def test_the_browsers_ticket_works_once():
    from starlette.requests import HTTPConnection

    guard = Guard(None, 1)
    scope = {"type": "http", "headers": [], "query_string": f"token={guard.new_ticket()}".encode()}
    assert [guard._has_token(HTTPConnection(scope)) for _ in range(2)] == [True, False]


def test_a_busy_port_gets_a_message_and_makes_no_folder(cli, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        done = cli("app", "site", "--no-browser", "--port", port)
    assert done.exit_code == 2 and f"--port {port} cannot be used" in done.stderr
    assert not (tmp_path / "site").exists()


def test_a_command_loads_none_of_the_apps_libraries():
    command = [sys.executable, "-X", "importtime", "-m", "wsnsim", "check", "synthetic"]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "pydantic" in imports and not re.search("nicegui|fastapi|starlette|uvicorn", imports)
