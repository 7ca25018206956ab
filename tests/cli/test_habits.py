"""What people and scripts expect of anything that they run as `kubectl ...`."""

import json
import os
import pty
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from kubectl_olm import __version__
from kubectl_olm.cluster import connection
from kubectl_olm.resources import CATALOGS
from tests.support.access import kubeconfig_with, manifest, tunnelling_proxy, user_who_may
from tests.support.bundles import bundle_files, write_files
from tests.support.cli import hear_ctrl_c, olm, refusal

RENDER = "render bakery --catalog examples"


def process(line, *more, first="", **options):
    """`first` is Python to run before the program starts."""
    program = [sys.executable, "-c", f"{first}\nimport kubectl_olm.__main__"]
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.run([*program, *line.split(), *more], timeout=120, **streams | options)


@pytest.fixture
def listed(api_server, namespace):
    """A check that a line reaches the API server: it lists the one Subscription of a fresh namespace."""
    api_server.create(manifest("v1", "Namespace", "", namespace))
    spec = {"name": "lamp", "source": "main", "sourceNamespace": namespace}
    api_server.create(manifest("operators.coreos.com/v1alpha1", "Subscription", namespace, "lamp", spec=spec))

    def listed(line=f"list -n {namespace}"):
        operators = olm(line, "-o", "json").json["operators"]
        return [(each["namespace"], each["package"]) for each in operators] == [(namespace, "lamp")]

    yield listed
    api_server.delete("Subscription", "lamp", namespace)


@pytest.mark.parametrize(
    "line",
    [
        "--kubeconfig {config} -n {namespace} list",
        "--kubeconfig={config} list --namespace={namespace}",
        "-n{namespace} ls --kubeconfig {config} -v=6 --cache-dir list --request-timeout 30s",
        "-s {url} --insecure-skip-tls-verify list --token {token} -n={namespace}",
        "list --server={url} --token={token} --certificate-authority {ca} -n {namespace} -A=false",
    ],
)
def test_connection_flags_in_any_position_and_spelling(api_server, namespace, listed, line):
    server = {"url": api_server.url, "token": api_server.token, "ca": api_server.certificate}
    assert listed(line.format(config=api_server.kubeconfig, namespace=namespace, **server))


def test_of_several_kubeconfigs_the_first_wins(api_server, namespace, listed, tmp_path, monkeypatch):
    dead = {
        "clusters": [{"name": "dead", "cluster": {"server": "https://127.0.0.1:1"}}],
        "contexts": [{"name": "dead", "context": {"cluster": "dead"}}],
        "current-context": "dead",
    }
    (tmp_path / "dead").write_text(json.dumps(dead))
    files = [str(tmp_path / "missing"), str(api_server.kubeconfig), str(tmp_path / "dead")]
    monkeypatch.setenv("KUBECONFIG", os.pathsep.join(files))
    assert listed()
    monkeypatch.setenv("KUBECONFIG", os.pathsep.join(reversed(files)))
    assert "context dead" in refusal("list", status=3)["message"]
    context = json.loads(api_server.kubeconfig.read_text())["current-context"]
    assert listed(f"--context {context} list -n {namespace}")


def test_exec_credentials(api_server, namespace, listed, tmp_path):
    version = "client.authentication.k8s.io/v1"
    answer = {"apiVersion": version, "kind": "ExecCredential", "status": {"token": api_server.token}}
    plugin = {"apiVersion": version, "command": "echo", "args": [json.dumps(answer)]}
    config = kubeconfig_with(api_server, tmp_path / "config", user={"exec": plugin})
    assert listed(f"list -n {namespace} --kubeconfig {config}")
    kubeconfig_with(api_server, config, user={"exec": plugin | {"command": "false"}})
    assert refusal(f"list --kubeconfig {config}", status=3)["code"] == "unauthorized"


def test_impersonation(api_server, namespace, listed, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", str(api_server.kubeconfig))
    assert refusal(f"--as nobody list -n {namespace}", status=3)["code"] == "forbidden"
    assert listed(f"--as nobody list --as-group ops --as-group=system:masters -n {namespace}")
    assert listed(f"list -n {namespace} --as {user_who_may(api_server, namespace, ['list', 'get'], ['*'])}")


def test_a_proxy_from_the_environment(api_server, listed, tmp_path, monkeypatch):
    far = {"server": "https://cluster.invalid:6443", "tls-server-name": "127.0.0.1"}
    monkeypatch.setenv("KUBECONFIG", str(kubeconfig_with(api_server, tmp_path / "config", far)))
    with tunnelling_proxy(api_server) as proxy:
        for name in ("https_proxy", "http_proxy", "HTTP_PROXY", "no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("HTTPS_PROXY", f"http://{proxy.address}")
        assert listed()
    assert proxy.asked[0].startswith(b"CONNECT cluster.invalid:6443")


def test_a_pods_service_account(api_server, listed, tmp_path, monkeypatch):
    shutil.copy(api_server.certificate, tmp_path / "ca.crt")
    (tmp_path / "token").write_text(api_server.token)
    monkeypatch.setattr(connection, "SERVICE_ACCOUNT", tmp_path)
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", api_server.url.rpartition(":")[2])
    assert listed()


@pytest.mark.parametrize("command", ["version", "completion", f"validate {CATALOGS / 'examples'}"])
def test_a_command_with_no_cluster_lets_the_flags_of_an_alias_pass(command):
    aliased = olm(f"--context prod -n shop --insecure-skip-tls-verify {command} --as=ada -v 6 --kubeconfig x")
    assert aliased.out == olm(command).out
    assert "--contxt" in olm(f"{command} --contxt prod", status=2).err


def test_a_value_that_looks_like_a_flag_stays_a_value():
    [subscription] = olm("render lamp --catalog examples --env -v=6").of_kind("Subscription")
    assert subscription["spec"]["config"]["env"] == [{"name": "-v", "value": "6"}]


def test_version():
    assert olm("version").out == olm("--version").out == f"kubectl olm {__version__}\n"
    assert (
        olm("version -ojson").json == yaml.safe_load(olm("version -o=yaml").out) == {"version": __version__}
    )


@pytest.mark.parametrize(
    ("variables", "coloured"), [({}, True), ({"NO_COLOR": "1"}, False), ({"TERM": "dumb"}, False)]
)
def test_colour_on_a_terminal(variables, coloured):
    screen, terminal = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "NO_COLOR": ""} | variables
    process("nonsense", stderr=terminal, env=environment)
    os.close(terminal)
    shown = os.read(screen, 4096)
    os.close(screen)
    assert (b"there is no command" in shown, b"\x1b[" in shown) == (True, coloured)


def test_a_pipe_gets_plain_unbroken_lines():
    done = process("plan --catalog examples", "x" * 100, env=os.environ | {"TERM": "xterm", "COLUMNS": "40"})
    assert (done.returncode, done.stdout) == (1, b"")
    assert b"\x1b" not in done.stderr
    assert b"x" * 100 in done.stderr.splitlines()[0]


@pytest.mark.parametrize(
    ("line", "stream"), [(RENDER, "stdout"), ("--help", "stdout"), ("nonsense", "stderr")]
)
def test_a_closed_pipe_is_quiet(line, stream):
    reader, writer = os.pipe()
    os.close(reader)
    done = process(line, **{stream: writer})
    os.close(writer)
    assert done.returncode == 141
    assert not any([done.stdout, done.stderr])


@pytest.mark.parametrize("descriptor", [0, 1, 2])
def test_a_stream_that_was_closed_beforehand_is_no_failure(descriptor):
    assert process(RENDER, preexec_fn=lambda: os.close(descriptor)).returncode == 0


def test_a_closed_stdin_is_an_empty_dump():
    assert (
        b"stdin holds no OLM objects" in process(f"{RENDER} --state -", preexec_fn=lambda: os.close(0)).stderr
    )


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize("line", [RENDER, "version", "version -o json"])
def test_a_full_disk_is_an_error(line):
    with Path("/dev/full").open("wb") as full:
        done = process(line, stdout=full)
    assert done.returncode == 2
    assert done.stderr.decode().splitlines()[-2:-1] == [
        "error: cannot write the output: No space left on device"
    ]
    assert b"Traceback" not in done.stderr


def test_ctrl_c_is_quiet_while_it_waits(tmp_path):
    os.mkfifo(tmp_path / "catalog")
    command = [sys.executable, "-m", "kubectl_olm", "plan", "lamp", "--catalog", tmp_path / "catalog"]
    with (
        subprocess.Popen(command, stderr=subprocess.PIPE, preexec_fn=hear_ctrl_c) as running,
        (tmp_path / "catalog").open("w"),  # This returns once the command reads it.
    ):
        running.send_signal(signal.SIGINT)
        assert (running.stderr.read(), running.wait()) == (b"", 130)


@pytest.mark.parametrize("module", ["kubectl_olm.cli.terminal", "typer", "kubectl_olm.plan.choose"])
def test_ctrl_c_is_quiet_during_an_import(module):
    hook = f"lambda event, what: event == 'import' and what[0] == {module!r} and signal.raise_signal(2)"
    done = process(RENDER, first=f"import signal, sys; sys.addaudithook({hook})", preexec_fn=hear_ctrl_c)
    assert (done.returncode, done.stdout, done.stderr) == (130, b"", b"")


def test_ctrl_c_is_quiet_where_python_wraps_it_in_another_error():
    field = "type('Field', (), {'__set_name__': lambda *_: signal.raise_signal(2)})()"
    defining = f"it.invoke = lambda *_: type('Model', (), dict(field={field}))"
    done = process(
        "version", first=f"import signal, kubectl_olm.cli.parser as it; {defining}", preexec_fn=hear_ctrl_c
    )
    assert (done.returncode, done.stderr) == (130, b"")


def test_an_argument_that_is_not_utf8_must_name_a_file(tmp_path):
    done = process(RENDER, "--env", b"CITY=K\xf6ln")
    assert (done.returncode, done.stdout) == (2, b"")
    assert rb"the argument CITY=K\xf6ln is not UTF-8" in done.stderr
    folder = shutil.copytree(CATALOGS / "examples", tmp_path / os.fsdecode(b"K\xf6ln"))
    assert b"lamp" in process("render lamp", f"--catalog=it={folder}", check=True).stdout


def test_a_bug_has_its_own_exit_code_and_a_traceback_only_on_request(monkeypatch):
    bug = "import kubectl_olm.cli.parser as parser; parser.invoke = lambda *_: 1 / 0"
    done = process("diff lamp -o json", first=bug)
    assert (done.returncode, json.loads(done.stdout)["error"]["code"]) == (70, "internal")
    assert (b"ZeroDivisionError" in done.stderr, b"Traceback" in done.stderr) == (True, False)
    monkeypatch.setenv("KUBECTL_OLM_DEBUG", "1")
    assert b"Traceback" in process("version", first=bug).stderr


def test_ctrl_c_inside_a_librarys_native_code_is_still_an_interrupt(tmp_path):
    (tmp_path / "state.yaml").write_text("apiVersion: v1\nkind: List\n")
    interrupting = (
        "import signal; from kubectl_olm.documents import schema\n"
        "schema.validator.__defaults__ = (lambda _: signal.raise_signal(signal.SIGINT),)"
    )
    done = process("list --state", tmp_path / "state.yaml", first=interrupting, preexec_fn=hear_ctrl_c)
    assert (done.returncode, done.stderr) == (130, b"")


@pytest.mark.parametrize(
    "line",
    [
        "lock -f '' --upgrade-all",
        "review --base operators.lock --filename=",
        "plan lamp --catalog ''",
        "plan lamp --catalog examples=",
        "plan lamp --catalog examples --state ''",
        "plan lamp --catalog examples --channel ''",
        "plan lamp --catalog examples --watch-namespace ''",
        "plan lamp --catalog examples --watch-namespace ,",
        "plan lamp --catalog examples --opm-image registry.example/opm:",
        "uninstall lamp -n '' --yes",
        "catalog build . --image-template ''",
        "catalog push examples oci::v1",
    ],
)
def test_what_an_unset_variable_leaves_is_refused(line, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("operators.yaml").write_text(
        "{catalogs: [{name: e, source: examples}], operators: [{package: lamp}]}"
    )
    assert refusal(line, status=2)["code"] == "usage"
    assert [path.name for path in tmp_path.iterdir()] == ["operators.yaml"]


def test_an_empty_flag_of_kubectls_means_what_it_does_there():
    assert olm(f"{RENDER} --context ''").out == olm(RENDER).out


@pytest.mark.parametrize(
    "key", ["opmImage: 'q.example/opm:'", "approver: {image: 'q.example/a:', namespace: a}"]
)
def test_an_image_with_no_tag_after_its_colon_is_not_rendered(key, tmp_path):
    (file := tmp_path / "operators.yaml").write_text(f"operators: [{{package: lamp}}]\n{key}\n")
    assert "operators.yaml:2: q.example/" in refusal("lock --catalog examples -f", file)["message"]


def test_a_path_that_cannot_be_looked_at_is_no_bug(tmp_path):
    write_files(tmp_path, bundle_files())
    done = process("catalog build . --output-dir", "x" * 300, cwd=tmp_path, text=True)
    assert (done.returncode, done.stderr.startswith("error: cannot open xxx")) == (2, True)


def test_a_tilde_of_no_user_is_part_of_the_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    olm(f"{RENDER} --output-dir ~no-such-user/tree")
    assert Path("~no-such-user/tree/kustomization.yaml").is_file()


@pytest.mark.parametrize(
    "text", ["PW=hunter2", "env: [PW=hunter2]", "env: [{name: PW, value: *hunter2}]", "nodeSelector: hunter2"]
)
def test_a_malformed_config_is_not_quoted(text, tmp_path):
    (config := tmp_path / "config.yaml").write_text(text)
    (file := tmp_path / "operators.yaml").write_text(f"operators:\n- package: lamp\n  config:\n    {text}\n")
    for error in (refusal(f"{RENDER} --config", config), refusal("lock --catalog examples -f", file)):
        assert (error["code"], "hunter2" in json.dumps(error)) == ("invalid-file", False)
    assert "hunter2" not in json.dumps(refusal(f"{RENDER} --env PW:hunter2", status=2))
