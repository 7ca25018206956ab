import shlex
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from kubectl_olm.diagnose.clock import timestamp_now
from tests.diagnose.bench import package_blobs
from tests.lifecycle.site import Site, write_catalog
from tests.support.cli import olm
from tests.support.testbed.api import eventually

CRDS = ["ovens.bakery.example.com", "shelves.pantry.example.com"]


def add_shelf(site, **metadata):
    metadata |= {"name": "flour", "namespace": site.namespace}
    site.cluster.create({"apiVersion": "pantry.example.com/v1", "kind": "Shelf", "metadata": metadata})


def test_keeps_dependencies_and_data_and_says_so(site):
    site.run("install bakery@1.1.0")
    add_shelf(site)
    assert "Nothing was changed" in site.run("uninstall bakery --dry-run").out
    assert site.running() == ["bakery.v1.1.0", "pantry.v1.1.0"]

    result = olm("uninstall bakery --yes -o json").json
    assert result["kept"] == [
        f"ClusterServiceVersion/{site.namespace}/pantry.v1.1.0",
        f"CustomResourceDefinition/{CRDS[0]}",
        f"Namespace/{site.namespace}",
    ]
    assert (site.running(), site.names("Subscription")) == (["pantry.v1.1.0"], ["pantry"])
    assert site.get("InstallPlan", "kubectl-olm-allow-list")["spec"]["clusterServiceVersionNames"] == [
        "pantry.v1.1.0"
    ]

    site.run("uninstall pantry")
    assert site.running() == site.names("Subscription") == site.names("OperatorGroup") == []
    assert site.get("Shelf", "flour")
    assert all(site.cluster.get("CustomResourceDefinition", name) for name in CRDS)


@pytest.mark.parametrize("pin", ["plan", "catalog"])
def test_refuses_to_break_a_dependent_and_takes_its_catalog_along(cluster, namespace, pin):
    site = Site(cluster, namespace)
    site.run(f"install bakery --catalog examples --pin {pin}")
    error = site.refusal("uninstall pantry")
    assert (error["code"], error["dependents"]) == ("still-needed", ["bakery"])
    assert f"kubectl olm uninstall bakery pantry -n {namespace}" in error["hints"][0]

    site.run("uninstall bakery pantry")
    assert site.running() == site.names("CatalogSource") == site.names("Service") == []


def test_custom_resources_go_first_while_their_operator_runs(site):
    site.run("install pantry")
    add_shelf(site, finalizers=["pantry.example.com/empty"])
    stuck = site.refusal("uninstall pantry --delete-crds --timeout 1s", status=3)
    assert f"Shelf/{site.namespace}/flour" in stuck["message"]
    assert site.running() == ["pantry.v1.2.0"]

    finalize = ("Shelf", "flour", site.namespace, {"metadata": {"finalizers": None}})
    operator = threading.Timer(1, site.cluster.patch, finalize)
    operator.start()
    site.run("uninstall pantry --delete-crds")
    operator.join()
    assert site.running() == []
    eventually(lambda: site.cluster.get("CustomResourceDefinition", CRDS[1]) is None, "the CRD to go")


def test_a_finalizer_that_the_operator_will_never_see_is_named(site):
    site.run("install pantry --watch-namespace", site.namespace)
    stray = {"name": site.namespace, "namespace": "default", "finalizers": ["pantry.example.com/empty"]}
    site.cluster.create({"apiVersion": "pantry.example.com/v1", "kind": "Shelf", "metadata": stray})
    error = site.refusal("uninstall pantry --delete-crds")
    assert error["code"] == "deletion-stuck"
    assert "does not watch namespace default" in error["message"]

    site.cluster.kubectl(*shlex.split(error["hints"][0].splitlines()[1])[1:])
    site.run("uninstall pantry --delete-crds")
    assert site.running() == []


def test_what_goes_with_the_csv_is_listed(site, tmp_path):
    def shipping(version, manifests):
        manifests.append({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "settings"}})

    site.serving(write_catalog(tmp_path / "catalog", package_blobs("kiln", shipping))).run("install kiln")
    site.cluster.kubectl("create", "configmap", "mine", "-n", site.namespace)
    deleted = site.run("uninstall kiln -o json").json["deleted"]
    assert [name for name in deleted if name.startswith("ConfigMap")] == [
        f"ConfigMap/{site.namespace}/settings"
    ]
    eventually(lambda: not site.get("ConfigMap", "settings"), "the ConfigMap to go")


def test_a_crd_that_another_install_uses_is_not_deleted(site):
    other = Site(site.cluster, f"{site.namespace}-b")
    other.catalog = site.catalog
    for each in (site, other):
        each.run("install pantry --watch-namespace", each.namespace)
    assert olm("uninstall pantry --yes -o json", status=2).json["error"]["code"] == "ambiguous-namespace"
    error = site.refusal("uninstall pantry --delete-crds")
    assert (error["code"], other.namespace in error["message"]) == ("crd-in-use", True)


def test_a_csv_that_lost_its_subscription_is_found(site):
    site.run("install lamp")
    site.cluster.delete("Subscription", "lamp", site.namespace)
    assert site.refusal("uninstall lump")["code"] == "not-installed"
    site.run("uninstall lamp")
    assert site.running() == []


def test_crds_that_outlived_their_operator_are_named_and_not_deleted(site):
    site.run("install pantry")
    site.run("uninstall pantry")
    if not site.cluster.real:  # What OLM leaves behind.
        trace = f"pantry.{site.namespace}"
        site.cluster.create(
            {"apiVersion": "operators.coreos.com/v1", "kind": "Operator", "metadata": {"name": trace}}
        )
        site.cluster.kubectl("label", "crd", CRDS[1], f"operators.coreos.com/{trace}=")
    assert site.refusal("uninstall pantry --delete-crds")["hints"][-1].endswith(f"delete crd {CRDS[1]}")
    assert site.cluster.get("CustomResourceDefinition", CRDS[1])


def test_a_csv_that_a_plan_brings_back_at_once_goes_too(site):
    """The real OLM sometimes runs a plan again that has just completed."""
    site.run("install pantry")
    csv = site.get("ClusterServiceVersion", "pantry.v1.2.0")
    metadata = {key: csv["metadata"][key] for key in ("name", "namespace", "annotations")}
    [plan] = [plan for plan in site.by_hand().plans() if plan["spec"]["approved"]]
    ended = {"type": "Installed", "status": "True", "lastTransitionTime": timestamp_now()}
    site.cluster.patch_status(
        "InstallPlan", plan["metadata"]["name"], site.namespace, {"conditions": [ended]}
    )

    def run_again():
        eventually(lambda: not site.get("ClusterServiceVersion", "pantry.v1.2.0"), "the CSV to go")
        time.sleep(0.5)
        return site.cluster.create(csv | {"metadata": metadata})

    with ThreadPoolExecutor() as olm_itself:
        again = olm_itself.submit(run_again)
        site.run("uninstall pantry")
    assert again.result()
    assert site.running() == []
