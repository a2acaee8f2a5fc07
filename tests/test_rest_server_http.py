"""The HTTP port: logins, TLS, limits and stopping."""

import http.client
import json
import select
import socket
from contextlib import ExitStack, suppress

import pytest
import requests

from harness.rest import Rest, outcome
from harness.server import ADMIN_PASSWORD, Server, make_certificate
from harness.system import LOOPBACK

EXCHANGE = "urn:ietf:params:oauth:grant-type:token-exchange"
MAX_BODY = 8 << 20
MAX_CONNECTIONS = 256


@pytest.fixture
def server(tarn):
    with Server(tarn) as server:
        yield server


def connect(server, sent=b""):
    client = socket.create_connection((LOOPBACK, server.http_port), timeout=60)
    client.sendall(sent)
    return client


def reply_on(client):
    with http.client.HTTPResponse(client) as reply:
        reply.begin()
        return reply.status, reply.read().decode()


def post(server, *headers):
    """The head of a request with a login."""
    lines = ["POST /v1/namespaces HTTP/1.1", f"Authorization: Bearer {Rest(server).token}"]
    return "\r\n".join([*lines, *headers, "", ""]).encode()


def test_only_health_and_the_consoles_page_need_no_login(server):
    assert requests.get(f"{server.url}/healthz").text == "ok\n"
    assert requests.get(server.url).ok
    for path in ("/none", "/v1/config", "/v1/none", "/healthz/../v1/config", "/healthz/"):
        for login in ("", "Authorization: Bearer x\r\n", "Authorization: Basic !\r\n"):
            with connect(server, f"GET {path} HTTP/1.1\r\n{login}\r\n".encode()) as client:
                assert reply_on(client)[0] == 401
    assert outcome(Rest(server).send("GET", "none")) == (404, "NotFoundException")
    assert Rest(server).send("PUT", "namespaces").status_code == 405


def test_tokens(server):
    def ask(auth=None, **form):
        reply = requests.post(f"{server.url}/v1/oauth/tokens", data=form, auth=auth)
        if not reply.ok:
            return reply.status_code, reply.json()["error"]
        assert (reply.json()["token_type"], reply.json()["expires_in"]) == ("bearer", 3600)
        login = {"Authorization": f"Bearer {reply.json()['access_token']}"}
        return requests.get(f"{server.url}/v1/config", headers=login).status_code

    grant, admin = {"grant_type": "client_credentials"}, ("admin", ADMIN_PASSWORD)
    assert ask(**grant, client_id="admin", client_secret=ADMIN_PASSWORD) == 200
    assert ask(admin, **grant) == 200
    assert ask(grant_type=EXCHANGE, subject_token=Rest(server).token) == 200
    assert ask(admin, grant_type=EXCHANGE, subject_token="expired") == 200
    assert ask(grant_type=EXCHANGE, subject_token="forged") == (401, "invalid_client")
    assert ask(**grant) == ask(("nobody", "x"), **grant) == (401, "invalid_client")
    assert ask(admin, grant_type="password") == (400, "unsupported_grant_type")
    assert ask(admin, **grant, scope="x" * 20_000) == (413, "invalid_request")
    assert {ask(("admin", "wrong"), **grant)[0] for _ in range(10)} == {401}
    assert ask(admin, **grant) == (429, "invalid_client")


def test_https(tarn, tmp_path):
    certificate, key = make_certificate(tmp_path)
    with Server(tarn, "--tls-cert", certificate, "--tls-key", key) as server:
        with pytest.raises(requests.ConnectionError):
            requests.get(f"http://{LOOPBACK}:{server.http_port}/healthz")
        with connect(server, b"\x16\x03"), requests.Session() as session:
            session.auth, session.trust_env = ("admin", ADMIN_PASSWORD), False
            session.verify = str(certificate)
            properties = {f"k{i}": "v" * 900 for i in range(300)}
            body = {"namespace": ["app"], "properties": properties}
            assert session.post(f"{server.url}/v1/namespaces", json=body).json() == body
            assert session.get(f"{server.url}/v1/namespaces/app").json() == body


def test_a_taken_port_is_named(server, tarn):
    result = tarn.run("serve", "--pg-port", 0, "--http-port", server.http_port, status=1)
    assert f"port {server.http_port}" in result.stderr and "--http-port" in result.stderr


def test_malformed_and_oversized_requests(server):
    get = b"GET /healthz HTTP/1.1\r\n"
    chunked = post(server, "Transfer-Encoding: chunked")
    for sent, status in [
        (b"hello\r\n\r\n", 400),
        (b"\x00\xff" * 50 + b"\r\n\r\n", 400),
        (b"GET /%zz HTTP/1.1\r\n\r\n", 400),
        (b"GET healthz HTTP/1.1\r\n\r\n", 400),
        (b"GET /" + b"x" * 9000 + b" HTTP/1.1\r\n\r\n", 414),
        (b"GET /" + b"x" * 100_000, 431),
        (get + b"A: " + b"x" * 9000 + b"\r\n\r\n", 400),
        (get + b"A: b\r\n" * 101 + b"\r\n", 400),
        (get + (b"A: " + b"x" * 8000 + b"\r\n") * 5 + b"\r\n", 431),
        (post(server, "Content-Length: -1"), 400),
        (post(server, "Content-Length: 2", "Content-Length: 3") + b"{} ", 400),
        (post(server, "Content-Length: 2", "Content-Encoding: gzip") + b"{}", 415),
        (post(server, f"Content-Length: {MAX_BODY + 1}"), 413),
        (post(server, f"Content-Length: {10**30}"), 413),
        (chunked + b"zz\r\n", 400),
        (chunked + (b"100000\r\n" + b" " * (1 << 20) + b"\r\n") * 9, 413),
    ]:
        with connect(server, sent) as client:
            found, body = reply_on(client)
            assert found == json.loads(body)["error"]["code"] == status, sent[:200]
            assert client.recv(1) == b""

    rest = Rest(server)
    deep = b'{"namespace": ["a"], "x": ' + b"[" * 100_000 + b"]" * 100_000 + b"}"
    for body in (b"", b"[]", b"{", b'{"namespace": "a"}', b'{"namespace": ["\xff"]}', deep):
        assert outcome(rest.send("POST", "namespaces", body)) == (400, "BadRequestException")
    assert rest.send("GET", "namespaces/%FF").status_code == 400
    assert rest.send("POST", "namespaces", b'{"namespace": ["a"]}'.ljust(MAX_BODY)).ok


def test_a_connection_is_kept_and_an_unread_body_is_no_request(server):
    health = b"GET /healthz HTTP/1.1\r\n\r\n"
    body = b'{"namespace": ["a"]}'
    chunked = post(server, "Transfer-Encoding: chunked") + b"%x\r\n%s\r\n0\r\n\r\n" % (20, body)
    with connect(server) as client:
        for sent in (health, chunked, health):
            client.sendall(sent)
            assert reply_on(client)[0] == 200
        client.sendall(health[:-2] + b"Content-Length: %d\r\n\r\n" % len(health) + health)
        assert client.makefile("rb").read().count(b"HTTP/1.1 ") == 1


def test_stalled_requests_are_ended(server):
    with (
        connect(server) as silent,
        connect(server, b"GET /healthz HTTP/1.1\r\nA: ") as head,
        connect(server, post(server, "Content-Length: 5000")) as body,
    ):
        for client, limit in [(head, "10 seconds"), (body, "30 seconds")]:
            while not select.select([client], [], [], 0.5)[0]:
                client.sendall(b" ")
            status, text = reply_on(client)
            assert status == 408 and limit in text
        assert silent.recv(1) == b""


def test_idle_and_stalled_clients_starve_nobody(server):
    stalls = [b"", b"GET /heal", post(server, "Content-Length: 9")]
    with ExitStack() as stack:
        clients = [
            stack.enter_context(connect(server, stalls[i % 3])) for i in range(MAX_CONNECTIONS + 50)
        ]
        assert Rest(server).create("default.t").ok
        closed = 0
        for client in clients:
            client.setblocking(False)
            with suppress(BlockingIOError):
                client.recv(1)
                closed += 1
        assert closed >= 50
        server.stop()  # It fails if the server has to be killed.
        server.start()
