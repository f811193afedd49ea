import logging
import socket
import subprocess
import sys
import threading
from queue import Queue

import httpx2 as httpx
import pytest
from fastapi import FastAPI, Request, WebSocket
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from auricle import AuricleError
from auricle.server.guard import CALLER
from auricle.server.hosting import host_app

TOKENS = "first-token", "second-token"
app = FastAPI()


@app.get("/")
@app.get("/who")
@app.get("/open")
def who(request: Request):
    return request.scope[CALLER]


@app.websocket("/socket")
async def tell(socket: WebSocket):
    await socket.accept()
    await socket.send_text(socket.scope[CALLER])
    await socket.close()


@pytest.fixture(scope="module")
def web():
    urls, stop = Queue(), threading.Event()
    options = {"tokens": TOKENS, "names": ["Speech.example"], "public": ["/open"], "stop": stop}
    options |= {"host": "127.0.0.1", "port": 0, "on_ready": urls.put}
    thread = threading.Thread(target=host_app, args=[app], kwargs=options)
    thread.start()
    with httpx.Client(base_url=urls.get(timeout=60), trust_env=False, timeout=60) as client:
        yield client
    stop.set()
    thread.join()


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def greeting(web, path, **options):
    with connect(f"ws://{web.base_url.netloc.decode()}{path}", proxy=None, **options) as opened:
        return opened.recv()


def test_each_token_is_one_caller_however_it_comes_and_is_never_logged(web, caplog):
    caplog.set_level(logging.DEBUG)
    callers = set()
    for token in TOKENS:
        page = web.get("/", params={"token": token, "speaker": "p1"}, follow_redirects=True)
        assert token not in str(page.url)
        assert page.url.params["speaker"] == "p1"
        assert not web.cookies
        assert page.json() == web.get("/who", headers=bearer(token)).json()
        assert page.json() == web.get(f"{page.url.path}who").json()
        assert page.json() == greeting(web, f"{page.url.path}socket")
        assert page.json() == greeting(web, f"/socket?token={token}")
        callers.add(page.json())
    assert len(callers) == 2
    assert not [record for record in caplog.records if record.name.startswith("uvicorn")]


@pytest.mark.parametrize("path", ["/who", "/?token=", "/who?token=first", "/~abc/who", "/nothing"])
def test_a_request_without_a_right_token_is_refused(web, path):
    response = web.get(path)
    assert (response.status_code, response.json()["error"]["code"]) == (401, "invalid_api_key")


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:9"}, 200),
        ({"Host": "[::1]"}, 200),
        ({"Host": "speech.example", "Origin": "https://speech.example"}, 200),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}, 200),
        ({"Host": "other.example"}, 403),
        ({"Host": "127.0.0.1.other.example"}, 403),
        ({"Host": "other.example@localhost"}, 403),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "http://127.0.0.1:9"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "audio"}, 403),
    ],
)
def test_foreign_hosts_and_origins_are_refused_even_where_no_token_is_needed(web, headers, status):
    response = web.get("/open", headers=headers)
    assert response.status_code == status
    assert response.headers["cache-control"] == "no-store"
    assert response.headers["x-content-type-options"] == "nosniff"
    assert "default-src 'self'" in response.headers["content-security-policy"]


def test_a_refused_host_is_told_how_to_be_allowed(web):
    assert "--allow-host" in web.get("/open", headers={"Host": "other.example"}).text


def test_websockets_are_guarded_too(web):
    with pytest.raises(InvalidStatus, match="401"):
        greeting(web, "/socket")
    with pytest.raises(InvalidStatus, match="403"):
        greeting(web, f"/socket?token={TOKENS[0]}", origin="http://other.example")


def test_a_port_in_use_and_an_open_address_without_a_token_are_refused():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(AuricleError, match=f"port {port}.*in use"):
            host_app(app, host="127.0.0.1", port=port, on_ready=print)
    with pytest.raises(AuricleError, match="needs a token"):
        host_app(app, host="0.0.0.0", port=0, on_ready=print)


def test_hosting_needs_no_torch():
    code = "import sys, auricle.server.hosting; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
