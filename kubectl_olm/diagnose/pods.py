"""Tells a pod that cannot start from one that is still starting."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from kubectl_olm.diagnose import commands, refusals
from kubectl_olm.diagnose.clock import NEXT_TRY, PASSING, RETRYING, STARTING, created, last_change
from kubectl_olm.hints import Hint, kubectl
from kubectl_olm.model.objects import Manifest, Object, dig
from kubectl_olm.model.state import ClusterState

_PULL_FAILURES = re.compile("ImagePull|ErrImage|InvalidImageName|ImageInspect|RegistryUnavailable|Signature")
_START_FAILURES = re.compile("CreateContainer|RunContainerError|StartError|StartHookError|ContainerCannotRun")
_SCALING_UP = ("TriggeredScaleUp", "Nominated")  # The cluster autoscaler's Event, and Karpenter's.
_NO_ROOM = re.compile(
    "Insufficient|Too many pods|no nodes available|not-ready|unschedulable|unbound immediate"
)
_SETUP_FAILURES = {
    "FailedMount": "create the Secret, ConfigMap or volume that it mounts",
    "FailedAttachVolume": "repair that volume, or the driver that attaches it",
    "FailedCreatePodSandBox": "repair the network plugin or the runtime of its node",
}
_USUAL_DEADLINE = 600
_MANY_TRIES = 5  # An Event outlives its cause, so a few of these prove nothing.

# The first that matches counts: a pattern in the kubelet's words, the remedy, and for how long it may pass.
_Remedies = Sequence[tuple[str, str, float]]
_PULL_REMEDIES: _Remedies = (
    (
        "no match for platform|no image found in",
        "run it on nodes of an architecture that the image has",
        PASSING,
    ),
    (
        "toomanyrequests|Too Many Requests|QPS exceeded",
        "wait out the rate limit, or log in or use a mirror",
        STARTING,
    ),
    (
        "unauthorized|denied|authenticat|Forbidden",
        "give it a pull secret for that registry, or correct the name",
        PASSING,
    ),
    (
        "not found|(manifest|name) unknown|InvalidImageName",
        "correct the image's name, or push or mirror it",
        PASSING,
    ),
    ("x509|certificate", "make the nodes trust the registry's certificate", PASSING),
    ("no such host", "correct the registry's name, or mirror the image", NEXT_TRY),
    (
        r"timeout|timed out|deadline exceeded|connection re|EOF|\b50[0-4] [A-Z]|[Uu]navailable|unreachable",
        "if this lasts, check the nodes' route and proxy to the registry, or mirror the image",
        RETRYING * 2,
    ),
    ("", "check the image's name, its pull secret and any mirror", NEXT_TRY),
)
_START_REMEDIES: _Remedies = (
    ("runAsNonRoot", "run an image that has a numeric user other than root", PASSING),
    ("no command specified|executable file|no such file", "run an image that has that command", PASSING),
    ("", "create or correct what the container refers to", NEXT_TRY),
)
_CRASH_REMEDIES: _Remedies = (
    ("OOMKilled", "raise its memory limit", NEXT_TRY),
    ("exec format error", "run it on nodes of an architecture that the image has", PASSING),
    ("probe failed", "its probe kills it, so read why it does not answer in time", NEXT_TRY),
    ("", "read why", NEXT_TRY),
)


class Trouble(NamedTuple):
    message: str
    fix: tuple[Hint, ...]
    grace: float = PASSING  # For how many seconds it may show and still pass.
    said: str = ""  # In the words of the kubelet or the controller.
    pulling: bool = False
    tunable: bool = False  # Whether other resources or placement would cure it.


def newest_pods(state: ClusterState, namespace: str, labels: Mapping[str, str]) -> list[Object]:
    """The matching pods of the latest rollout. An older one may well be what the rollout cures."""
    pods = [
        pod
        for pod in state.of_kind("Pod", namespace)
        if labels and labels.items() <= pod.labels.items() and not pod.text("metadata", "deletionTimestamp")
    ]
    # Times are in whole seconds. Of two that tie, the one that a rollout waits for is the newer.
    by_age = sorted(pods, key=lambda pod: (created(pod), not pod.condition("Ready")))
    revisions = [pod.labels.get("pod-template-hash") for pod in by_age]
    return [pod for pod in pods if pod.labels.get("pod-template-hash") == revisions[-1]]


def first_trouble(
    pods: Iterable[Object], deployment: Object | None = None, events: Sequence[Object] = ()
) -> Trouble | None:
    """The surest sign that the pods will not start. `events` are those of their namespace."""
    pods = sorted(pods, key=created)
    # An evicted pod stays beside the one that took its place.
    current = [pod for pod in pods if pod.phase != "Failed"] or pods[-1:]
    troubles = [trouble for pod in current for trouble in _pod_troubles(pod, events)]
    surest = min(troubles, key=lambda trouble: trouble.grace, default=None)
    rollout = _rollout_trouble(deployment) if deployment else None
    if surest and rollout:
        return surest._replace(grace=min(surest.grace, rollout.grace))
    return surest or rollout


def _pod_troubles(pod: Object, all_events: Sequence[Object]) -> Iterator[Trouble]:
    if pod.condition("Ready") or pod.phase == "Succeeded":
        return
    own = (event for event in all_events if event.text("involvedObject", "name") == pod.name)
    events = {event.text("reason"): event for event in sorted(own, key=last_change)}
    describe = commands.on("describe", pod)
    if unscheduled := pod.condition("PodScheduled", "False"):
        yield _scheduling_trouble(pod, unscheduled, events)
    if pod.phase == "Failed" and (reason := pod.text("status", "reason")):
        message = _with_detail(f"pod {pod.name} has failed ({reason})", pod.text("status", "message"))
        yield Trouble(
            message, (Hint("relieve its node, or let it ask for what it uses", describe),), RETRYING
        )
    containers = pod.items("status", "initContainerStatuses") + pod.items("status", "containerStatuses")
    yield from filter(None, (_container_trouble(pod, container, all_events) for container in containers))
    if any(dig(container, "state", "running") is not None for container in containers):
        if "Unhealthy" in events:
            message = _with_detail(f"pod {pod.name} is not ready", events["Unhealthy"].text("message"))
            logs = kubectl("logs", pod.name, "-n", pod.namespace, "--all-containers")
            yield Trouble(message, (Hint("read why its probe fails", logs),), STARTING)
    elif not pod.condition("PodReadyToStartContainers"):
        for reason in sorted(_SETUP_FAILURES.keys() & events.keys()):
            message = _with_detail(f"pod {pod.name} cannot start ({reason})", events[reason].text("message"))
            lasting = (events[reason].manifest.get("count") or 0) >= _MANY_TRIES
            yield Trouble(
                message, (Hint(_SETUP_FAILURES[reason], describe),), NEXT_TRY if lasting else STARTING
            )


def _scheduling_trouble(pod: Object, condition: Manifest, events: Mapping[str, Object]) -> Trouble:
    """An autoscaler takes minutes to add a node, and may not have spoken yet."""
    said, describe = condition.get("message") or "", commands.on("describe", pod)
    message = _with_detail(f"pod {pod.name} is {condition.get('reason') or 'not scheduled'}", said)
    if condition.get("reason") != "Unschedulable":
        return Trouble(message, (Hint("see what holds it back from the scheduler", describe),), STARTING)
    answers = [reason for reason in events if reason in (*_SCALING_UP, "NotTriggerScaleUp")]
    if pod.text("status", "nominatedNodeName") or any(reason in _SCALING_UP for reason in answers):
        return Trouble(message, (Hint("wait for the node that is being made ready", describe),), STARTING * 2)
    if _NO_ROOM.search(said) or not said:
        fix = Hint("make room on a node, or lower its requests", describe)
        return Trouble(message, (fix,), PASSING if answers else STARTING, tunable=True)
    fix = Hint("match its node selector, affinity and tolerations to a node", describe)
    return Trouble(message, (fix,), NEXT_TRY, tunable=True)


def _container_trouble(pod: Object, container: Manifest, events: Sequence[Object]) -> Trouble | None:
    name, describe = container.get("name", ""), commands.on("describe", pod)
    now = dig(container, "state", "waiting") or dig(container, "state", "terminated") or {}
    reason, said = now.get("reason") or "", now.get("message") or ""
    if _PULL_FAILURES.search(reason):
        said = _latest(pod, events, "Failed to pull") or said  # A back-off does not repeat the cause.
        advice, grace = _remedy(_PULL_REMEDIES, f"{reason} {said}")
        summary = f"pod {pod.name} cannot pull {container.get('image') or 'its image'} ({reason})"
        return Trouble(_with_detail(summary, said), (Hint(advice, describe),), grace, said, pulling=True)
    if _START_FAILURES.search(reason):
        advice, grace = _remedy(_START_REMEDIES, said)
        summary = f"pod {pod.name} cannot start container {name} ({reason})"
        return Trouble(_with_detail(summary, said), (Hint(advice, describe),), grace, said)
    if reason != "CrashLoopBackOff" and not now.get("exitCode"):
        return None
    ending = now if now.get("exitCode") else dig(container, "lastState", "terminated") or {}
    said = ending.get("message") or _latest(pod, events, "(Liveness|Startup) probe failed")
    advice, grace = _remedy(_CRASH_REMEDIES, f"{ending.get('reason')} {said}")
    again = reason == "CrashLoopBackOff" or container.get("restartCount")
    code = ending.get("exitCode") and f"exit code {ending['exitCode']}"
    how = ", ".join(filter(None, [again and "CrashLoopBackOff", ending.get("reason"), code]))
    summary = f"container {name} of pod {pod.name} {'keeps crashing' if again else 'has failed'} ({how})"
    logs = kubectl("logs", pod.name, "-n", pod.namespace, "-c", name, *["--previous"] * bool(again))
    return Trouble(
        _with_detail(summary, said),
        (Hint(advice, logs),),
        grace if again else RETRYING,
        f"{ending.get('reason')} {said}",
        tunable=ending.get("reason") == "OOMKilled",
    )


def _rollout_trouble(deployment: Object) -> Trouble | None:
    describe = commands.on("describe", deployment)
    refused = (dig(deployment.condition("Progressing", "False"), "reason") == "ReplicaSetCreateError") and (
        deployment.condition("Progressing", "False")
    )
    if refusal := deployment.condition("ReplicaFailure") or refused:
        said = refusal.get("message") or ""
        message = _with_detail(f"Deployment {deployment.name} may not create its pod", said)
        return Trouble(message, (refusals.remedy(said, describe),), refusals.grace_for(said), said)
    if dig(deployment.manifest, "spec", "paused"):
        fix = Hint("resume it", commands.patch(deployment, spec={"paused": False}))
        return Trouble(f"the rollout of Deployment {deployment.name} is paused", (fix,))
    look = Hint("find what keeps its pod from turning ready", describe)
    if deployment.condition("Progressing", "False"):
        return Trouble(f"Deployment {deployment.name} exceeded its progress deadline", (look,))
    if deadline := _unwatched_deadline(deployment):
        message = f"the new pod of Deployment {deployment.name} has not taken the old one's place"
        return Trouble(message, (look,), PASSING + deadline)
    return None


def _unwatched_deadline(deployment: Object) -> float:
    """Return the progress deadline of a rollout that Kubernetes does not time, or else 0.

    If a status write is lost as a rollout begins, the last one's verdict stays, and no deadline ever passes.
    """
    status = deployment.manifest.get("status") or {}
    called_done = dig(deployment.condition("Progressing"), "reason") == "NewReplicaSetAvailable"
    begun = 0 < (status.get("updatedReplicas") or 0) < (status.get("replicas") or 0)
    deadline = dig(deployment.manifest, "spec", "progressDeadlineSeconds") or _USUAL_DEADLINE
    return deadline if called_done and begun and status.get("unavailableReplicas") else 0


def _latest(pod: Object, events: Iterable[Object], start: str) -> str:
    """The message of the pod's latest Event that starts so."""
    own = (event for event in events if event.text("involvedObject", "name") == pod.name)
    found = max((e for e in own if re.match(start, e.text("message"))), key=last_change, default=None)
    return found.text("message") if found else ""


def _remedy(remedies: _Remedies, said: str) -> tuple[str, float]:
    return next((advice, grace) for pattern, advice, grace in remedies if re.search(pattern, said))


def _with_detail(summary: str, said: str) -> str:
    detail = " ".join(said.split())
    return f"{summary}: {detail}" if detail else summary
