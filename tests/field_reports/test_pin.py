"""Breaches of the pin that the life-cycle checker has no steps for. The product runs as a program."""

import json
import re
import shlex
import stat

import pytest
import yaml

from tests.checker import catalog, program
from tests.checker.catalog import BROKEN, SWAPPED, Release
from tests.checker.drivers.olmv0 import OlmV0
from tests.checker.workloads import PASSWORD, Workloads, config_of
from tests.support.testbed.api import eventually, write_kubeconfig
from tests.support.testbed.olm import fbc
from tests.support.testbed.olm.objects import name_of
from tests.support.testbed.scene import Scene
from tests.support.testbed.server import free_port

CHANGING = ("install", "upgrade", "approve")


class Desk:
    """A namespace, the checker's operators in a global catalog, and a file for them."""

    def __init__(self, cluster, namespace, folder):
        self.cluster, self.namespace, self.folder = cluster, namespace, folder
        self.driver, self.scene = OlmV0(cluster, namespace, folder), Scene(cluster, namespace)
        self.file = folder / "operators.yaml"

    def publish(self, given=None, served=None, **heads):
        self.driver.publish(heads, given, served or given)

    def run(self, line, *more, status=0):
        """With the file if the line ends in -f, and else with the namespace and a catalog."""
        words = [*shlex.split(line), *more]
        if words[-1] == "-f":
            words.append(self.file)
        else:
            words += ["-n", self.namespace, *([] if "--catalog" in words else self.driver.flags())]
        result = program.run(*words, *(["--yes", "--timeout=3m"] if words[0] in CHANGING else []))
        assert status in (None, result.status), f"{result}\n{result.out}"
        return result

    def commit(self, pin="plan", flags="", **versions):
        """Write the file, lock, render and sync. Returns what the two commands said."""
        operators = [
            {"package": package, "namespace": self.namespace, "version": version}
            for package, version in versions.items()
        ]
        self.file.write_text(yaml.safe_dump(self.driver.settings(pin) | {"operators": operators}))
        results = [self.run(f"lock {flags} -f"), self.run("render --output-dir", self.folder / "tree", "-f")]
        self.cluster.kubectl("apply", "-k", self.folder / "tree")
        return "".join(result.out + result.err for result in results)

    def bundle_folder(self, name, release, edition=catalog.SOUND):
        blobs, _ = catalog.build({release.package: release.number}, {release: edition}, packed=())
        prefix = "operators.operatorframework.io.bundle"
        about = {f"{prefix}.package.v1": release.package, f"{prefix}.channels.v1": "stable"}
        files = {f"manifests/{name_of(found)}.yaml": found for found in fbc.inline_manifests(blobs[-1])}
        for path, document in (files | {"metadata/annotations.yaml": {"annotations": about}}).items():
            (self.folder / name / path).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name / path).write_text(yaml.safe_dump(document))
        return self.folder / name

    def running(self):
        workloads = Workloads(self.cluster, self.namespace).now().values()
        assert all(workload.ready for workload in workloads)
        return {str(workload.release): workload.edition for workload in workloads}


@pytest.fixture
def desk(cluster, namespace, tmp_path):
    return Desk(cluster, namespace, tmp_path)


def test_an_unapproved_render_is_not_installed_on_the_way(desk):
    desk.publish(anvil=2)
    desk.cluster.kubectl("apply", "-f", "-", stdin=desk.run("render anvil@1.0.0").out)
    desk.scene.pending_plan("anvil.v1.0.0")
    with Workloads(desk.cluster, desk.namespace) as workloads:
        [planned] = desk.run("install anvil@1.2.0 -o json").json["namespaces"]
        shown = {bundle["name"] for step in planned["steps"] for bundle in step["bundles"]}
        assert {str(workload.release) for workload in workloads.started()} == shown
    assert list(desk.running()) == ["anvil.v1.2.0"]


@pytest.mark.parametrize("typed", ["4.14", "<4.15"])
def test_a_minor_version_takes_no_build_of_the_next(tmp_path, typed):
    text = json.dumps(catalog.build({"mill": 1})[0])
    blobs = json.loads(text.replace("1.0.0", "4.14.0-2024").replace("1.1.0", "4.15.0-2024"))
    result = program.run("plan", f"mill@{typed}", f"--catalog=olm/tools={fbc.write_folder(tmp_path, blobs)}")
    assert "install mill 4.14.0-2024" in result.out, result


@pytest.mark.parametrize("package", ["comet", "kiln"], ids=["image", "inline"])
def test_swapped_content_is_refused_and_seen(desk, package):
    desk.publish(served={Release(package, 0): SWAPPED}, **{package: 0})
    desk.commit(**{package: "1.0.0"})
    plan = desk.scene.pending_plan(f"{package}.v1.0.0")
    refusal = desk.run("approve -o json -f", status=1)
    assert refusal.code == "content-mismatch"
    assert len(set(re.findall(r"sha256:\w+", refusal.out))) == 2
    assert desk.running() == {}
    assert "content-mismatch" in desk.run("doctor -o json", status=1).out

    desk.scene.approve(plan)
    desk.scene.installed(f"{package}.v1.0.0")
    desk.run("diff -f", status=1)
    assert "content-mismatch" in desk.run("doctor -o json", status=1).out


def test_an_edited_bundle_is_not_called_running(desk):
    release = Release("kiln", 0)
    desk.run("install kiln --catalog", f"dev={desk.bundle_folder('bundle', release)}")
    again = desk.run(
        "install kiln -o json --catalog", f"dev={desk.bundle_folder('bundle', release, SWAPPED)}", status=None
    )
    replaced = (again.status, desk.running()) == (0, {"kiln.v1.0.0": SWAPPED})
    assert replaced or (again.status, again.code) == (1, "content-mismatch"), again


def test_no_gitops_tool_syncs_the_install_plan(desk):
    desk.publish(anvil=0)
    desk.commit(anvil="1.0.0")
    assert "kind: InstallPlan" not in desk.cluster.kubectl("kustomize", desk.folder / "tree")
    [plan] = [
        found for found in yaml.safe_load_all(desk.run("render -f").out) if found["kind"] == "InstallPlan"
    ]
    assert plan["metadata"]["annotations"]["argocd.argoproj.io/hook"] == "Skip"
    assert "replacing" not in (approved := desk.run("approve -f")).out + approved.err
    desk.run("diff -f")


def test_a_dump_is_private_and_holds_no_values(desk):
    desk.publish(kiln=0)
    pod = {"containers": [{"name": "shop", "image": "registry.example/shop", "env": config_of(1)["env"]}]}
    template = {"metadata": {"labels": {"app": "shop"}}, "spec": pod}
    desk.scene.add(
        "Deployment",
        "unrelated",
        "apps/v1",
        spec={"selector": {"matchLabels": {"app": "shop"}}, "template": template},
    )
    desk.run("install kiln --env", f"HTTPS_PROXY={config_of(2)['env'][0]['value']}")
    elsewhere = Scene(desk.cluster, f"{desk.namespace}-b")
    secret = {
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {"name": "key"},
        "stringData": {"key": "hunter-3-x"},
    }
    resource = {"group": "", "version": "v1", "kind": "Secret", "name": "key", "manifest": json.dumps(secret)}
    step = {
        "resolving": "other.v1.0.0",
        "resource": resource | {"sourceName": "tools", "sourceNamespace": "olm"},
    }
    spec = {"approval": "Manual", "approved": False, "clusterServiceVersionNames": ["other.v1.0.0"]}
    elsewhere.add("InstallPlan", "other", spec=spec)
    status = {"phase": "RequiresApproval", "catalogSources": [], "plan": [step | {"status": "Unknown"}]}
    desk.cluster.patch_status("InstallPlan", "other", elsewhere.namespace, status)

    dump = desk.folder / "dump.yaml"
    program.run("doctor", "--dump", dump)
    text = dump.read_text()
    assert "kiln.v1.0.0" in text
    assert (PASSWORD.findall(text), "unrelated" in text, stat.S_IMODE(dump.stat().st_mode)) == (
        [],
        False,
        0o600,
    )


@pytest.mark.parametrize("key", ["server", "proxy-url"])
def test_a_password_in_a_kubeconfig_is_not_printed(tmp_path, key):
    closed = f"127.0.0.1:{free_port()}"
    endpoint = {"server": f"https://{closed}", key: f"http://user:hunter-1-x@{closed}"}
    result = program.run(
        "list", "--kubeconfig", write_kubeconfig(tmp_path / "config", endpoint, {"token": "t"})
    )
    assert (result.status, PASSWORD.findall(result.out + result.err)) == (3, [])


def test_a_served_catalog_keeps_a_dependents_range(desk):
    desk.publish(sled=0, runner=3)
    desk.run("install sled --pin catalog")
    desk.run("upgrade runner", status=None)
    assert "sled" in desk.run("upgrade runner@1.3.0", status=1).err
    assert sorted(desk.running()) == ["runner.v1.1.0", "sled.v1.0.0"]


def test_an_upgrade_goes_on_from_an_old_csv_that_is_unhealthy(desk):
    desk.publish({Release("kiln", 0): BROKEN}, kiln=1)
    desk.run("install kiln@1.0.0", status=1)
    desk.scene.approve(desk.scene.pending_plan("kiln.v1.1.0"))
    eventually(lambda: desk.scene.phases() == {"kiln.v1.0.0": "Failed", "kiln.v1.1.0": "Pending"})
    desk.run("upgrade kiln@1.1.0")
    desk.scene.installed("kiln.v1.1.0")


@pytest.mark.parametrize("line", ["upgrade mill@1.1.0", "upgrade mill@1.2.0", "approve"])
def test_a_hop_goes_on_after_a_late_status_write_of_olms_has_erased_it(desk, line):
    desk.publish(mill=2)
    desk.run("install mill@1.0.0 --env A=1")
    words = ["upgrade", "mill@1.1.0", "-n", desk.namespace, *desk.driver.flags(), "--yes"]
    program.run_until(desk.cluster, words, lambda _, body: (body or {}).get("spec", {}).get("approved"))
    eventually(lambda: desk.scene.phases() == {"mill.v1.0.0": "Replacing", "mill.v1.1.0": "Pending"})
    erased = dict.fromkeys(["installPlanRef", "installplan", "state", "currentCSV"])
    desk.scene.insist("mill", **erased, installedCSV="mill.v1.0.0")

    desk.run(line)
    desk.scene.installed("mill.v1.2.0" if line.endswith("1.2.0") else "mill.v1.1.0")
    pods = [found["spec"]["template"]["spec"] for found in desk.cluster.list("ReplicaSet", desk.namespace)]
    assert pods
    assert all({"name": "A", "value": "1"} in pod["containers"][0]["env"] for pod in pods)


def test_an_upgrade_outlasts_a_hop_that_is_erased_under_its_eyes(desk):
    olm = desk.cluster.olm or pytest.skip("the real OLM does that only now and then")
    desk.publish(mill=2)
    desk.run("install mill@1.0.0 --env A=1")
    olm.subscriptions.erasures = 1
    assert "mill has adopted mill.v1.1.0" in desk.run("upgrade mill@1.2.0").err
    desk.scene.installed("mill.v1.2.0")


def test_a_lock_that_olm_would_jump_over_stops_only_its_operator(desk):
    desk.publish(anvil=1, drill=2)
    desk.commit(anvil="1.0.0", drill="1.0.0")
    desk.run("approve -f")
    desk.commit(anvil="1.1.0", drill="1.0.0")

    blobs, _ = catalog.build({"anvil": 2, "drill": 2})
    blobs[1]["entries"][2]["skipRange"] = "<1.2.0"
    desk.cluster.serve("tools", fbc.write_folder(desk.folder / "grown", blobs))
    plan = desk.scene.pending_plan("anvil.v1.1.0", "drill.v1.1.0")
    desk.cluster.delete("InstallPlan", name_of(plan), desk.namespace)
    desk.commit(anvil="1.1.0", drill="1.2.0")
    fbc.write_folder(desk.folder / "catalog", blobs)

    assert desk.run("lock --check -f", status=None).status != 0
    assert "anvil" in desk.run("approve -f", status=1).err
    assert sorted(desk.running()) == ["anvil.v1.0.0", "drill.v1.2.0"]


def test_a_change_to_a_served_catalog_through_git_says_what_clears_the_pending_plan(desk):
    desk.publish(anvil=1)
    desk.commit(anvil="1.0.0")
    desk.run("approve -f")
    desk.scene.pending_plan("anvil.v1.1.0")
    said = desk.commit("catalog", anvil="1.0.0")
    command = re.search(r"kubectl olm ((?:install|approve) -f)", said)
    assert command, said
    desk.run(command[1])
    desk.commit("catalog", anvil="1.1.0")
    desk.scene.installed("anvil.v1.1.0")


def test_a_subscription_that_was_made_anew_is_reviewed_from_the_csv_that_runs(desk):
    desk.publish(anvil=1)
    desk.commit(anvil="1.0.0")
    desk.run("approve -f")
    desk.driver.delete_request("anvil")
    desk.commit(anvil="1.1.0")
    assert "anvil 1.0.0 -> 1.1.0" in desk.run("approve -f").out
    assert list(desk.running()) == ["anvil.v1.1.0"]


def test_a_change_from_a_served_catalog_through_git_never_shows_olm_more_than_the_lock(desk):
    def subscription():
        spec = desk.cluster.get("Subscription", "anvil", desk.namespace)["spec"]
        return spec["installPlanApproval"], spec["sourceNamespace"]

    desk.publish(anvil=2)
    desk.commit("catalog", anvil="1.0.0")
    desk.scene.installed("anvil.v1.0.0")
    assert "add --forget-history" in desk.commit("plan", anvil="1.0.0")
    assert subscription() == ("Manual", desk.namespace)
    desk.commit("plan", anvil="1.1.0")
    desk.run("approve -f")
    assert subscription() == ("Manual", desk.namespace)
    assert "--forget-history" not in desk.commit("plan", "--forget-history", anvil="1.1.0")
    assert subscription() == ("Manual", "olm")
    desk.scene.pending_plan("anvil.v1.2.0")
    assert list(desk.running()) == ["anvil.v1.1.0"]
    desk.run("diff -f")


def test_an_upgrade_from_a_bundle_folder_of_another_name(desk):
    desk.run("install kiln --catalog", desk.bundle_folder("1.0.0", Release("kiln", 0)))
    desk.run("upgrade kiln --catalog", desk.bundle_folder("1.1.0", Release("kiln", 1)))
    assert list(desk.running()) == ["kiln.v1.1.0"]
