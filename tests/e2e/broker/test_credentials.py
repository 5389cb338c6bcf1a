"""Signing in to a server of the user's own."""

import base64
import json
import os
import subprocess

import nkeys

from support.servers import Server


def key_pair(prefix):
    return nkeys.from_seed(nkeys.encode_seed(os.urandom(32), prefix))


def jwt(issuer, subject, **claims):
    def encoded(data):
        return base64.urlsafe_b64encode(data).rstrip(b"=")

    body = {
        "iss": issuer.public_key.decode(),
        "sub": subject.public_key.decode(),
        "nats": claims | {"version": 2},
    }
    signed = b".".join(
        encoded(json.dumps(part).encode()) for part in ({"typ": "JWT", "alg": "ed25519-nkey"}, body)
    )
    return (signed + b"." + encoded(issuer.sign(signed))).decode()


def test_a_credentials_file_signs_in(cli):
    operator, user = key_pair(nkeys.PREFIX_BYTE_OPERATOR), key_pair(nkeys.PREFIX_BYTE_USER)
    account, system = (key_pair(nkeys.PREFIX_BYTE_ACCOUNT) for _ in range(2))
    unlimited = dict.fromkeys(("subs", "data", "payload"), -1)
    limits = unlimited | dict.fromkeys(("conn", "disk_storage", "mem_storage", "streams", "consumer"), -1)
    (cli.folder / "user.creds").write_text(
        f"-----BEGIN NATS USER JWT-----\n{jwt(account, user, type='user', **unlimited)}\n"
        "------END NATS USER JWT------\n\n"
        f"-----BEGIN USER NKEY SEED-----\n{user.seed.decode()}\n------END USER NKEY SEED------\n"
    )
    accounts = {
        account.public_key.decode(): jwt(operator, account, type="account", limits=limits),
        system.public_key.decode(): jwt(operator, system, type="account"),
    }
    trust = {
        "operator": jwt(operator, operator, type="operator"),
        "system_account": system.public_key.decode(),
    }

    with Server(cli.folder, **trust, resolver="MEMORY", resolver_preload=accounts) as server:
        assert "credentials" in cli("runs", "--nats", server.url, code=1).stderr
        cli.env["LONGPLAY_NATS_CREDS"] = "none.creds"
        assert "LONGPLAY_NATS_CREDS" in cli("runs", "--nats", server.url, code=2).stderr
        cli.env["LONGPLAY_NATS_CREDS"] = "user.creds"
        assert cli.json("runs", "--nats", server.url) == []


def test_a_client_certificate_signs_in(cli):
    subprocess.run(
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=both "
        "-addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem",
        shell=True, cwd=cli.folder, check=True, capture_output=True,
    )  # fmt: skip
    certificate, key = str(cli.folder / "cert.pem"), str(cli.folder / "key.pem")
    tls = {"cert_file": certificate, "key_file": key, "ca_file": certificate, "verify": True}

    with Server(cli.folder, tls=tls) as server:
        cli.env |= {"LONGPLAY_NATS_URL": server.url.replace("nats:", "tls:")}
        assert "LONGPLAY_NATS_CA" in cli("runs", code=1).stderr
        cli.env |= {"LONGPLAY_NATS_CA": certificate}
        cli("runs", code=1)
        cli.env |= {"LONGPLAY_NATS_CERT": certificate, "LONGPLAY_NATS_KEY": key}
        done = cli("runs", "--json")
        assert (done.stdout, done.stderr) == ("[]\n", "")
