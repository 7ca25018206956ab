"""Upgrades that do not finish, and operators that stop."""

from tests.diagnose.bench import (
    deployment_of,
    scenario,
)
from tests.support.testbed.olm.pods import NEVER


def relabelled(version, manifests):
    deployment = deployment_of(manifests)
    deployment["selector"]["matchLabels"]["release"] = version
    deployment["template"]["metadata"]["labels"]["release"] = version


@scenario(change=relabelled)
def new_selector(bench):
    yield from bench.behind_head()
    yield from bench.take(bench.v2)
    yield from bench.finds("immutable-field")
    yield from bench.follow("delete the Deployment")
    yield from bench.whole(bench.v2)


@scenario()
def not_upgradeable(bench):
    yield from bench.behind_head()
    yield from bench.until(
        lambda: bench.cluster.get("OperatorCondition", bench.v1, bench.namespace), "its condition"
    )
    busy = {"type": "Upgradeable", "status": "False", "reason": "Busy", "message": "a migration runs"}
    bench.patch(
        "OperatorCondition",
        bench.v1,
        spec={"conditions": [busy | {"lastTransitionTime": "2026-01-01T00:00:00Z"}]},
    )
    yield from bench.until(lambda: bench.status("OperatorCondition", bench.v1), "OLM to see it")
    yield from bench.take(bench.v2)
    yield from bench.finds("not-upgradeable", f"holds the upgrade to {bench.v2}")
    yield from bench.follow("override it")
    yield from bench.whole(bench.v2)


def never_ready_at(broken):
    def change(version, manifests):
        if version == broken:
            probe = {"tcpSocket": {"port": 1}, "initialDelaySeconds": NEVER}
            deployment_of(manifests)["template"]["spec"]["containers"][0]["readinessProbe"] = probe

    return change


@scenario(change=never_ready_at("1.0.0"))
def sick_forerunner(bench):
    bench.group()
    bench.subscribe(bench.package, "1.0.0", "Automatic")
    yield from bench.finds("upgrade-blocked", "replaces only what has succeeded")
    yield from bench.follow("delete the old CSV")
    yield from bench.whole(bench.v2)


@scenario(change=never_ready_at("1.1.0"))
def rolled_back(bench):
    yield from bench.behind_head()
    yield from bench.take(bench.v2)
    yield from bench.until(lambda: bench.phases().get(bench.v2) == "Installing", "the new CSV")
    bench.kubectl(f"delete subscription/{bench.package} csv/{bench.v2}")
    yield from bench.finds("upgrade-blocked", "successor is gone")
    yield from bench.follow("bring it back")
    yield from bench.runs(bench.v1)
    yield from bench.finds("no-subscription")
    yield from bench.follow("meant to go")
    yield from bench.until(lambda: not bench.phases(), "the CSV to go")


@scenario()
def scaled_down(bench):
    yield from bench.at_head()
    bench.kubectl(f"scale deployment {bench.package} --replicas=0")
    yield from bench.finds("deployment-unready", "scaled to 0")
    yield from bench.follow("start it again")
    yield from bench.whole(bench.v2)


@scenario()
def finalizer(bench):
    yield from bench.at_head()
    bench.patch("Subscription", bench.package, metadata={"finalizers": ["example.com/gone"]})
    bench.cluster.delete("Namespace", bench.namespace)
    yield from bench.finds("deletion-stuck", "finalizer example.com/gone")
    yield from bench.follow("gone for good")
    yield from bench.until(lambda: not bench.cluster.get("Namespace", bench.namespace), "the namespace to go")


@scenario(change=never_ready_at("1.0.0"))
def sick_forerunner_passed(bench):
    bench.group()
    bench.subscribe(bench.package, "1.0.0", "Automatic")
    yield from bench.finds("upgrade-blocked", "replaces only what has succeeded")
    yield from bench.follow("or let this do it")
    yield from bench.whole(bench.v2)


@scenario()
def overridden(bench):
    yield from bench.behind_head()
    yield from bench.until(
        lambda: bench.cluster.get("OperatorCondition", bench.v1, bench.namespace), "its condition"
    )
    freeze = {"type": "Upgradeable", "status": "False", "reason": "Freeze", "message": "not this week"}
    bench.patch("OperatorCondition", bench.v1, spec={"overrides": [freeze]})
    yield from bench.take(bench.v2)
    yield from bench.finds("not-upgradeable", "an override")
    yield from bench.cure("once its reason is gone")
    yield from bench.whole(bench.v2)
