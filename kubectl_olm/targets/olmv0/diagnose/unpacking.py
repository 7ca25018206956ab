"""Bundle images that OLM's Jobs cannot pull or unpack. No plan appears until all of them are unpacked."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from kubectl_olm.diagnose import commands, refusals
from kubectl_olm.diagnose.clock import NEXT_TRY, PASSING, RETRYING, created, last_change
from kubectl_olm.diagnose.pods import Trouble, first_trouble
from kubectl_olm.hints import Command, Hint, kubectl
from kubectl_olm.model.objects import InstallPlan, Object, Subscription, dig
from kubectl_olm.model.report import Finding
from kubectl_olm.model.state import ClusterState
from kubectl_olm.targets.olmv0.diagnose.namespace import NamespaceState, listing, named, parked

UNPACK_LABEL = "operatorframework.io/bundle-unpack-ref"

# A container that runs and fails ends its Job with BackoffLimitExceeded, so a deadline points to the pull.
_PULL_FAILED = re.compile("image pull failed|ImagePull|ErrImage|DeadlineExceeded")
_PULL_ADVICE = "check the image's name, the CatalogSource's spec.secrets and any mirror"


class _Unpacker(NamedTuple):
    job: Object
    pods: list[Object]
    image: str
    started: float

    @property
    def done(self) -> bool:
        return bool(self.job.condition("Complete")) or any(pod.phase == "Succeeded" for pod in self.pods)


def stuck_unpacking(here: NamespaceState) -> Iterator[Finding]:
    # OLM marks every Subscription of the namespace. One that has no CSV yet is the likeliest cause.
    subs = sorted(here.subscriptions, key=lambda sub: bool(sub.installed_csv))
    marked = [sub for sub in subs if _failure(sub) or (sub.condition("BundleUnpacking") and not parked(sub))]
    troubles = ((sub, judge(here, sub)) for judge in (_seen, _reported) for sub in marked)
    for sub, trouble in troubles:
        if trouble:
            fatal = (sub.condition("BundleUnpackFailed") or {}).get("reason") == "ErrorPreventedUnpacking"
            code = "invalid-bundle" if fatal else "unpack-image-pull" if trouble.pulling else "unpack-failed"
            message = f"OLM cannot unpack a bundle from catalog {sub.catalog}: {trouble.message}"
            yield here.error(code, sub, message, *trouble.fix, grace=trouble.grace)
            return


def delete_failed_jobs(here: NamespaceState, plan: InstallPlan) -> list[Command]:
    """Return the commands that delete the failed Jobs of a plan's bundles, which a new plan would reuse."""
    return [
        commands.on("delete", unpacker.job, "--ignore-not-found")
        for lookup in plan.lookups
        for unpacker in here.cluster.once(_unpackers, dig(lookup, "catalogSourceRef", "namespace") or "")
        if unpacker.image == lookup.get("path") and unpacker.job.condition("Failed")
    ]


def unpacked_images(state: ClusterState, namespace: str) -> set[str]:
    """Return the bundle images whose Jobs are complete."""
    return {unpacker.image for unpacker in _unpackers(state, namespace) if unpacker.job.condition("Complete")}


def _failure(sub: Subscription) -> str:
    failure = sub.condition("BundleUnpackFailed")
    if not failure or failure.get("reason") == "EnsureInstallPlanFailed":
        return ""
    return str(failure.get("message") or failure.get("reason") or "it gives no reason")


def _seen(here: NamespaceState, sub: Subscription) -> Trouble | None:
    """What a Job or its pod shows, which is minutes before OLM says anything.

    A Job does not say whom it works for, and beside a global catalog most work for other namespaces.
    But while a first install waits and every unfinished Job is in trouble, its own is one of them.
    """
    everyone = here.cluster.once(_unpackers, sub.catalog_namespace)
    own = _own(here, sub)
    # An earlier attempt's Job may have failed for a cause that is gone.
    live = [u for u in everyone if not u.done and (_failure(sub) or not u.job.condition("Failed"))]
    troubles = [(unpacker, _trouble(here, sub, unpacker)) for unpacker in live]
    if found := next((trouble for unpacker, trouble in troubles if trouble and unpacker in own), None):
        return found
    if sub.current_csv or not troubles or not all(trouble for _, trouble in troubles):
        return None
    unpacker, trouble = min(troubles, key=lambda pair: abs(pair[0].started - created(sub)))
    assert trouble
    if unpacker.started >= created(sub) and not here.package(sub):
        return trouble
    return None if own else trouble._replace(grace=max(trouble.grace, RETRYING))


def _trouble(here: NamespaceState, sub: Subscription, unpacker: _Unpacker) -> Trouble | None:
    trouble = first_trouble(unpacker.pods, events=here.state.of_kind("Event", sub.catalog_namespace))
    refused = [event for event in here.events(unpacker.job) if event.text("reason") == "FailedCreate"]
    if refused and not unpacker.pods:
        said = max(refused, key=last_change).text("message").removeprefix("(combined from similar events): ")
        message = f"the Job for {unpacker.image} may not create its pod in {sub.catalog_namespace}: {said}"
        trouble = Trouble(message, (refusals.remedy(said),), refusals.grace_for(said))
    if not trouble:
        return None
    if trouble.pulling:
        secrets = "an unpack Job takes its pull secrets from the CatalogSource's spec.secrets"
        # OLM takes seconds to say that it unpacks, and those count towards the kubelet's next try.
        grace = PASSING if trouble.grace == NEXT_TRY else trouble.grace
        trouble = trouble._replace(message=f"{trouble.message}; {secrets}", grace=grace)
    return trouble._replace(fix=(*trouble.fix, _retry(sub, [unpacker])))


def _reported(here: NamespaceState, sub: Subscription) -> Trouble | None:
    """What OLM says, once the pod is gone or where it was not read."""
    progress = (sub.condition("BundleUnpacking") or {}).get("message") or ""
    said = _failure(sub) or (progress if _PULL_FAILED.search(progress) else "")
    if not (said := re.split(r"\.? (?:Auto-retry|Common causes)", said)[0]):
        return None
    if (sub.condition("BundleUnpackFailed") or {}).get("reason") == "ErrorPreventedUnpacking":
        return Trouble(said, (Hint("take another version, or have its author mend the bundle"),))
    unfinished = [unpacker for unpacker in _own(here, sub) if not unpacker.done]
    if images := listing(filter(None, (unpacker.image for unpacker in unfinished))):
        said = f"{images}: {said}"
    if _PULL_FAILED.search(said):
        return Trouble(said, (Hint(_PULL_ADVICE), _retry(sub, unfinished)), pulling=True)
    logs = kubectl("logs", "-n", sub.catalog_namespace, "-l", "job-name", "--all-containers", "--prefix")
    return Trouble(said, (Hint("read why, and correct that", logs), _retry(sub, unfinished)))


def _retry(sub: Subscription, unpackers: list[_Unpacker]) -> Hint:
    if not unpackers:
        jobs = kubectl("get", "jobs", "-n", sub.catalog_namespace, "-l", UNPACK_LABEL)
        return Hint("then delete the failed one of", jobs)
    deletions = (commands.on("delete", unpacker.job) for unpacker in unpackers)
    return Hint("then retry", *deletions, commands.resolve_again(sub))


def _own(here: NamespaceState, sub: Subscription) -> list[_Unpacker]:
    """Those that evidently work for it."""
    unpackers = here.cluster.once(_unpackers, sub.catalog_namespace)
    if sub.catalog_namespace not in here.state.global_namespaces:
        return unpackers
    package = here.package(sub)
    known = [bundle.image for bundle in package.bundles.values()] if package else []
    known += [lookup.get("path") or "" for plan in here.plans.values() for lookup in plan.lookups]
    repositories = set(map(_repository, filter(None, known)))
    by_name = re.compile(rf"/{re.escape(sub.package)}(-operator)?(-bundle)?[:@]")
    recorded = " ".join(text for key, text in sub.annotations.items() if key.startswith("kubectl-olm/"))
    return [
        unpacker
        for unpacker in unpackers
        if _repository(unpacker.image) in repositories
        or by_name.search(unpacker.image)
        or f'"{unpacker.image}"' in recorded
    ]


def _repository(image: str) -> str:
    return re.sub(r"(:[\w.-]+)?(@.*)?$", "", image)


def _unpackers(state: ClusterState, namespace: str) -> list[_Unpacker]:
    """Up to OpenShift 4.19 only the Job has the label, and not its pod."""
    present = [
        obj for obj in state.of_kind("Job", namespace) if not obj.text("metadata", "deletionTimestamp")
    ]
    jobs = {job.name: job for job in present if UNPACK_LABEL in job.labels or _is_unpacker(job)}
    pods = defaultdict(list)
    for pod in state.of_kind("Pod", namespace):
        name = pod.labels.get("job-name") or pod.labels.get(UNPACK_LABEL) or ""
        if (name in jobs or UNPACK_LABEL in pod.labels) and not pod.text("metadata", "deletionTimestamp"):
            pods[name].append(pod)
    unpackers = []
    for name in sorted({*jobs, *pods}):
        sample = jobs.get(name) or pods[name][0]
        image = next(
            (
                c.get("image")
                for c in _pod_of(sample).items("spec", "initContainers")
                if c.get("name") == "pull"
            ),
            "",
        )
        unpackers.append(
            _Unpacker(
                jobs.get(name) or named("Job", namespace, name), pods[name], image or "", created(sample)
            )
        )
    return unpackers


def _is_unpacker(job: Object) -> bool:
    """The first releases of OpenShift 4.14 label neither."""
    lines = (container.get("command") or [] for container in _pod_of(job).items("spec", "containers"))
    return any(line[:4] == ["opm", "alpha", "bundle", "extract"] for line in lines)


def _pod_of(worker: Object) -> Object:
    return Object(dig(worker.manifest, "spec", "template") or worker.manifest)
