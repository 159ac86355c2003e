"""Credentials and TLS for an outside bus, against real servers."""

import asyncio
import base64
import json
import os
import socket

import nkeys
import pytest
import trustme

from daemon.bus.address import connect, outside_address
from schemas.config import Bus
from schemas.errors import Refusal
from tests.harness import free_port
from tests.spine.roster import refusal
from tests.spine.servers import Server

SECRET = "s3cr/et#@:,x"


def log_in(folder, **settings):
    async def attempt():
        await (await connect(outside_address(Bus(**settings), folder))).close()

    asyncio.run(attempt())


def new_key(kind):
    return nkeys.from_seed(nkeys.encode_seed(os.urandom(32), kind))


def signed(issuer, subject, kind, **claims):
    def encoded(data):
        return base64.urlsafe_b64encode(data).rstrip(b"=").decode()

    body = {"iss": issuer.public_key.decode(), "sub": subject.public_key.decode()}
    parts = (
        {"typ": "JWT", "alg": "ed25519-nkey"},
        body | {"nats": {"type": kind, "version": 2, **claims}},
    )
    text = ".".join(encoded(json.dumps(part).encode()) for part in parts)
    return f"{text}.{encoded(issuer.sign(text.encode()))}"


@pytest.mark.parametrize(
    ("rule", "login"),
    [(f"user: ada, password: '{SECRET}'", f"ada:{SECRET}"), ("token: 's3cret'", "s3cret")],
)
def test_a_password_or_token_in_the_url_or_in_a_file(tmp_path, rule, login):
    with Server(tmp_path, f"authorization {{ {rule} }}", jetstream=False) as server:
        log_in(tmp_path, url=server.url.replace("//", f"//{login}@"))
        (tmp_path / "login").write_bytes(f"\ufeff{login}\r\n".encode())
        log_in(tmp_path, url=server.url, credentials="login")
        with pytest.raises(ConnectionError, match="Authorization Violation") as caught:
            log_in(tmp_path, url=server.url.replace("//", f"//{login}-wrong@"))
        assert "s3cr" not in str(caught.value)


def test_an_nkey(tmp_path):
    user = new_key(nkeys.PREFIX_BYTE_USER)
    rule = f"authorization {{ users: [{{ nkey: {user.public_key.decode()} }}] }}"
    (tmp_path / "user.nk").write_bytes(user.seed)
    with Server(tmp_path, rule, jetstream=False) as server:
        log_in(tmp_path, url=server.url, credentials="user.nk")
        with pytest.raises(ConnectionError, match="Authorization Violation"):
            log_in(tmp_path, url=server.url)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_creds_file(tmp_path, newline):
    kinds = nkeys.PREFIX_BYTE_OPERATOR, nkeys.PREFIX_BYTE_ACCOUNT, nkeys.PREFIX_BYTE_USER
    operator, account, user = map(new_key, kinds)
    unlimited = {"subs": -1, "data": -1, "payload": -1}
    account_jwt = signed(operator, account, "account", limits=unlimited | {"conn": -1})
    rule = (
        f"operator: {signed(operator, operator, 'operator')}\nresolver: MEMORY\n"
        f"resolver_preload: {{ {account.public_key.decode()}: {account_jwt} }}"
    )
    (tmp_path / "user.creds").write_text(
        f"-----BEGIN NATS USER JWT-----\n{signed(account, user, 'user', **unlimited)}\n"
        "------END NATS USER JWT------\n\n"
        f"-----BEGIN USER NKEY SEED-----\n{user.seed.decode()}\n------END USER NKEY SEED------\n",
        newline=newline,
    )
    with Server(tmp_path, rule, jetstream=False) as server:
        log_in(tmp_path, url=server.url, credentials="user.creds")
        with pytest.raises(ConnectionError, match="Authorization Violation"):
            log_in(tmp_path, url=server.url)


def test_tls_with_certificates_on_both_sides(tmp_path):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    for name in ("server", "client"):
        issued = authority.issue_cert("127.0.0.1")
        issued.cert_chain_pems[0].write_to_path(tmp_path / f"{name}.pem")
        issued.private_key_pem.write_to_path(tmp_path / f"{name}.key")
    files = {"cert": "server.pem", "key": "server.key", "ca": "ca.pem"}
    rule = ", ".join(f"{key}_file: '{(tmp_path / name).as_posix()}'" for key, name in files.items())
    with Server(tmp_path, f"tls {{ {rule}, verify: true }}", jetstream=False) as server:
        url = server.url.replace("nats:", "tls:")
        log_in(tmp_path, url=url, ca="ca.pem", certificate="client.pem", key="client.key")
        with pytest.raises(ConnectionError, match="certificate verify failed"):
            log_in(tmp_path, url=url, certificate="client.pem", key="client.key")
        with pytest.raises(ConnectionError):
            log_in(tmp_path, url=url, ca="ca.pem")


def test_asking_for_tls_never_falls_back_to_plain_text(tmp_path):
    with (
        Server(tmp_path, jetstream=False) as server,
        pytest.raises(ConnectionError, match="secure"),
    ):
        log_in(tmp_path, url=server.url.replace("nats:", "tls:"))


@pytest.mark.parametrize(
    "settings",
    [
        {"url": "http://ada:s3cret@127.0.0.1"},
        {"url": "nats://ada:s3cret"},
        {"url": "nats://ada:s3cret@127.0.0.1:99999"},
        {"url": "nats://ada:s3cret@[::1"},
        {"url": "nats://ada:s3cret@"},
        {"url": "nats://127.0.0.1", "credentials": "ada:s3cret"},
    ],
)
def test_an_unreadable_setting_is_refused_without_being_repeated(tmp_path, settings):
    with pytest.raises(Refusal) as caught:
        outside_address(Bus(**settings), tmp_path)
    assert caught.value.details["field"].startswith("bus.")
    assert "s3cret" not in str(caught.value.as_reply())


def test_a_daemon_that_cannot_reach_its_bus_says_so_and_keeps_the_secret(studio):
    port = free_port(socket.SOCK_STREAM)
    studio.configure(bus={"url": f"nats://ada:{SECRET}@127.0.0.1:{port}"})
    refused = refusal(studio, "get_status")
    assert f"cannot be reached. nats://127.0.0.1:{port}" in refused.message
    files = (path for path in studio.workspace.private.rglob("*") if path.is_file())
    assert "s3cr" not in refused.message + str([path.read_bytes() for path in files])
