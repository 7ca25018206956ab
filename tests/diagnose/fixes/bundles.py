"""Bundles that OLM cannot unpack, or that it cannot apply as they are."""

import json

from tests.diagnose.bench import (
    RELEASES,
    package_blobs,
    scenario,
)
from tests.support.testbed.olm import fbc
from tests.support.testbed.olm.objects import name_of


def from_images(bench, timeout):
    """Subscribe to a bundle whose image nobody can pull, and return that and its manifests."""
    blobs = package_blobs(bench.package, releases=RELEASES[1:])
    manifests = fbc.pack(blobs[-1])
    own = bench.serve(blobs)
    bench.group()
    bench.kubectl(f"annotate operatorgroup group operatorframework.io/bundle-unpack-timeout={timeout}")
    bench.subscribe(bench.package, approval="Automatic", **own)
    return blobs[-1]["image"], manifests


def jobs(bench):
    return {job["metadata"]["uid"]: job for job in bench.cluster.list("Job", bench.namespace)}


def unpacks_after(bench, words, manifests):
    """Follow the fix, and then do the work of the pod of OLM's next Job."""

    def next_pod():
        pods = bench.cluster.list("Pod", bench.namespace, "job-name")
        new = (pod for pod in pods if pod["metadata"]["ownerReferences"][0]["uid"] not in earlier)
        return next((pod for pod in new if pod["status"].get("initContainerStatuses")), None)

    earlier = jobs(bench)
    yield from bench.follow(words)
    pod = yield from bench.until(next_pod, "a new Job's pod")
    command = pod["spec"]["containers"][0]["command"]
    data = {f"{number}.json": json.dumps(manifest) for number, manifest in enumerate(manifests)}
    bench.patch("ConfigMap", command[command.index("-c") + 1], data=data)
    done = {"phase": "Succeeded", "initContainerStatuses": None}
    bench.cluster.patch_status("Pod", name_of(pod), bench.namespace, done)
    yield from bench.whole(bench.v2)


def times_out(bench):
    yield from bench.until(
        lambda: "BundleUnpackFailed" in str(bench.status("Subscription", bench.package)), "OLM to give up"
    )
    yield from bench.rests()


@scenario()
def pull_fails(bench):
    _, manifests = from_images(bench, "10m")
    yield from bench.finds("unpack-image-pull")
    yield from unpacks_after(bench, "then retry", manifests)


@scenario()
def job_failed(bench):
    _, manifests = from_images(bench, "40s")
    yield from times_out(bench)
    yield from bench.finds("unpack-image-pull", "DeadlineExceeded")
    yield from unpacks_after(bench, "then retry", manifests)


@scenario()
def plan_failed_to_unpack(bench):
    """An older OLM unpacked after it had made the plan, and such a plan outlives an upgrade of OLM."""
    image, manifests = from_images(bench, "40s")
    yield from times_out(bench)
    spec = {"approval": "Automatic", "approved": True, "clusterServiceVersionNames": [bench.v2]}
    bench.add("InstallPlan", "install-old", spec=spec | {"generation": 1})
    lookup = {"path": image, "identifier": bench.v2, "replaces": ""}
    lookup["catalogSourceRef"] = {"name": "own", "namespace": bench.namespace}
    failure = {"type": "Installed", "status": "False", "reason": "InstallCheckFailed"}
    failure["message"] = "Bundle unpacking failed. Reason: DeadlineExceeded"
    status = {"phase": "Failed", "catalogSources": [], "bundleLookups": [lookup], "conditions": [failure]}
    bench.cluster.patch_status("InstallPlan", "install-old", bench.namespace, status)
    plan = {"name": "install-old", "namespace": bench.namespace}
    bench.insist(
        bench.package, conditions=None, installPlanRef=plan, state="UpgradePending", currentCSV=bench.v2
    )
    yield from bench.finds("unpack-failed", "install-old")
    yield from unpacks_after(bench, "unpack the bundle and plan again", manifests)


def shipping(kind, api_version, bodies):
    def change(version, manifests):
        manifests.append(
            {"apiVersion": api_version, "kind": kind, "metadata": {"name": "extra"}} | bodies[version]
        )

    return change


def make_anew(bench, kind):
    yield from bench.behind_head()
    yield from bench.take(bench.v2)
    yield from bench.finds("immutable-field", "does not retry")
    yield from bench.follow(f"delete the {kind}")
    yield from bench.follow("remaining steps")
    yield from bench.whole(bench.v2)
    return bench.cluster.get(kind, "extra", bench.namespace)


PORTS = {"ports": [{"port": 80}]}
SERVICES = {"1.0.0": {"spec": PORTS}, "1.1.0": {"spec": PORTS | {"clusterIP": "None"}}}
BINDINGS = {
    version: {"roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": role}}
    for version, role in (("1.0.0", "view"), ("1.1.0", "edit"))
}


@scenario(change=shipping("Service", "v1", SERVICES))
def headless_service(bench):
    service = yield from make_anew(bench, "Service")
    assert service["spec"]["clusterIP"] == "None"


@scenario(change=shipping("ClusterRoleBinding", "rbac.authorization.k8s.io/v1", BINDINGS))
def other_role(bench):
    binding = yield from make_anew(bench, "ClusterRoleBinding")
    assert binding["roleRef"]["name"] == "edit"


@scenario()
def bad_manifest(bench):
    def serve(key):
        change = shipping("ConfigMap", "v1", {"1.1.0": {"data": {key: "x"}}})
        return bench.serve(package_blobs(bench.package, change, RELEASES[1:]))

    bench.group()
    bench.subscribe(bench.package, approval="Automatic", **serve("no key"))
    yield from bench.finds("invalid-bundle", "does not retry")
    serve("key")
    yield from bench.cure("then let OLM plan again")
    yield from bench.whole(bench.v2)
    assert bench.cluster.get("ConfigMap", "extra", bench.namespace)


def needing(**spec):
    def change(version, manifests):
        manifests[0]["spec"] |= spec if version == "1.0.0" else {}

    return change


NO_SUCH_API = needing(nativeAPIs=[{"group": "gone.example.com", "version": "v1", "kind": "Gone"}])


def start_at_the_first(bench):
    bench.group()
    bench.subscribe(bench.package, "1.0.0")
    yield from bench.take(bench.v1)


def take_another_version(bench, code):
    yield from start_at_the_first(bench)
    yield from bench.finds(code)
    yield from bench.follow("uninstall")
    yield from bench.until(lambda: bench.doctor().startswith("No "), "a clean bill")
    assert not bench.phases()
    yield from bench.at_head()
    yield from bench.whole(bench.v2)


@scenario(change=NO_SUCH_API)
def native_api(bench):
    yield from take_another_version(bench, "api-missing")


@scenario(change=needing(minKubeVersion="9.0.0"))
def old_cluster(bench):
    yield from take_another_version(bench, "kube-version")


@scenario(change=NO_SUCH_API)
def mended_later(bench):
    yield from start_at_the_first(bench)
    yield from bench.cure("go past it")
    yield from bench.whole(bench.v2)
