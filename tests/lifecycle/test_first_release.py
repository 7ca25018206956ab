"""What the first release wrote keeps working, and the config that it put into CSVs is taken out."""

import json
import shutil
import threading
from pathlib import Path

import pytest
import yaml

from kubectl_olm.resources import CATALOGS
from tests.lifecycle.site import Site, is_change
from tests.support.cli import olm
from tests.support.testbed.api import eventually
from tests.support.testbed.olm import plans, subscriptions

RELEASED = Path(__file__).parent / "released"
CSV = "ClusterServiceVersion"
PROXY = "http://user:hunter-1-x@proxy.example"


@pytest.fixture
def shop(cluster):
    return Site(cluster, "shop").serving(CATALOGS / "examples")


def checkout(pin, folder):
    return shutil.copytree(RELEASED / pin, folder / pin) / "operators.yaml"


def findings(site):
    result = site.run("doctor -o json", status=None)
    assert PROXY not in result.out + result.err
    return [finding["code"] for finding in result.json["findings"]]


def holders(site):
    """The CSVs that hold the config, copies included."""
    return [csv for csv in site.cluster.list(CSV) if PROXY in json.dumps(csv)]


def assert_only_the_pod_has_the_config(site, csv):
    assert site.running() == [csv]
    assert PROXY not in json.dumps(site.get(CSV, csv))
    assert PROXY in json.dumps(site.get("Deployment", "pantry")["spec"])
    eventually(lambda: not holders(site), "OLM to update its copies")
    assert "config-in-csv" not in findings(site)
    assert not any(PROXY in json.dumps(plan) for plan in site.by_hand().plans())


@pytest.mark.parametrize("pin", ["plan", "catalog"])
def test_its_lock_holds_and_its_tree_is_rendered_anew(tmp_path, pin):
    file = checkout(pin, tmp_path)
    olm("lock --check -f", file)
    olm("render --check --output-dir", file.parent / "rendered", "-f", file, status=1)
    olm("render --output-dir", file.parent / "rendered", "-f", file)
    manifests = list(yaml.safe_load_all((file.parent / "rendered/shop/manifests.yaml").read_text()))
    [subscription] = [manifest for manifest in manifests if manifest["kind"] == "Subscription"]
    record = json.loads(subscription["metadata"]["annotations"]["kubectl-olm/record"])
    assert [hop["csv"] for hop in record["hops"]] == ["pantry.v1.0.0", "pantry.v1.1.0"]


def test_its_tree_is_approved_by_the_allow_list(shop):
    shop.cluster.kubectl("apply", "-k", RELEASED / "plan/rendered")
    assert shop.run("approve -o json").json["approved"] == ["shop/pantry.v1.1.0"]
    shop.by_hand().pending_plan("pantry.v1.2.0")
    assert shop.run("approve -o json").json["approved"] == []
    assert_only_the_pod_has_the_config(shop, "pantry.v1.1.0")


@pytest.mark.parametrize(
    ("line", "csv"), [("install pantry", "pantry.v1.1.0"), ("upgrade pantry", "pantry.v1.2.0")]
)
def test_the_config_that_its_upgrade_left_in_a_csv_is_taken_out(shop, line, csv):
    scene = shop.by_hand()
    for manifest in yaml.safe_load_all((RELEASED / "cluster.yaml").read_text()):
        ours = manifest["kind"] in ("Subscription", "OperatorGroup")
        shop.cluster.apply(manifest, manager="kubectl-olm" if ours else "catalog")
    # currentCSV moves on by itself as soon as OLM offers the next version. installedCSV stays.
    scene.insist("pantry", currentCSV="pantry.v1.1.0", installedCSV="pantry.v1.1.0")
    scene.installed("pantry.v1.1.0")
    eventually(lambda: len(holders(shop)) > 1, "OLM's copies")
    assert "config-in-csv" in findings(shop)

    shop.run(line)
    assert_only_the_pod_has_the_config(shop, csv)


def test_the_config_in_its_served_catalog_is_taken_out(cluster, tmp_path):
    shop, file = Site(cluster, "shop"), checkout("catalog", tmp_path)
    cluster.kubectl("apply", "-k", file.parent / "rendered")
    shop.by_hand().installed("pantry.v1.1.0")
    assert "config-in-csv" in findings(shop)

    olm("install --yes --timeout=2m -f", file)
    assert_only_the_pod_has_the_config(shop, "pantry.v1.1.0")
    assert len([name for name in shop.names("ConfigMap") if name.startswith("catalog-")]) == 1


def test_it_is_taken_out_before_olm_has_recorded_the_csv_too(cluster, tmp_path, monkeypatch):
    """The real OLM often sets installedCSV only after the CSV has succeeded."""
    if cluster.real:
        pytest.skip("only the stand-in can be made to lag")
    shop, file, writing = Site(cluster, "shop"), checkout("catalog", tmp_path), threading.Event()
    follow = subscriptions._follow_csv
    monkeypatch.setattr(subscriptions, "_follow_csv", lambda *args: writing.is_set() and follow(*args))
    cluster.kubectl("apply", "-k", file.parent / "rendered")
    shop.by_hand().installed("pantry.v1.1.0")

    with shop.watched(lambda method, path, body: writing.set() if is_change(method, path) else None) as proxy:
        olm("install --yes --timeout=2m -f", file, proxy.flag)
    assert_only_the_pod_has_the_config(shop, "pantry.v1.1.0")


def test_it_is_taken_out_of_a_plan_that_ends_during_the_run(cluster, tmp_path, monkeypatch):
    """The real OLM marks a plan Complete some seconds after its CSV has succeeded."""
    if cluster.real:
        pytest.skip("only the stand-in can be made to lag")
    shop, file, cleaned = Site(cluster, "shop"), checkout("catalog", tmp_path), threading.Event()
    run = plans._run

    def slow_to_end(view, plan):
        if cleaned.is_set():
            return run(view, plan)
        for step in plan["status"]["plan"]:
            step["status"] = (
                plans._install(view, plan, step) if step["status"] == "Unknown" else step["status"]
            )
        return view.save_status(plan)

    def note(method, path, body):
        if is_change(method, path) and "/clusterserviceversions/" in path:
            cleaned.set()

    monkeypatch.setattr(plans, "_run", slow_to_end)
    cluster.kubectl("apply", "-k", file.parent / "rendered")
    shop.by_hand().installed("pantry.v1.1.0")

    with shop.watched(note) as proxy:
        olm("install --yes --timeout=2m -f", file, proxy.flag)
    assert_only_the_pod_has_the_config(shop, "pantry.v1.1.0")
