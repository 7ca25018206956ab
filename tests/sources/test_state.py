import io
import json
import subprocess
import sys
from dataclasses import asdict

import pytest

from kubectl_olm.errors import RefusedError, UsageError
from kubectl_olm.model.platform import Platform, release
from kubectl_olm.model.state import ClusterState
from kubectl_olm.sources.state import dump_state, load_state
from tests.support.access import manifest
from tests.support.bundles import write_files
from tests.support.shared import shared

OLM = "operators.coreos.com/v1alpha1"
HEAD = f"apiVersion: {OLM}\nkind: Subscription\nmetadata: {{name: anvil}}\n"
ANVIL = manifest(OLM, "Subscription", "default", "anvil")


def load(folder, text, **options):
    (folder / "state.yaml").write_bytes(text.encode())
    return load_state([str(folder / "state.yaml")], **options)


@pytest.mark.parametrize(
    "text",
    [
        HEAD,
        f"---\n# nothing\n---\n{HEAD}---\n",
        "\ufeff" + HEAD.replace("\n", "\r\n"),
        json.dumps(ANVIL),
        json.dumps({"apiVersion": "v1", "kind": "List", "items": [ANVIL]}),
        json.dumps(
            {"apiVersion": OLM, "kind": "SubscriptionList", "items": [{"metadata": {"name": "anvil"}}]}
        ),
        f"{HEAD}---\napiVersion: v1\nkind: List\nitems: null\n",
    ],
)
def test_every_form_gives_the_same_object(tmp_path, text):
    state = load(tmp_path, text)
    assert state.objects == (ANVIL,)
    assert (state.live, state.global_namespaces) == (False, ("olm", "openshift-marketplace"))


def test_folders_and_stdin_add_up(tmp_path, monkeypatch):
    files = {name: HEAD.replace("anvil", name[-5]) for name in ("a.yml", "deep/b.yml", ".git/c.yml", "d.txt")}
    write_files(tmp_path, files)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(HEAD.encode())))
    assert [each.name for each in load_state([str(tmp_path), "-"]).subscriptions()] == ["a", "anvil", "b"]


def test_a_cluster_scoped_object_is_in_no_namespace(tmp_path):
    status = {"desired": {"version": "4.17.3"}}
    version = manifest("config.openshift.io/v1", "ClusterVersion", "stray", "version", status=status)
    state = load(
        tmp_path, "".join(map(json.dumps, [manifest("v1", "Namespace", "", "forge"), version, ANVIL]))
    )
    assert state.find("Namespace", "", "forge")
    assert state.platform.openshift == release("4.17.3")


def test_another_projects_subscription_is_left_alone(tmp_path):
    text = HEAD.replace(OLM, "messaging.knative.dev/v1") + "spec: {channel: {name: events}}\n"
    assert [
        sub.name for sub in load(tmp_path, f"{text}---\n{HEAD.replace('anvil', 'ours')}").subscriptions()
    ] == ["ours"]


@pytest.mark.parametrize("given", ["", "base", "base/kustomization.yaml"])
def test_a_kustomization_is_refused_with_the_pipe_that_builds_it(tmp_path, given):
    write_files(tmp_path, {"base/kustomization.yaml": "resources: [a.yaml]\n", "base/a.yaml": HEAD})
    with pytest.raises(UsageError) as caught:
        load_state([str(tmp_path / given)])
    assert caught.value.hints[0].commands[0].argv == ("kustomize", str(tmp_path / "base"))


def test_a_folder_is_read_without_the_files_that_hold_no_objects_and_says_how_many(tmp_path):
    others = {
        "etcd/health.json": "[1]",
        "rules.json": '{"status": "ok"}',
        "cut.yaml": "a: [",
        "gz.json": "\0",
    }
    write_files(tmp_path, others | {"deep/a.yaml": HEAD, "empty.yaml": ""})
    notices = []
    assert load_state([str(tmp_path)], warn=notices.append).objects == (ANVIL,)
    assert [notice.message.partition(" that")[0] for notice in notices] == ["passed over 4 files"]
    with pytest.raises(RefusedError, match=r"health\.json:1"):
        load_state([str(tmp_path / "etcd/health.json")])


@pytest.mark.parametrize(
    "text", [f"{HEAD}spec: [", HEAD.partition("\n")[2], f"{HEAD}spec: {{channel: 4.10}}"]
)
def test_a_broken_file_of_olms_objects_is_an_error_in_a_folder_too(tmp_path, text):
    write_files(tmp_path, {"a.yaml": HEAD, "b.yaml": text})
    with pytest.raises(RefusedError, match=r"b\.yaml:"):
        load_state([str(tmp_path)])


@pytest.mark.parametrize(
    "text",
    [
        "",
        json.dumps(manifest("v1", "Pod", "a", "web")),
        '{"kind": "NodeList", "apiVersion": "v1", "items": []}\n' * 2
        + "==== START logs for container a ====\n",
    ],
)
def test_a_dump_with_no_olm_object_is_refused(tmp_path, text):
    with pytest.raises(UsageError, match="holds no OLM objects"):
        load(tmp_path, text)


def test_a_missing_path_is_a_usage_error(tmp_path):
    with pytest.raises(UsageError, match=r"cannot open .*absent"):
        load_state([str(tmp_path / "absent")])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"{HEAD}spec:\n  channel: 4.10\n", r":5: spec.channel must be text, but 4.10 without quotes"),
        (f"{HEAD}spec: []\n", ":4: spec must be a mapping"),
        (f"{HEAD}status: {{conditions: [bad]}}\n", r":4: status.conditions\[0\] must be a mapping"),
        (f"{HEAD}---\nreplicas: 3\n", ":5: the document has no (apiVersion|kind)"),
        (f"{HEAD}---\n- a list\n", ":5: the document must be a mapping"),
        (f"{HEAD}spec: [\n", r":[45]: "),
        (HEAD.replace("{name: anvil}", "{}"), ":3: metadata has no name"),
        (
            f"apiVersion: {OLM}\nkind: CatalogSourceList\nitems:\n"
            "- metadata: {name: a}\n  spec: {priority: high}\n",
            r":5: items\[0\].spec.priority",
        ),
        ("apiVersion: v1\nkind: List\nitems: [3]\n", r":3: items\[0\] must be a mapping"),
    ],
)
def test_a_fault_is_an_error_at_its_line(tmp_path, text, message):
    with pytest.raises(RefusedError, match=rf"state\.yaml{message}") as caught:
        load(tmp_path, text)
    assert all(caught.value.hints)


def test_a_dump_reads_back_whole(tmp_path):
    platform = Platform(release("1.31.2"), release("4.18.1"))
    state = ClusterState((ANVIL,), platform, ("catalogs",), live=True, unread=frozenset({"Pod"}), time=7)
    text = json.dumps(dump_state(state))
    assert asdict(load(tmp_path, text)) == asdict(state)
    assert load(tmp_path, text, global_namespace="other").global_namespaces == ("other",)


def test_a_dump_holds_no_data_but_ours():
    ours = {"app.kubernetes.io/managed-by": "kubectl-olm"}
    theirs = manifest("v1", "ConfigMap", "a", "theirs", data={"key": "private"})
    theirs["metadata"]["annotations"] = {"kubectl.kubernetes.io/last-applied-configuration": "private"}
    secret = manifest("v1", "Secret", "a", "secret", ours, stringData={"key": "private"})
    catalog = manifest("v1", "ConfigMap", "a", "catalog", ours, data={"catalog.json": "{}"})
    dump = dump_state(ClusterState((theirs, secret, catalog)))
    assert "private" not in json.dumps(dump)
    assert catalog in dump["items"]


def test_all_that_the_real_olm_was_recorded_writing_is_accepted(tmp_path):
    lines = [line for trace in shared("traces").glob("*.jsonl") for line in trace.read_text().splitlines()]
    objects = [event["object"] for event in map(json.loads, lines) if "type" in event]
    originals = [found for found in objects if "olm.copiedFrom" not in found["metadata"].get("labels", ())]
    assert len(load(tmp_path, "\n".join(map(json.dumps, objects))).objects) == len(originals) > 1000


def test_reading_state_loads_no_kubernetes_client():
    script = "import sys, kubectl_olm.sources.state; sys.exit('kubernetes' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_what_only_the_console_reads_of_a_csv_is_dropped(tmp_path):
    crd = {"name": "anvils.forge.test", "kind": "Anvil", "version": "v1"}
    spec = {
        "icon": [{"base64data": "AA=="}],
        "customresourcedefinitions": {"owned": [crd | {"specDescriptors": []}]},
    }
    [csv] = load(
        tmp_path, json.dumps(manifest(OLM, "ClusterServiceVersion", "a", "anvil.v1", spec=spec))
    ).objects
    assert csv["spec"] == {"customresourcedefinitions": {"owned": [crd]}}
