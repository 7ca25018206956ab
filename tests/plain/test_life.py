"""Installing, upgrading and removing plain manifests on a real API server."""

import base64
import itertools
import json
from pathlib import Path

import pytest
import yaml

from tests.plain.forge import RBAC, rule, shipped, webhook
from tests.plain.site import Site, cleared_afterwards
from tests.support.access import user_who_may
from tests.support.cli import olm, refusal
from tests.support.testbed.proxy import Answer
from tests.support.testbed.server import running_api_server

ANVIL = {
    "apiVersion": "forge.example/v1",
    "kind": "Anvil",
    "metadata": {"name": "mine", "namespace": "default"},
}
UNPULLABLE = {"containers": [{"name": "manager", "image": "registry.example/missing:1"}]}


@pytest.fixture
def site(cluster, forge, namespace, monkeypatch):
    monkeypatch.setattr("kubectl_olm.diagnose.pods._PULL_REMEDIES", [("", "check the image", 0)])  # No grace.
    with cleared_afterwards(cluster):
        yield Site(cluster, forge, namespace)


def test_a_whole_life(site, tmp_path):
    site.forge.add("coal")
    needs = ("coal", ">=1.0.0")
    site.forge.add(needs=needs, others=[shipped("ConfigMap", "old")])
    site.forge.add(version="1.1.0", after="1.0.0", needs=needs, others=[shipped("ConfigMap", "passing")])
    site.forge.add(version="1.2.0", after="1.1.0", needs=needs)
    with site.cluster.proxy() as proxy:
        site.run("install anvil@1.0.0 --env TOKEN=hunter22 --kubeconfig", proxy.kubeconfig)
        written = [path.partition("?")[0].rpartition("/")[2] for _, path in proxy.writes]
        assert written[:2] == [site.namespace, "kubectl-olm.coal"]
        assert written.index("kubectl-olm.anvil") > max(i for i, name in enumerate(written) if "coal" in name)
        proxy.requests.clear()
        site.run("install anvil --kubeconfig", proxy.kubeconfig)
        assert proxy.writes == []
    site.cluster.create(ANVIL)
    assert not site.run("diff anvil")["differs"]
    rows = {
        row["package"]: (row["version"], row["available"], row["health"])
        for row in site.run("list")["operators"]
    }
    assert rows == {"anvil": ("1.0.0", "1.2.0", "Succeeded"), "coal": ("1.0.0", "", "Succeeded")}

    upgrade = site.run("upgrade anvil")
    assert [s["bundles"][0]["version"] for s in upgrade["namespaces"][0]["steps"]] == ["1.1.0", "1.2.0"]
    assert [(r["from"], r["to"]) for r in upgrade["review"]] == [("1.0.0", "1.2.0")]
    assert {"object": f"ConfigMap/{site.namespace}/old", "action": "deleted"} in upgrade["objects"]
    assert site.cluster.get("Deployment", "anvil", site.namespace)["metadata"]["generation"] >= 3
    assert site.container()["env"] == [{"name": "TOKEN", "value": "hunter22"}]
    assert not site.objects() & {"ConfigMap/old", "ConfigMap/passing"}
    assert site.run("doctor --dump", tmp_path / "dump.yaml")["findings"] == []
    assert olm("doctor -o json --state", tmp_path / "dump.yaml").json["findings"] == []
    config_maps = json.dumps(site.cluster.list("ConfigMap", site.namespace))
    assert "hunter22" not in config_maps + json.dumps(upgrade) + (tmp_path / "dump.yaml").read_text()

    assert site.refusal("uninstall coal")["code"] == "still-needed"
    site.run("uninstall anvil coal")
    assert site.objects() == set()
    assert site.cluster.get("Anvil", "mine", "default")
    site.run("uninstall anvil --delete-crds --target plain")
    assert site.run("uninstall coal --dry-run --delete-crds --target plain")["deleted"] == [
        "CustomResourceDefinition/coals.forge.example"
    ]


def test_what_is_missing_is_said_before_anything_is_applied(site):
    monitor = shipped("ServiceMonitor", "metrics", "monitoring.coreos.com/v1", spec={})
    conversion = webhook(kind="ConversionWebhook", conversionCRDs=["anvils.forge.example"])
    site.forge.add(others=[monitor], webhookdefinitions=[webhook(), conversion], modes=["AllNamespaces"])
    assert "no cert-manager" in site.refusal("install anvil")["message"]
    site.serve("cert-manager.io", "Issuer", "Certificate")
    assert "Prometheus" in site.refusal("install anvil")["message"]
    assert site.cluster.get("Namespace", site.namespace) is None
    site.run("install anvil --force")
    site.run("install anvil")
    assert site.cluster.get("Certificate", "anvil-service-cert", site.namespace)
    site.run("uninstall anvil")
    crd = site.cluster.get("CustomResourceDefinition", "anvils.forge.example")
    assert crd["spec"]["conversion"] == {"strategy": "None"}


def test_an_upgrade_changes_what_an_apply_cannot(site):
    site.serve("cert-manager.io", "Issuer", "Certificate")
    conversion = webhook(kind="ConversionWebhook", conversionCRDs=["anvils.forge.example"])
    selector = {"matchExpressions": [{"key": "app", "operator": "Exists"}]}
    site.forge.add(webhookdefinitions=[conversion], modes=["AllNamespaces"])
    site.forge.add(version="1.1.0", after="1.0.0", rollout={"strategy": {"type": "Recreate"}})
    site.forge.add(version="1.2.0", after="1.1.0", rollout={"selector": selector})
    site.run("install anvil@1.0.0 --env A=b")
    [cluster] = yaml.safe_load(site.cluster.kubeconfig.read_text())["clusters"]
    ca = base64.b64encode(Path(cluster["cluster"]["certificate-authority"]).read_bytes()).decode()
    injected = {"spec": {"conversion": {"webhook": {"clientConfig": {"caBundle": ca}}}}}
    site.cluster.patch("CustomResourceDefinition", "anvils.forge.example", None, injected)
    assert "remade" in [warning["code"] for warning in site.run("upgrade anvil")["warnings"]]
    assert site.cluster.get("Deployment", "anvil", site.namespace)["spec"]["selector"] == selector
    assert site.container()["env"] == [{"name": "A", "value": "b"}]


def test_what_is_somebody_elses_is_neither_overwritten_nor_deleted(site):
    name = site.namespace
    site.forge.add(others=[shipped("ClusterRole", name, RBAC, rules=[rule("pods")])])
    theirs = site.cluster.apply(shipped("ClusterRole", name, RBAC, rules=[rule("secrets")]))
    error = site.refusal("install anvil")
    assert (error["code"], site.objects()) == ("foreign-object", set())
    site.cluster.delete("ClusterRole", name)
    site.run("install anvil")
    site.cluster.delete("ClusterRole", name)
    [finding] = site.run("doctor", status=1)["findings"]
    assert (finding["code"], finding["object"]) == ("object-missing", f"ClusterRole/{name}")
    site.cluster.apply(shipped("ClusterRole", name, RBAC, rules=theirs["rules"]))
    site.run("uninstall anvil")
    assert site.cluster.get("ClusterRole", name)["rules"] == [rule("secrets")]
    site.cluster.delete("ClusterRole", name)


def test_a_second_install_may_not_watch_the_same_and_keeps_what_they_share(site):
    other = Site(site.cluster, site.forge, f"{site.namespace}-b")
    site.forge.add()
    site.run("install anvil --watch-namespace", site.namespace)
    assert other.refusal("install anvil")["code"] == "api-conflict"
    other.run("install anvil --watch-namespace", other.namespace)
    assert site.refusal("uninstall anvil --delete-crds")["code"] == "crd-in-use"
    site.run("uninstall anvil")
    assert other.run("doctor")["findings"] == []


def test_a_hop_that_cannot_start_stops_only_its_operator_and_a_later_one_mends_it(site):
    site.forge.add()
    site.forge.add(version="1.1.0", after="1.0.0", pod=UNPULLABLE)
    for old, new in itertools.pairwise(["", "1.0.0", "1.1.0", "1.2.0", "1.3.0"]):
        site.forge.add("coal", new, after=old)
    site.run("install anvil@1.0.0 coal@1.0.0")
    error = site.refusal("upgrade")
    assert "cannot pull registry.example/missing:1" in error["message"]
    rows = [(row["version"], row["pendingCSV"], row["health"]) for row in site.run("list")["operators"]]
    assert rows == [("1.0.0", "anvil.v1.1.0", "deployment-unready"), ("1.3.0", "", "Succeeded")]
    assert site.refusal("install anvil@1.0.0")["code"] == "downgrade"
    site.forge.add(version="1.2.0", after="1.1.0")
    site.run("upgrade anvil")
    assert site.container()["image"].endswith(":1.2.0")


def test_a_run_that_is_cut_off_leaves_nothing_that_the_inventory_does_not_list(site):
    site.forge.add(others=[shipped("ConfigMap", "old")])
    with site.cluster.proxy() as proxy:
        proxy.before = lambda method, path, _: (
            Answer(422) if "deployments/" in path and method == "PATCH" and "dryRun" not in path else None
        )
        site.refusal("install anvil --kubeconfig", proxy.kubeconfig)
    assert "ConfigMap/old" in site.objects()
    assert [finding["code"] for finding in site.run("doctor")["findings"]] == ["unfinished"]
    site.forge.add(version="1.1.0", after="1.0.0")
    site.run("install anvil")
    assert "ConfigMap/old" not in site.objects()


def test_config_that_was_lost_and_an_inventory_that_was_damaged_are_not_passed_over(site):
    site.forge.add()
    site.run("install anvil --env A=b")
    site.cluster.delete("Deployment", "anvil", site.namespace)
    assert site.refusal("install anvil")["code"] == "config-lost"
    site.cluster.patch("ConfigMap", "kubectl-olm.anvil", site.namespace, {"data": {"bundle": "{"}})
    assert (
        site.refusal("install anvil")["code"]
        == site.refusal("uninstall anvil --target plain")["code"]
        == "invalid-inventory"
    )
    site.cluster.delete("ConfigMap", "kubectl-olm.anvil", site.namespace)
    site.run("install anvil --env A=b")


def test_with_no_olm_install_names_the_command_that_works(tmp_path, monkeypatch):
    with running_api_server(tmp_path, olm=False) as server:
        monkeypatch.setenv("KUBECONFIG", str(server.kubeconfig))
        error = refusal("install bakery@1.1.0 -n shop", status=3)
        assert "olm install bakery@1.1.0 -n shop --target plain --catalog operatorhub" in str(
            error["hints"][0]
        )
        error = refusal("install bakery --catalog examples", status=3)
        assert "olm install bakery --catalog examples --target plain" in str(error["hints"][0])
        olm("install bakery --catalog examples --target plain --dry-run=server")
        user = user_who_may(server, "default", ["list", "get"], ["configmaps", "deployments", "pods"])
        assert olm(f"list -n default --as {user} -o json").json["operators"] == []
        olm(f"doctor -n default --as {user}")
        error = refusal(f"install bakery --catalog examples -n default --as {user}", status=3)
        assert error["hints"] == ["ask an administrator for a ClusterRole that allows list on configmaps"]


def test_no_key_is_lost_once_a_config_map_has_lost_its_mark(site):
    site.forge.add(others=[shipped("ConfigMap", "settings", data={"a": "1"})])
    site.forge.add(version="1.1.0", after="1.0.0", others=[shipped("ConfigMap", "settings", data={"a": "2"})])
    site.run("install anvil@1.0.0")
    site.cluster.kubectl("annotate", "-n", site.namespace, "configmap/settings", "kubectl-olm/shipped-")
    site.run("upgrade anvil")
    assert site.cluster.get("ConfigMap", "settings", site.namespace)["data"] == {"a": "1"}


@pytest.mark.parametrize("field", ["data", "stringData"])
def test_what_a_user_wrote_into_a_bundles_secret_or_config_map_stays(site, field):
    def encoded(text):
        return base64.b64encode(text.encode()).decode()

    def settings(default):
        password = encoded(default) if field == "data" else default
        return [
            shipped("Secret", "login", **{field: {"password": password, "token": password}}),
            shipped("ConfigMap", "settings", data={"mine": default, "theirs": default}),
        ]

    def data():
        found = (("Secret", "login"), ("ConfigMap", "settings"))
        return [site.cluster.get(kind, name, site.namespace)["data"] for kind, name in found]

    def expected(default):
        return [
            {"password": encoded("hunter22"), "token": encoded(default)},
            {"mine": "x", "theirs": default},
        ]

    site.forge.add(others=settings("one"))
    site.forge.add(version="1.1.0", after="1.0.0", others=settings("two"))
    site.forge.add(version="1.2.0", after="1.1.0", others=settings("three"))
    assert not [
        found for found in site.run("install anvil@1.0.0")["warnings"] if found["code"] == "edit-kept"
    ]
    site.cluster.patch("Secret", "login", site.namespace, {"data": {"password": encoded("hunter22")}})
    site.cluster.patch("ConfigMap", "settings", site.namespace, {"data": {"mine": "x"}})

    warnings = site.run("install anvil --env A=secret-value")["warnings"]
    assert [found["code"] for found in warnings] == ["edit-kept", "edit-kept"]
    assert (data(), site.run("diff anvil")["differs"]) == (expected("one"), False)
    shown = json.dumps(site.run("diff anvil@1.1.0", status=1)["objects"])
    assert "+  token: '*** (new)'" in shown
    assert not [text for text in ("hunter22", encoded("hunter22"), "secret-value") if text in shown]
    site.run("upgrade anvil")
    assert data() == expected("three")

    site.cluster.kubectl("set", "env", "-n", site.namespace, "deployment/anvil", "A=rotated")
    site.cluster.kubectl(
        "annotate", "-n", site.namespace, "deployment/anvil", "k.example/original=secret-value"
    )
    shown = json.dumps(site.run("diff anvil", status=1)["objects"])
    assert ("changed by hand" in shown, "rotated" in shown, "secret-value" in shown) == (True, False, False)

    site.cluster.patch("ConfigMap", "settings", site.namespace, {"data": {"mine": None}})
    site.run("install anvil")
    assert data()[1] == {"mine": "three", "theirs": "three"}


@pytest.mark.parametrize("how", [[], ["--server-side"]], ids=["client-side", "server-side"])
def test_config_that_a_sync_has_set_is_gone_once_it_is_replaced(site, tmp_path, how):
    def config(name, **content):
        (tmp_path / name).write_text(json.dumps(content))
        return f"--config={tmp_path / name}"

    def deployment():
        return site.cluster.get("Deployment", "anvil", site.namespace)

    site.forge.add()
    site.forge.add(version="1.1.0", after="1.0.0")
    first = config(
        "first.yaml",
        env=[{"name": "OLD", "value": "old-secret"}],
        envFrom=[{"secretRef": {"name": "old-source"}}],
        volumes=[{"name": "old-volume", "emptyDir": {}}],
        volumeMounts=[{"name": "old-volume", "mountPath": "/old-mount"}],
        tolerations=[{"key": "old-pool", "operator": "Exists"}],
        nodeSelector={"disk": "old-disk"},
        resources={"limits": {"example.com/old-card": "1"}},
    )
    rendered = olm("render anvil@1.0.0 --target plain -n", site.namespace, site.forge.catalog, first).out
    site.cluster.kubectl("apply", *how, "-f", "-", stdin=rendered)
    site.cluster.kubectl("set", "env", "deployment/anvil", "-n", site.namespace, "BY_HAND=1")

    second = config("second.yaml", env=[{"name": "NEW", "value": "1"}])
    site.run("install anvil@1.0.0", second)
    assert "old-" not in json.dumps(deployment()["spec"])
    assert {variable["name"] for variable in site.container()["env"]} == {"BY_HAND", "NEW"}
    for replica_set in site.cluster.list("ReplicaSet", site.namespace):
        assert ("NEW" in json.dumps(replica_set["spec"])) != ("old-" in json.dumps(replica_set["spec"]))
    assert not site.run("diff anvil@1.0.0", second)["differs"]

    site.run("install anvil@1.0.0", config("none.yaml"))
    site.run("upgrade anvil")
    assert site.container()["env"] == [{"name": "BY_HAND", "value": "1"}]
    assert "NEW" not in json.dumps(deployment()["metadata"]["annotations"])
