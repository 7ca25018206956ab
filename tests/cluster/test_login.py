"""Logins that kubectl accepts work here too, and none leaves kubectl worse off or a secret on the screen."""

import base64
import json
import os
import pty
import signal
import ssl
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import parse_qsl

import pytest
import urllib3
import yaml

from kubectl_olm.cluster import oidc
from kubectl_olm.cluster.failures import Action, failure
from kubectl_olm.cluster.kinds import KNOWN
from kubectl_olm.cluster.transport import Reply
from kubectl_olm.errors import UnavailableError, UsageError
from tests.support.access import connect
from tests.support.certificates import https_server, make_chain
from tests.support.cli import hear_ctrl_c, olm
from tests.support.registry import QuietHandler
from tests.support.testbed.api import write_kubeconfig
from tests.support.testbed.programs import programs
from tests.support.testbed.server import free_port


def jwt(seconds, serial=0):
    claims = json.dumps({"exp": int(time.time()) + seconds, "jti": serial}).encode()
    return f"e30.{base64.urlsafe_b64encode(claims).decode().rstrip('=')}.e30"


class Site(QuietHandler):
    """An API server that says who asks, and an issuer that takes each refresh token once."""

    def do_GET(self):
        if self.path.endswith("openid-configuration"):
            return self.json(200, {"token_endpoint": f"{self.server.url}/token"})
        certificate = self.connection.getpeercert()
        subject = certificate and certificate["subject"][0][0][1]
        return self.json(200, {"authorization": self.headers["Authorization"], "subject": subject})

    def do_POST(self):
        form, site = (
            dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode())),
            self.server,
        )
        header = base64.b64decode((self.headers["Authorization"] or " ").split(" ")[1]).decode()
        if (header or f"form {form.get('client_id')}:{form.get('client_secret')}") != site.client:
            return self.json(401, {"error": "invalid_client"})
        if form["refresh_token"] != f"refresh-{site.spent}":
            return self.json(400, {"error": "invalid_grant"})
        site.spent += 1
        site.meanwhile()
        tokens = {"id_token": jwt(site.lifetime, site.spent), "refresh_token": f"refresh-{site.spent}"}
        return self.json(200, {"access_token": "x"} | {key: tokens[key] for key in site.sends})

    def json(self, status, body):
        self.answer(status, json.dumps(body).encode(), Content_Type="application/json")


@pytest.fixture(scope="module")
def chain(tmp_path_factory):
    return make_chain(tmp_path_factory.mktemp("chain"))


@pytest.fixture
def site(chain, tmp_path):
    with https_server(Site, chain) as site:
        site.spent, site.lifetime, site.client = 0, 3600, "kube:s%2Bcret"
        site.sends, site.meanwhile = ("id_token", "refresh_token"), lambda: None
        usual = {"server": site.url, "certificate-authority": str(chain.intermediate)}
        site.kubeconfig = lambda user, **more: write_kubeconfig(tmp_path / "config", usual | more, user)
        yield site


def seen(kubeconfig):
    return connect(kubeconfig).transport.send("GET", "/me").body


def seen_from_kubectl(kubeconfig):
    command = [programs() / "kubectl", "--kubeconfig", kubeconfig, "get", "--raw", "/me"]
    return json.loads(subprocess.check_output(command, stdin=subprocess.DEVNULL))


def encoded(file):
    return base64.b64encode(file.read_bytes()).decode()


def test_an_intermediate_without_key_identifiers_is_trusted_as_kubectl_trusts_it(site, chain):
    path = site.kubeconfig({"token": "t"})
    assert seen(path) == seen_from_kubectl(path) == {"authorization": "Bearer t", "subject": None}
    strict = ssl.create_default_context(cafile=chain.intermediate)  # Python's default from 3.13 on.
    strict.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN | ssl.VERIFY_X509_STRICT
    with pytest.raises(urllib3.exceptions.SSLError):
        urllib3.PoolManager(ssl_context=strict).request("GET", site.url, retries=False)


def test_another_ca_is_not_trusted(site, tmp_path):
    other = {"certificate-authority": str(make_chain(tmp_path).intermediate)}
    with pytest.raises(UnavailableError, match="cannot reach"):
        seen(site.kubeconfig({"token": "t"}, **other))


def test_other_kinds_of_login_send_what_kubectl_sends(site, chain):
    for user, cluster in [
        ({"client-certificate": str(chain.leaf), "client-key": str(chain.key)}, {}),
        ({"client-certificate-data": encoded(chain.leaf), "client-key-data": encoded(chain.key)}, {}),
        ({"username": "ada", "password": "sesame"}, {}),
        ({"token": "t"}, {"server": site.url.replace("//", "//ada:ses%2Fame@")}),
    ]:
        path = site.kubeconfig(user, **cluster)
        assert seen(path) == seen_from_kubectl(path) != {"authorization": None, "subject": None}


def test_a_certificate_with_the_wrong_key_is_a_usage_error(site, chain):
    with pytest.raises(UsageError, match="not a pair"):
        seen(site.kubeconfig({"client-certificate": str(chain.root), "client-key": str(chain.key)}))


@pytest.fixture
def expired(site, chain):
    def kubeconfig(**changes):
        config = {"idp-issuer-url": site.url, "idp-certificate-authority": str(chain.intermediate)}
        config |= {"client-id": "kube", "client-secret": "s+cret"}
        config |= {"id-token": jwt(-1), "refresh-token": "refresh-0"}
        config = {key: value for key, value in (config | changes).items() if value}
        return site.kubeconfig({"auth-provider": {"name": "oidc", "config": config}})

    return kubeconfig


def saved(path):
    return yaml.safe_load(path.read_text())["users"][0]["user"]["auth-provider"]["config"]


def test_we_and_kubectl_take_turns_with_a_rotating_refresh_token(site, expired):
    path, site.lifetime = expired(), 1
    for turn, client in enumerate([seen, seen_from_kubectl, seen, seen_from_kubectl]):
        assert client(path)["authorization"] == f"Bearer {saved(path)['id-token']}"
        assert site.spent > turn
        assert saved(path)["refresh-token"] == f"refresh-{site.spent}"


def test_only_the_tokens_change_and_the_file_stays_the_same_file(site, expired, tmp_path):
    path, link = expired(), tmp_path / "link"
    path.chmod(0o640)
    link.symlink_to(path)
    before, status = json.loads(path.read_text()), path.stat()
    assert seen(link) == seen(link)
    before["users"][0]["user"]["auth-provider"]["config"] |= {
        "id-token": saved(path)["id-token"],
        "refresh-token": "refresh-1",
    }
    assert (yaml.safe_load(path.read_text()), site.spent) == (before, 1)
    assert (path.stat().st_ino, path.stat().st_mode) == (status.st_ino, status.st_mode)
    assert not list(tmp_path.glob("*.lock"))


def test_runs_side_by_side_renew_once(site, expired):
    path = expired()
    clusters = [connect(path) for _ in range(4)]
    answers = ThreadPoolExecutor().map(lambda cluster: cluster.transport.send("GET", "/me").body, clusters)
    assert {answer["authorization"] for answer in answers} == {f"Bearer {saved(path)['id-token']}"}
    assert site.spent == 1


@pytest.mark.parametrize(("secret", "client"), [("", "form kube:None"), ("", "kube:"), ("s", "form kube:s")])
def test_a_public_client_and_either_way_to_name_a_client_work(site, expired, secret, client):
    site.client = client
    assert seen(expired(**{"client-secret": secret, "id-token": ""}))["authorization"].startswith(
        "Bearer e30"
    )


def test_what_the_issuer_sends_is_saved_and_what_it_leaves_out_is_kept(site, expired):
    path, site.sends = expired(), ["refresh_token"]
    with pytest.raises(UnavailableError, match="sent no new one"):
        seen(path)
    site.sends = ["id_token"]
    assert seen(path)["authorization"]
    assert saved(path)["refresh-token"] == "refresh-1"


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"idp-certificate-authority": ""}, "cannot be reached: .*certificate"),
        ({"refresh-token": "spent"}, r"refuses to renew it \(invalid_grant\)"),
        ({"refresh-token": ""}, "has no refresh-token"),
    ],
)
def test_a_renewal_that_fails_says_why_and_changes_nothing(site, expired, changes, reason):
    before = (path := expired(**changes)).read_bytes()
    with pytest.raises(UnavailableError, match=reason):
        seen(path)
    assert (path.read_bytes(), site.spent) == (before, 0)


def test_no_token_is_spent_where_the_next_could_not_be_saved(site, expired, tmp_path, monkeypatch):
    path, (reader, writer) = expired(), os.pipe()
    os.write(writer, path.read_bytes())
    os.close(writer)
    with pytest.raises(UnavailableError, match="cannot be saved"):
        seen(f"/dev/fd/{reader}")
    monkeypatch.setattr(oidc, "LOCK_SECONDS", 0.1)
    (tmp_path / "config.lock").touch()
    with pytest.raises(UnavailableError, match="is locked"):
        seen(path)
    assert site.spent == 0
    assert (tmp_path / "config.lock").exists()


def test_ctrl_c_while_the_issuer_answers_loses_no_token(site, expired):
    path = expired()
    command = [sys.executable, "-m", "kubectl_olm", "list", "--kubeconfig", path]
    process = subprocess.Popen(command, preexec_fn=hear_ctrl_c)
    site.meanwhile = lambda: (process.send_signal(signal.SIGINT), time.sleep(0.3))
    assert process.wait(60) == 130
    assert saved(path)["refresh-token"] == "refresh-1"


PLUGIN = """
import json, os, sys
request = json.loads(os.environ["KUBERNETES_EXEC_INFO"])
print("Code:", file=sys.stderr)
token = json.dumps([sys.stdin.readline(), request["spec"]], sort_keys=True)
print(json.dumps(request | {"status": {"token": token}}))
"""
ASK = """
import sys
from tests.support.access import connect
print(connect(sys.argv[1]).transport.send("GET", "/me").body["authorization"])
"""


def with_plugin(site, script=PLUGIN, **settings):
    plugin = {"apiVersion": "client.authentication.k8s.io/v1", "interactiveMode": "IfAvailable"}
    return site.kubeconfig({"exec": plugin | {"command": sys.executable, "args": ["-c", script]} | settings})


def test_a_plugin_prompts_and_reads_the_terminal_while_stdout_is_a_pipe(site):
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"1234\n")
    command = [sys.executable, "-c", ASK, with_plugin(site)]
    run = subprocess.run(command, stdin=terminal, capture_output=True, text=True, timeout=60)
    assert (run.stderr, run.stdout) == ("Code:\n", 'Bearer ["1234\\n", {"interactive": true}]\n')


def test_a_plugin_is_told_what_kubectl_tells_it(site):
    path = with_plugin(site, provideClusterInfo=True)
    ours, kubectls = (json.loads(client(path)["authorization"][7:]) for client in (seen, seen_from_kubectl))
    del kubectls[1]["cluster"]["config"]  # Go's null.
    assert ours == kubectls


@pytest.mark.parametrize(
    ("settings", "reason"),
    [({"interactiveMode": "Always"}, "needs a terminal"), ({"script": "print('sesame')"}, "printed no Exec")],
)
def test_a_plugin_that_cannot_answer_is_named(site, settings, reason):
    with pytest.raises(UnavailableError, match=reason):
        seen(with_plugin(site, **settings))


@pytest.mark.parametrize("password", ["sesame", "sesame/x", "x/sesame", "x#sesame", "x@sesame", "x sesame"])
@pytest.mark.parametrize("place", ["server", "--server", "proxy-url", "--catalog", "HTTPS_PROXY"])
def test_a_password_in_a_url_is_never_printed(place, password, tmp_path, monkeypatch):
    monkeypatch.setattr("kubectl_olm.cluster.transport.FIRST_CONTACT", 0)
    closed = f"127.0.0.1:{free_port()}"
    for url in (f"https://ada:{password}@{closed}", f"ada:{password}@{closed}"):
        cluster = {"server": f"https://{closed}"} | {place: url}
        flags = [place, url] if place.startswith("--") else []
        if place == "HTTPS_PROXY":
            for name, value in [("https_proxy", url), ("no_proxy", "other.test")]:
                monkeypatch.setenv(name, value)
            flags = ["--catalog", f"{closed}/c:v1"]
        path = write_kubeconfig(tmp_path / "config", cluster, {})
        result = olm("search -o json --kubeconfig", path, *flags, status=None)
        assert result.status in (2, 3)
        assert "sesame" not in result.out + result.err


@pytest.mark.parametrize("line", ["list --state", "plan -f", "list -o", "plan bakery -n"])
def test_nor_is_one_in_a_url_that_was_given_for_something_else(line):
    result = olm(line, "https://ada:ses/ame@git.test/x.yaml", status=None)
    assert "***@git.test" in result.err
    assert "ses/ame" not in result.out + result.err


def test_an_image_by_digest_is_not_taken_for_a_password():
    image = f"docker://registry.test:5000/team/c:v1@sha256:{'a' * 64}"
    assert UsageError("usage", image).message == image


@pytest.mark.parametrize("user", ["{password: 73546}", "{password: *73546}", "'73546'"])
def test_a_broken_kubeconfig_is_not_quoted(user, tmp_path):
    (tmp_path / "config").write_text(f"kind: Config\nusers: [{{name: a, user: {user}}}]\n")
    said = olm("list --kubeconfig", tmp_path / "config", status=2).err
    assert "config:2: " in said
    assert "73546" not in said


@pytest.mark.parametrize("device", ["/dev/zero", "/dev/urandom"])
def test_an_endless_file_is_refused(device, site, monkeypatch):
    for flag in ("list --state", "list --kubeconfig", "plan -f"):
        assert f"{device}:1: this is not UTF-8 text" in olm(flag, device, status=None).err
    for flags in (
        ["--kubeconfig", site.kubeconfig({"tokenFile": device})],
        ["--kubeconfig", site.kubeconfig({"tokenFile": device}), "--certificate-authority", device],
        ["--catalog", f"127.0.0.1:{site.server_port}/c:v1", "--registry-ca", device],
    ):
        assert "larger than 16 MiB" in olm("search", *flags, status=2).err


def test_a_denied_port_forward_asks_for_both_of_its_verbs():
    said = 'pods "p" is forbidden: User "ada" cannot create resource "pods/portforward" in API group ""'
    error = failure(
        Action("get", KNOWN["Pod"], "olm", "p", "portforward"), Reply(403, {"message": said}), "c"
    )
    assert error.message == "ada may not create pods/portforward in namespace olm"
    assert "allows get and create on pods/portforward" in error.hints[0].text
