"""Plans that wait for approval, with a pin and without."""

import json

from tests.diagnose.bench import (
    CSV,
    RELEASES,
    deployment_of,
    package_blobs,
    scenario,
)
from tests.support.cli import olm
from tests.support.testbed.olm.objects import name_of

PROXY = "http://user:hunter-1-x@proxy.example"


def sync(bench, version, *flags):
    """Apply a render, as a GitOps tool would."""
    rendered = olm(f"render {bench.package}@{version} -n {bench.namespace} --catalog", bench.catalog, *flags)
    bench.cluster.kubectl("apply", "-f", "-", stdin=rendered.out)


def pinned_behind_head(bench, *flags):
    sync(bench, "1.0.0", *flags)
    yield from bench.finds("awaiting-approval")
    yield from bench.follow("approve what is allowed")
    yield from bench.finds("held-by-lock", bench.v2)
    assert bench.phases() == {bench.v1: "Succeeded"}


@scenario(install_modes=("OwnNamespace",))
def allowed(bench):
    yield from pinned_behind_head(bench)
    sync(bench, "1.1.0")
    yield from bench.finds("awaiting-approval", bench.v2)
    yield from bench.follow("approve what is allowed")
    yield from bench.whole(bench.v2)


@scenario(install_modes=("OwnNamespace",))
def held(bench):
    yield from pinned_behind_head(bench)
    yield from bench.follow("to move on")
    yield from bench.whole(bench.v2)


def lose_record(bench):
    yield from pinned_behind_head(bench)
    bench.kubectl(f"annotate subscription {bench.package} kubectl-olm/record-")
    bench.kubectl("delete installplan kubectl-olm-allow-list")
    yield from bench.finds("awaiting-approval", "may pass a pin")


@scenario(install_modes=("OwnNamespace",))
def by_the_lock(bench):
    catalog = {"name": "examples", "source": "./catalog", "servedAs": "olm/examples"}
    operator = {"package": bench.package, "version": "1.1.0", "namespace": bench.namespace}
    file = bench.folder / "operators.yaml"
    file.write_text(json.dumps({"catalogs": [catalog], "operators": [operator]}))
    olm("lock -f", file)
    yield from lose_record(bench)
    yield from bench.follow("go by the lock")
    yield from bench.whole(bench.v2)


@scenario(install_modes=("OwnNamespace",))
def by_version(bench):
    yield from lose_record(bench)
    yield from bench.follow("name a version", PKG=bench.package, VERSION="1.1.0")
    yield from bench.whole(bench.v2)


@scenario(install_modes=("OwnNamespace",))
def damaged_record(bench):
    sync(bench, "1.1.0")
    yield from bench.take(bench.v2)
    yield from bench.whole(bench.v2)
    bench.kubectl(f"annotate subscription {bench.package} kubectl-olm/record=damaged --overwrite")
    yield from bench.finds("record-unreadable")
    yield from bench.follow("install the operator again")
    yield from bench.whole(bench.v2)


@scenario(install_modes=("OwnNamespace",))
def forgotten_hold(bench):
    yield from pinned_behind_head(bench, f"--env=HTTPS_PROXY={PROXY}")
    sync(bench, "1.1.0", f"--env=HTTPS_PROXY={PROXY}")
    hold = {"type": "Upgradeable", "status": "False", "reason": "KubectlOlmHold"}
    bench.patch("OperatorCondition", bench.v1, spec={"overrides": [hold | {"message": "kubectl olm holds"}]})
    yield from bench.take(bench.v2)
    yield from bench.cure("finish the upgrade")
    yield from bench.whole(bench.v2)
    assert PROXY in json.dumps(bench.cluster.get("Deployment", bench.package, bench.namespace)["spec"])


@scenario(install_modes=("OwnNamespace",))
def config_in_csv(bench):
    yield from pinned_behind_head(bench, f"--env=HTTPS_PROXY={PROXY}")
    csv = bench.cluster.get(CSV, bench.v1, bench.namespace)
    [container] = deployment_of([csv])["template"]["spec"]["containers"]
    container["env"] = [{"name": "HTTPS_PROXY", "value": PROXY}]
    bench.patch(CSV, bench.v1, spec=csv["spec"], metadata={"labels": {"kubectl-olm/config-checked": None}})
    yield from bench.cure("take it out")
    yield from bench.runs(bench.v1)
    yield from bench.finds("held-by-lock")
    assert PROXY not in json.dumps(bench.cluster.get(CSV, bench.v1, bench.namespace))
    assert PROXY in json.dumps(bench.cluster.get("Deployment", bench.package, bench.namespace)["spec"])


@scenario()
def now_automatic(bench):
    bench.group()
    bench.subscribe(bench.package)
    yield from bench.offer(bench.v2)
    bench.patch("Subscription", bench.package, spec={"installPlanApproval": "Automatic"})
    yield from bench.finds("plan-stuck", "is Automatic now")
    yield from bench.cure("plan again")
    yield from bench.whole(bench.v2)


@scenario()
def overtaken(bench):
    other = f"{bench.package}b"
    theirs = package_blobs(other, releases=RELEASES[1:], channels={"old": RELEASES[:1]})
    own = bench.serve(package_blobs(bench.package), theirs)
    bench.subscribe(bench.package, **own)
    bench.subscribe(other, **own)
    bench.group()
    yield from bench.offer(f"{other}.v1.1.0")
    yield from bench.rests(3)
    bench.cluster.delete("Subscription", other, bench.namespace)
    bench.subscribe(other, channel="old", **own)
    later = yield from bench.offer(f"{other}.v1.0.0")
    steps = [step for step in later["status"]["plan"] if step["resolving"] != bench.v2]
    bench.cluster.patch_status("InstallPlan", name_of(later), bench.namespace, {"plan": steps})
    bench.approve(later)
    yield from bench.finds("plan-stuck", "must not be approved")
    yield from bench.cure("plan again")
    yield from bench.finds("awaiting-approval", bench.v2)
    yield from bench.follow("approve it")
    yield from bench.whole(bench.v2, f"{other}.v1.0.0")
