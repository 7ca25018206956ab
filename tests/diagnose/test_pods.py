import pytest

from kubectl_olm.model.objects import MANAGED_BY, MANAGER
from kubectl_olm.targets.olmv0.diagnose.findings import diagnose
from tests.diagnose.replay import fix_of
from tests.diagnose.states import (
    at,
    clock,
    cluster,
    condition,
    csv,
    installed,
    pod,
    source,
    subscription,
    thing,
    unresolvable,
)

OPERATOR = {"app": "anvil"}
SERVER = {"kubectl-olm/catalog": "own"}
READY = [condition("Ready")]
INSTALLING = subscription(status=installed("anvil.v1.0.0")), csv(phase="Installing")
ROLLED_OUT = {"replicas": 1, "updatedReplicas": 1, "availableReplicas": 1}
NO_ANVIL = unresolvable("no operators found in package anvil in the catalog referenced by subscription anvil")


def served(*objects, connection="TRANSIENT_FAILURE", conditions=(), generation=1, rollout=ROLLED_OUT):
    spec = {"address": "catalog-own.forge.svc:50051"}
    status = rollout | {"observedGeneration": generation}
    return cluster(
        source("own", "forge", connection, spec, labels={MANAGED_BY: MANAGER}),
        thing("Deployment", "catalog-own", status=status, generation=generation),
        subscription(source="own", sourceNamespace="forge", conditions=conditions),
        *objects,
    )


def verdict(state):
    """The one finding's code, and whether it stops a wait promptly."""
    (finding,) = diagnose(state)
    return finding.code, finding.severity == "error" and finding.grace < 15


HARD_EVIDENCE = {
    "ImagePullBackOff": {"waiting": "ImagePullBackOff"},
    "CrashLoopBackOff": {"waiting": "CrashLoopBackOff"},
    "CreateContainerConfigError": {"waiting": "CreateContainerConfigError"},
    "Unschedulable": {
        "conditions": [condition("PodScheduled", "3 node(s) had untolerated taint", "Unschedulable", "False")]
    },
    "keeps crashing": {"restartCount": 2, "state": {"terminated": {"exitCode": 1}}},
}


@pytest.mark.parametrize("words", HARD_EVIDENCE)
def test_an_operator_pod_that_cannot_start_stops_a_wait(words):
    state = cluster(*INSTALLING, pod(OPERATOR, **HARD_EVIDENCE[words]))
    assert verdict(state) == ("deployment-unready", True)
    assert words in diagnose(state)[0].message
    assert diagnose(state)[0].package == "anvil"


@pytest.mark.parametrize("words", HARD_EVIDENCE)
def test_a_catalog_pod_that_cannot_start_stops_a_wait(words):
    state = served(pod(SERVER, **HARD_EVIDENCE[words]))
    assert verdict(state) == ("catalog-unreachable", True)
    assert words in diagnose(state)[0].message


def test_a_pod_that_is_refused_is_found_on_its_deployment():
    refusal = {"conditions": [condition("ReplicaFailure", "exceeded quota")]}
    (finding,) = diagnose(cluster(*INSTALLING, thing("Deployment", "anvil", status=refusal)))
    assert "exceeded quota" in finding.message


@pytest.mark.parametrize(
    ("second", "severity", "prompt"), [(1, "warning", False), (120, "error", False), (280, "error", True)]
)
def test_a_starting_pod_is_judged_by_its_age(second, severity, prompt):
    state = cluster(*INSTALLING, pod(OPERATOR, "ContainerCreating"), clock(second))
    assert verdict(state) == ("deployment-unready", prompt)
    assert diagnose(state)[0].severity == severity


def test_the_crashes_of_the_previous_rollout_do_not_count():
    old = pod(OPERATOR | {"pod-template-hash": "a"}, "CrashLoopBackOff", name="old")
    new = pod(OPERATOR | {"pod-template-hash": "b"}, "ContainerCreating", name="new", created=30)
    assert verdict(cluster(*INSTALLING, old, new)) == ("deployment-unready", False)


@pytest.mark.parametrize("names", ["ab", "ba"])
def test_a_ready_pod_of_the_same_second_does_not_hide_the_rollout_that_fails(names):
    old = pod(OPERATOR | {"pod-template-hash": names[0]}, conditions=READY, name=names[0])
    new = pod(OPERATOR | {"pod-template-hash": names[1]}, "ImagePullBackOff", name=names[1])
    assert verdict(cluster(*INSTALLING, old, new)) == ("deployment-unready", True)


def test_a_timeout_before_the_last_success_does_not_count():
    history = [
        {"phase": "Failed", "message": "install timeout", "lastTransitionTime": at(300)},
        {"phase": "Succeeded", "lastTransitionTime": at(400)},
        {"phase": "Installing", "lastTransitionTime": at(9000)},
    ]
    restarting = csv(phase="Installing", status={"conditions": history})
    assert verdict(cluster(INSTALLING[0], restarting)) == ("deployment-unready", False)


def test_a_catalog_pod_has_time_to_start_and_olm_to_reconnect():
    assert verdict(served(pod(SERVER, "ContainerCreating"))) == ("catalog-unreachable", False)
    assert verdict(served(pod(SERVER, conditions=READY))) == ("catalog-unreachable", False)


def test_a_catalog_pod_that_has_long_been_ready_points_to_the_network():
    state = served(pod(SERVER, conditions=READY), clock(3600))
    assert verdict(state) == ("catalog-unreachable", True)
    assert "NetworkPolicy" in fix_of(diagnose(state)[0])


def test_a_stuck_rollout_shows_although_the_previous_pod_serves():
    state = served(pod(SERVER, "ImagePullBackOff"), connection="READY", conditions=[NO_ANVIL])
    assert verdict(state) == ("catalog-unreachable", True)


@pytest.mark.parametrize(
    ("generation", "rollout", "second", "prompt"),
    [
        (2, ROLLED_OUT | {"replicas": 2}, 3600, False),
        (2, ROLLED_OUT, 5, False),
        (2, ROLLED_OUT, 3600, True),
        (1, ROLLED_OUT, 5, True),
    ],
)
def test_a_package_may_be_unknown_until_olm_has_reloaded_our_catalog(generation, rollout, second, prompt):
    objects = pod(SERVER, conditions=READY), clock(second)
    state = served(
        *objects, connection="READY", conditions=[NO_ANVIL], generation=generation, rollout=rollout
    )
    assert verdict(state) == ("unknown-package", prompt)


def test_a_catalog_image_that_dies_of_two_heads_has_an_invalid_channel():
    ending = {"terminated": {"message": "multiple channel heads found in graph: a.v1, a.v2"}}
    dying = pod({"olm.catalogSource": "main"}, "CrashLoopBackOff", namespace="olm", lastState=ending)
    down = source(connection="TRANSIENT_FAILURE", spec={"image": "registry.example/catalog:1"})
    assert verdict(cluster(subscription(), down, dying)) == ("invalid-channel", True)


def event(reason, message="", count=1, kind="Pod", name="pod", namespace="forge"):
    about = {"kind": kind, "name": name, "namespace": namespace}
    fields = {
        "type": "Warning",
        "involvedObject": about,
        "reason": reason,
        "message": message,
        "count": count,
    }
    return thing("Event", f"{name}.{reason}", namespace) | fields


def unplaced(said):
    return pod(
        OPERATOR,
        "-",
        [condition("PodScheduled", f"0/3 nodes are available: 3 {said}", "Unschedulable", "False")],
    )


def pulling(said):
    return [pod(OPERATOR, "ImagePullBackOff"), event("Failed", f"Failed to pull image: {said}")]


def crashed(**ending):
    return pod(OPERATOR, "CrashLoopBackOff", lastState={"terminated": ending})


def untimed_rollout(**spec):
    """As Kubernetes 1.34 left one for good: half done, under the verdict of the one before."""
    status = {"replicas": 2, "updatedReplicas": 1, "availableReplicas": 1, "unavailableReplicas": 1}
    done = condition("Progressing", reason="NewReplicaSetAvailable")
    return thing("Deployment", "anvil", spec=spec, status=status | {"conditions": [done]})


CREATING = pod(OPERATOR, "ContainerCreating")
EVICTED = pod(OPERATOR, name="evicted") | {"status": {"phase": "Failed", "reason": "Evicted"}}


@pytest.mark.parametrize(
    ("objects", "prompt", "words"),
    [
        ([unplaced("Insufficient cpu")], False, "make room"),
        ([unplaced("Insufficient cpu"), event("NotTriggerScaleUp")], True, "spec.config"),
        ([unplaced("didn't match Pod's node affinity")], True, "node selector"),
        (
            [unplaced("didn't match Pod's node affinity"), event("TriggeredScaleUp")],
            False,
            "wait for the node",
        ),
        (pulling("dial tcp: i/o timeout"), False, "if this lasts"),
        (pulling("toomanyrequests"), False, "rate limit"),
        (pulling("manifest unknown"), True, "correct the image's name"),
        (pulling("unauthorized: authentication required"), True, "pull secret for that registry"),
        (pulling("x509: certificate signed by unknown authority"), True, "trust"),
        ([crashed(reason="OOMKilled", exitCode=137)], True, "memory limit"),
        ([crashed(message="exec format error")], True, "architecture"),
        ([crashed(), event("Unhealthy", "Liveness probe failed: 500")], True, "its probe kills it"),
        ([pod(OPERATOR), event("Unhealthy", "Readiness probe failed: 500")], False, "why its probe fails"),
        ([CREATING, event("FailedMount", 'secret "a" not found')], False, "that it mounts"),
        ([CREATING, event("FailedMount", 'secret "a" not found', 7)], True, "that it mounts"),
        ([CREATING, event("FailedCreatePodSandBox", count=7)], True, "network plugin"),
        ([EVICTED], False, "relieve its node"),
        ([EVICTED, CREATING], False, "why its pod is not ready"),
        ([thing("Deployment", "anvil", spec={"paused": True})], True, '"paused":false'),
        ([untimed_rollout(progressDeadlineSeconds=1)], True, "from turning ready"),
        ([untimed_rollout()], False, "from turning ready"),
    ],
)
def test_a_wait_sits_out_what_may_pass_and_stops_on_what_lasts(objects, prompt, words):
    state = cluster(*INSTALLING, *objects)
    assert verdict(state) == ("deployment-unready", prompt)
    assert words in fix_of(diagnose(state)[0])


UNPACKING = subscription(conditions=[condition("BundleUnpacking")], created=100)


def unpacker(name, image, created, waiting="ImagePullBackOff"):
    """As up to OpenShift 4.19, where the pod lacks the Job's label."""
    template = {"spec": {"initContainers": [{"name": "pull", "image": f"registry.example/{image}:1"}]}}
    labels = {"operatorframework.io/bundle-unpack-ref": name}
    job = thing("Job", name, "olm", {"template": template}, created=created, labels=labels)
    return job, pod({"job-name": name}, waiting, name=name, namespace="olm", created=created)


@pytest.mark.parametrize(
    ("image", "created", "prompt"), [("anvil-bundle", 101, True), ("b-17", 101, True), ("b-17", 5, False)]
)
def test_a_bundle_image_that_cannot_be_pulled_is_found_through_its_job(image, created, prompt):
    state = cluster(UNPACKING, *unpacker("1f", image, created))
    assert verdict(state) == ("unpack-image-pull", prompt)


def test_a_quota_that_refuses_the_unpack_pod_shows_at_once():
    refusal = event("FailedCreate", "forbidden: exceeded quota", kind="Job", name="1f", namespace="olm")
    state = cluster(UNPACKING, unpacker("1f", "anvil", 101)[0], refusal)
    assert verdict(state) == ("unpack-failed", True)
