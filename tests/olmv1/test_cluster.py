"""The life cycle on a real API server with OLM v1's CRDs, and our stand-in for its controllers."""

import contextlib
import ssl

import pytest

from kubectl_olm.targets.olmv1 import diagnose
from tests.olmv1.stand_in import Catalogd
from tests.olmv1.worlds import ANVIL, cluster_catalog, extension, serve, served, versions_in
from tests.support.catalog_server import kubelet
from tests.support.cli import olm, refusal
from tests.support.testbed.api import eventually
from tests.support.testbed.proxy import running_proxy
from tests.support.testbed.server import http_server
from tests.support.worlds import blobs_of

pytestmark = pytest.mark.cluster
CRD = "anvils.anvil.example"
YES = "--yes", "--timeout=60s"


def test_install_applies_what_render_prints_and_is_safe_to_run_again(v1, namespace, image):
    flags, digest = image
    v1.images[digest] = blobs_of(ANVIL)
    request = f"anvil@1.0.0 -n {namespace}"
    printed = olm(f"render {request} --target olmv1", *flags).objects
    assert olm(f"diff {request}", *flags, status=1).out
    applied = olm(f"install {request} -o json", *flags, *YES).json["objects"]
    assert [each["object"].split("/")[0] for each in applied] == [each["kind"] for each in printed]
    assert v1.api.get("ClusterCatalog", "forge")["spec"]["source"]["image"]["ref"].endswith(
        f"/forge@{digest}"
    )
    assert v1.api.get("Deployment", "anvil", namespace)["status"]["availableReplicas"] == 1
    again = olm(f"install {request} -o json", *flags).json
    assert {each["action"] for each in again["objects"]} == {"unchanged"}
    assert olm(f"diff {request}", *flags).out == ""

    deleted = olm("uninstall anvil -o json", *YES).json["deleted"]
    assert "ClusterCatalog/forge" in deleted
    assert v1.api.get("ClusterCatalog", "forge") is None


def test_an_upgrade_moves_the_pin_hop_by_hop(v1, namespace, tmp_path):
    serve(v1)
    olm(f"install anvil@1.0.0 -n {namespace}", *YES)
    [row] = olm("list -o json").json["operators"]
    assert [row[key] for key in ("version", "available", "catalog", "health")] == [
        "1.0.0",
        "1.2.0",
        "main",
        "Succeeded",
    ]
    assert versions_in(olm("upgrade -o json", *YES).json) == ["1.1.0", "1.2.0"]
    assert v1.installed == ["anvil.v1.0.0", "anvil.v1.1.0", "anvil.v1.2.0"]
    assert "nothing to approve" in olm("approve").err
    assert olm("doctor --dump", tmp_path / "dump.yaml").out == "No problems found.\n"
    assert "1.2.0" in olm("list --state", tmp_path / "dump.yaml").out


def test_an_upgrade_frees_a_pin_that_a_sync_has_put_too_far_ahead(v1, namespace):
    serve(v1)
    olm(f"install anvil@1.0.0 -n {namespace}", *YES)
    v1.api.patch("ClusterExtension", "anvil", None, {"spec": {"source": {"catalog": {"version": "1.2.0"}}}})
    fix = eventually(
        lambda: olm("doctor -o json", status=None).json["findings"][0]["fix"].split("move the pin")[1]
    )
    olm(fix.partition("kubectl olm ")[2], *YES)
    assert v1.installed == ["anvil.v1.0.0", "anvil.v1.1.0", "anvil.v1.2.0"]


def test_a_hop_whose_pods_crash_stops_the_upgrade_there(v1, namespace, monkeypatch, tmp_path):
    monkeypatch.setattr(diagnose, "RELOADING", 0)
    serve(v1)
    olm(f"install anvil@1.0.0 -n {namespace}", *YES)
    v1.crashing.add("anvil.v1.1.0")
    assert refusal("upgrade anvil", *YES)["code"] == "deployment-unready"
    assert refusal("upgrade anvil", *YES)["code"] == "deployment-unready"
    assert v1.installed == ["anvil.v1.0.0", "anvil.v1.1.0"]
    live = olm("doctor anvil -o json --dump", tmp_path / "dump.yaml", status=1).json
    assert live == olm("doctor -o json --state", tmp_path / "dump.yaml", status=1).json
    assert live["findings"][0]["object"] == f"Deployment/{namespace}/anvil"
    v1.api.kubectl("annotate", "clusterextension", "anvil", "kubectl-olm/passing-")
    assert "anvil 1.2.0 is running" in olm("upgrade anvil", *YES).out


def test_an_upgrade_that_another_has_overtaken_leaves_the_pin_alone(v1, namespace, tmp_path):
    serve(v1)
    olm(f"install anvil@1.0.0 -n {namespace}", *YES)
    with running_proxy(v1.api, tmp_path) as proxy:

        def overtake(method, path, body):
            if (
                method == "PATCH"
                and "clusterextensions" in path
                and "dryRun" not in path
                and not v1.installed[1:]
            ):
                for version in ("1.1.0", "1.2.0"):
                    pin = {"spec": {"source": {"catalog": {"version": version}}}}
                    v1.api.patch("ClusterExtension", "anvil", None, pin)
                    eventually(lambda version=version: f"anvil.v{version}" in v1.installed)

        proxy.before = overtake
        error = refusal("upgrade anvil@1.1.0", *YES, "--kubeconfig", proxy.kubeconfig)
    assert error["code"] == "changed-meanwhile"
    assert v1.api.get("ClusterExtension", "anvil")["spec"]["source"]["catalog"]["version"] == "1.2.0"


def test_list_does_not_blame_the_controller_for_a_new_spec_nor_the_account_for_a_namespace(v1, namespace):
    serve(v1)
    v1.reconcile = lambda: None
    v1.api.apply(extension(spec={"namespace": namespace}, version="1.0.0"))
    assert olm("list -o json").json["operators"][0]["health"] == "namespace-missing"
    v1.api.kubectl("create", "namespace", namespace)
    assert olm("list -o json").json["operators"][0]["health"] == "Pending"


def test_a_wait_stops_on_what_v1_reports(v1, namespace):
    serve(v1)
    v1.failures["anvil.v1.2.0"] = 'unsupported resource "a" with kind "Job"'
    error = refusal(f"install anvil -n {namespace}", *YES)
    assert (error["code"], 'kind "Job"' in error["message"]) == ("unsupported-bundle", True)


def test_a_catalog_that_does_not_load_stops_before_any_extension(v1, namespace, image):
    error = refusal(f"install anvil -n {namespace}", *image[0], *YES)
    assert (error["code"], "manifest unknown" in error["message"]) == ("catalog-unreachable", True)
    assert v1.api.list("ClusterExtension") == []


def test_nothing_is_applied_where_one_operator_is_refused(v1, namespace, tmp_path):
    serve(v1, ANVIL | {"hammer": {"1.0.0": {"needs": ["anvil >=1.0.0"]}}})
    assert refusal(f"install anvil hammer -n {namespace}", *YES)["code"] == "unsupported-bundle"
    assert (
        refusal(f"install anvil -n {namespace}", served(tmp_path, ANVIL, "mian"), *YES)["code"]
        == "catalog-missing"
    )
    assert v1.api.get("Namespace", namespace) is None


def test_the_clusters_own_catalog_is_not_overwritten(v1, image):
    v1.api.apply(cluster_catalog("forge"))
    assert refusal("install anvil", *image[0], *YES)["code"] == "catalog-conflict"


@pytest.mark.parametrize("word", ["'anvil@>=1.0.0 !1.1.0 || 2.1' --pin none", "anvil --channel Fast_Lane"])
def test_the_api_server_takes_what_we_render(v1, namespace, word):
    serve(v1, ANVIL | {"anvil/Fast_Lane": {"1.2.0": {}}})
    assert "Nothing was changed" in olm(f"install {word} -n {namespace} --dry-run=server").out


def test_uninstall_keeps_the_data_unless_told_otherwise(v1, namespace):
    serve(v1)
    olm(f"install anvil -n {namespace}", *YES)
    v1.api.create(
        {
            "apiVersion": "anvil.example/v1",
            "kind": "Anvil",
            "metadata": {"name": "mine", "namespace": namespace},
        }
    )
    result = olm("uninstall anvil -o json", *YES).json
    assert f"CustomResourceDefinition/{CRD}" in result["kept"]
    # With no owner, the garbage collector will never come for it.
    assert "ownerReferences" not in v1.api.get("CustomResourceDefinition", CRD)["metadata"]
    assert v1.api.get("Anvil", "mine", namespace)
    gone = [
        ("ClusterExtension", "anvil"),
        ("ClusterRole", "anvil"),
        ("Deployment", "anvil"),
        ("Secret", "release-anvil"),
    ]
    assert [kind for kind, name in gone if v1.api.get(kind, name, namespace)] == []
    assert v1.api.get("ClusterCatalog", "main")
    assert olm("uninstall anvil -o json", *YES).json["deleted"] == []
    assert refusal("uninstall anvl", *YES)["code"] == "not-installed"

    deleted = olm("uninstall anvil --delete-crds -o json", *YES).json["deleted"]
    assert deleted == [f"Anvil/{namespace}/mine", f"CustomResourceDefinition/{CRD}"]
    eventually(lambda: v1.api.get("CustomResourceDefinition", CRD) is None)


def test_an_interrupted_uninstall_is_taken_up(v1, namespace):
    serve(v1)
    olm(f"install anvil -n {namespace}", *YES)
    v1.api.kubectl("delete", "clusterextension", "anvil", "--cascade=orphan")
    assert f"Deployment/{namespace}/anvil" in olm("uninstall anvil -o json", *YES).json["deleted"]
    assert v1.api.get("Deployment", "anvil", namespace) is None


def test_browsing_reads_catalogd_once(v1):
    serve(v1)
    for line in ("search anv", "show anvil", "graph anvil"):
        assert "1.2.0" in olm(line).out
    assert v1.catalogd.requests == ["/catalogs/main/api/v1/all"]


def test_a_catalog_that_moves_on_during_its_download_is_not_kept(v1, monkeypatch):
    serve(v1)
    answer, image = Catalogd.do_GET, f"registry.example/main@sha256:{'f' * 64}"
    v1.images[image.partition("@")[2]] = blobs_of({"anvil": {"2.0.0": {}}})

    def move_on_and_answer(handler):
        v1.api.apply(cluster_catalog(image=image))
        eventually(lambda: image in str(v1.api.get("ClusterCatalog", "main")["status"]))
        answer(handler)

    monkeypatch.setattr(Catalogd, "do_GET", move_on_and_answer)
    assert olm("plan anvil -o json", status=1).json["error"]["code"] == "source-changed"
    assert versions_in(olm("plan anvil -o json").json) == ["2.0.0"]


def test_a_download_that_breaks_off_is_no_catalog(v1):
    serve(v1)
    v1.catalogd.cut_at = 100
    assert "the catalog main cannot be read" in olm("plan anvil", status=None).err
    v1.catalogd.cut_at = None
    assert versions_in(olm("plan anvil -o json").json) == ["1.2.0"]


def test_without_catalogd_its_image_is_read(v1, image):
    (flag, plain), digest = image
    v1.images[digest], v1.catalogd.cut_at = blobs_of(ANVIL), 0
    v1.api.apply(cluster_catalog(image=flag.removeprefix("--catalog=").replace(":v1", f"@{digest}")))
    eventually(lambda: v1.api.get("ClusterCatalog", "main")["status"]["urls"])
    assert versions_in(olm("plan anvil -o json", plain).json) == ["1.2.0"]
    assert v1.catalogd.requests


def test_catalogd_is_reached_over_tls_through_a_port_forward(v1, namespace):
    api, tls = v1.api, ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(api.certificate, api.folder / "tls.key")

    class Secure(Catalogd):
        def setup(self):
            self.request = tls.wrap_socket(self.request, server_side=True)
            super().setup()

        def finish(self):
            with contextlib.closing(self.request):
                super().finish()

    def create(kind, **spec):
        metadata = {"name": "catalogd", "namespace": namespace, "labels": {"app": "catalogd"}}
        api.create(
            {"apiVersion": "v1", "kind": kind, "metadata": metadata, **({"spec": spec} if spec else {})}
        )

    api.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}})
    create("ServiceAccount")
    create(
        "Pod", nodeName=namespace, serviceAccountName="catalogd", containers=[{"name": "main", "image": "x"}]
    )
    create("Service", selector={"app": "catalogd"}, ports=[{"port": 443, "targetPort": 8443}])
    api.patch_status("Pod", "catalogd", namespace, {"conditions": [{"type": "Ready", "status": "True"}]})
    v1.base = f"https://catalogd.{namespace}.svc"
    serve(v1)
    with http_server(Secure) as secure, kubelet(api, namespace) as node:
        secure.blobs, secure.requests, secure.cut_at = v1.catalogd.blobs, [], None
        node.ports["catalogd", 8443] = secure.server_port
        result = olm("plan anvil -o json")
    assert (versions_in(result.json), result.err) == (["1.2.0"], "")
