"""CSVs that do not reach Succeeded: for each reason that OLM gives, the cause and its remedy."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import takewhile

from kubectl_olm.diagnose import commands, refusals
from kubectl_olm.diagnose.clock import PASSING, RETRYING, STARTING, created, last_change, seconds
from kubectl_olm.diagnose.pods import Trouble, first_trouble, newest_pods
from kubectl_olm.errors import RefusedError
from kubectl_olm.fbc.csv import installed_bundle
from kubectl_olm.graph.channel import BrokenChannelError
from kubectl_olm.graph.paths import upgrade_path
from kubectl_olm.hints import Command, Hint, kubectl, olm
from kubectl_olm.model.objects import Csv, Manifest, Object, dig
from kubectl_olm.model.report import Finding
from kubectl_olm.targets.olmv0.diagnose import groups
from kubectl_olm.targets.olmv0.diagnose.namespace import NamespaceState, csv_names, named
from kubectl_olm.targets.olmv0.diagnose.requirements import comes_with, kube_version, lacking, unmet
from kubectl_olm.targets.olmv0.progress import is_replaceable

# A CSV goes round from these to Pending and InstallReady, so at any moment only its history may show them.
_RECURRING = (
    "InstallComponentFailed",
    "InvalidWebhookDescription",
    "InvalidInstallStrategy",
    "OwnerConflict",
    "APIServiceInstallFailed",
)
_BETWEEN_TRIES = ("NeedsReinstall", "AllRequirementsMet", "APIServiceResourcesNeedReinstall")
_OUR_HOLD = "kubectl olm holds"


def unhealthy_csvs(here: NamespaceState) -> Iterator[Finding]:
    installed = next((sub for sub in here.subscriptions if sub.installed_csv), None)
    if installed and not here.state.live and not here.holds_all(Csv.KIND):
        yield here.incomplete(installed, "the dump holds no CSV, so whether the operators run is not known")
    for csv in here.csvs.values():
        if finding := _stranded(here, csv) if csv.name in here.leaving else _examine(here, csv):
            yield replace(finding, package=here.package_of(csv), failed=csv.name)


def _examine(here: NamespaceState, csv: Csv) -> Finding | None:
    if csv.phase == "Succeeded":
        return _stopped(here, csv)
    if not csv.reason and (foreseen := groups.wrong_mode(here, csv) or groups.api_conflict(here, csv)):
        return foreseen
    if not csv.phase:
        return None
    # What a plan has not finished creating is the plan's to answer for.
    failed = (plan for plan in here.plans.values() if plan.phase == "Failed")
    if csv.phase == "Pending" and any(csv.name in csv_names(plan) for plan in failed if here.matters(plan)):
        return kube_version(here, csv)
    csv = _at_last_failure(csv)
    known = csv.phase != "Unknown" and (csv.reason or csv.phase != "Failed")
    finding = (REASONS.get(csv.reason or "InstallWaiting", _unrecognised) if known else _unrecognised)(
        here, csv
    )
    return finding and _with_way_past(here, csv, finding)


def _attempt(csv: Csv) -> list[Manifest]:
    """Its history since it last succeeded, the latest first."""
    return [
        *takewhile(lambda item: item.get("phase") != "Succeeded", csv.items("status", "conditions")[::-1])
    ]


def _at_last_failure(csv: Csv) -> Csv:
    """The CSV with the status of the failure that it is about to repeat."""
    since = takewhile(lambda item: item.get("phase") != "Installing", _attempt(csv))
    failure = next((item for item in since if item.get("reason") in _RECURRING), None)
    if not failure or csv.reason not in _BETWEEN_TRIES:
        return csv
    return Csv(csv.manifest | {"status": csv.manifest["status"] | failure})


def _with_way_past(here: NamespaceState, csv: Csv, finding: Finding) -> Finding:
    """OLM replaces only a CSV that has succeeded, so a mended release does not arrive by itself."""
    lasting = finding.severity == "error" and finding.grace < STARTING and finding.code != "upgrade-blocked"
    if not lasting or (here.fails_forward and csv.phase == "Failed") or not (newer := _newer(here, csv)):
        return finding
    upgrade = olm("upgrade", f"{here.package_of(csv)}@{newer}", "-n", here.namespace)
    return replace(
        finding,
        message=f"{finding.message}\n{newer} exists, but OLM moves on only from a CSV that has succeeded",
        fix=(*finding.fix, Hint(f"or go past it, if {newer} mends this", upgrade)),
    )


def _newer(here: NamespaceState, csv: Csv) -> str:
    """The version that comes next, by the catalog or else by what OLM was about to choose."""
    sub = here.subscriber(csv.name)
    package = here.package(sub) if sub else None
    if sub and package and (channel := package.channels.get(sub.channel or package.default_channel)):
        with suppress(BrokenChannelError, RefusedError):
            path = upgrade_path(channel, installed_bundle(csv.manifest, sub.package))
            return path[0].bundle.version.text if path else ""
    said = (sub.condition("ResolutionFailed") or {}).get("message") or "" if sub else ""
    offer = re.search(rf"one of \S+?\.v?(\d+\.\d+\S*?),? [^@]*@existing/\S+//{re.escape(csv.name)}", said)
    return offer[1] if offer else ""


# One function for each reason, or for several that mean the same.


def _starting(here: NamespaceState, csv: Csv) -> Finding | None:
    """OLM has made the Deployment, and waits for it."""
    attempt = _attempt(csv)
    since = seconds(attempt[-1].get("lastTransitionTime")) if attempt else created(csv)
    trouble = _pod_trouble(here, csv)
    if not trouble and "apiServices not installed" in _said(csv):
        return _api_service(here, csv)
    if not trouble or trouble.grace >= STARTING:
        gave_up = _timed_out(here, csv, attempt, since)
        trouble = trouble._replace(grace=PASSING) if trouble and gave_up else trouble or gave_up
    if trouble:
        return _not_running(here, csv, trouble)
    waited = here.cluster.now - since if since else PASSING
    message = f"{csv.name} is still {csv.phase}: {_said(csv)}"
    if waited < PASSING:
        return here.note("warning", "deployment-unready", csv, message, _look(csv))
    grace = STARTING if waited < STARTING else PASSING
    return here.error("deployment-unready", csv, message, _look(csv), grace=grace)


def _olms_turn(here: NamespaceState, csv: Csv) -> Finding | None:
    """A stage that OLM passes in a second, unless the CSV that this one replaces is in the way."""
    if old := _in_the_way(here, csv):
        return None if old.text("metadata", "deletionTimestamp") else _behind_failure(here, csv, old)
    if here.overdue(seconds(csv.text("status", "lastTransitionTime")), RETRYING * 2):
        return here.silent("olm-operator", csv, f"{csv.name} has been {csv.phase} for minutes: {_said(csv)}")
    return _starting(here, csv)


def _in_the_way(here: NamespaceState, csv: Csv) -> Csv | None:
    old = here.csvs.get(csv.text("spec", "replaces"))
    return old if old and csv.phase == "Pending" and not is_replaceable(old) else None


def _behind_failure(here: NamespaceState, csv: Csv, old: Csv) -> Finding:
    trouble = _pod_trouble(here, old)
    why = trouble.message if trouble else _said(old)
    message = (
        f"{csv.name} waits for {old.name}, which is {old.phase}, and OLM replaces only what has succeeded"
    )
    upgrade = olm("upgrade", f"{here.package_of(csv)}@{csv.text('spec', 'version')}", "-n", here.namespace)
    return here.error(
        "upgrade-blocked",
        old,
        f"{message}: {why}",
        Hint("delete the old CSV, which keeps the CRDs and their objects", commands.on("delete", old)),
        Hint("or let this do it", upgrade),
        grace=trouble.grace if trouble else PASSING if old.phase == "Failed" else STARTING,
    )


def _requirements(here: NamespaceState, csv: Csv) -> Finding | None:
    """The reason stays when the last requirement is met and something else holds the CSV.

    So does the list of what it lacked, which may date from before its plan had made the rest of the bundle.
    """
    only_its_own = all(comes_with(csv, item) for item in lacking(csv))
    if lacking(csv) and not (_in_the_way(here, csv) and only_its_own):
        return unmet(here, csv)
    return None if here.running_plans else _olms_turn(here, csv)


def _not_upgradeable(here: NamespaceState, csv: Csv) -> Finding | None:
    if _OUR_HOLD in _said(csv):
        return None
    old = csv.text("spec", "replaces")
    if old not in here.csvs:
        return _olms_turn(here, csv)
    condition = here.state.find("OperatorCondition", here.namespace, old)
    condition = condition or named("OperatorCondition", here.namespace, old)
    said = re.sub("^((the )?operator is not upgradeable: )+", "", _said(csv))
    if any(override.get("type") == "Upgradeable" for override in condition.items("spec", "overrides")):
        message = f"an override on the OperatorCondition of {old} holds the upgrade to {csv.name}: {said}"
        lift = Hint("remove it once its reason is gone", commands.patch(condition, spec={"overrides": None}))
        return here.error("not-upgradeable", condition, message, lift)
    override = {"type": "Upgradeable", "status": "True", "reason": "Overridden", "message": "by an admin"}
    return here.error(
        "not-upgradeable",
        condition,
        f"the running {old} holds the upgrade to {csv.name} through its OperatorCondition: {said}",
        "wait, or do what the operator asks for",
        Hint(
            "or, if you know that it is safe, override it",
            commands.patch(condition, spec={"overrides": [override]}),
        ),
        grace=RETRYING,
    )


def _component_failed(here: NamespaceState, csv: Csv) -> Finding | None:
    """OLM could not write a Deployment, a Service, a certificate or a webhook."""
    said = re.sub("^(install strategy failed: )+", "", _said(csv))
    message = f"OLM cannot install {csv.name}: {said}"
    again = [Hint("then make OLM try again", _retry(csv))] if csv.reason.endswith("NoRetry") else []
    if found := refusals.IMMUTABLE.search(said):
        in_the_way = named(found[1], here.namespace, found[2])
        text = f"delete the {found[1]}, which stops the operator until OLM has made it anew"
        return here.error(
            "immutable-field", in_the_way, message, Hint(text, commands.on("delete", in_the_way)), *again
        )
    if "not adoptable" in said:
        return _owner_conflict(here, csv)
    if refusals.is_refusal(said):
        code, culprit, fix = groups.refusal(here, csv, said)
        return here.error(code, culprit, message, fix, *again, grace=refusals.grace_for(said))
    sub = here.subscriber(csv.name)
    if "is invalid" in said and sub and sub.config and "spec.template" in said:
        fix = Hint("correct spec.config, unless the bundle itself has that value", commands.on("edit", sub))
        return here.error("invalid-config", sub, message, fix, *again)
    if re.search(
        "is invalid|conversion webhook|does not own CRD|PreserveUnknown|missing deployment", said, re.I
    ):
        return here.invalid_bundle(csv, message)
    if re.search("has been modified|already exists", said):  # OLM's own loops have crossed.
        return _starting(here, csv)
    return _unrecognised(here, csv)


def _invalid(here: NamespaceState, csv: Csv) -> Finding:
    return here.invalid_bundle(csv, f"OLM refuses {csv.name} ({csv.reason}): {_said(csv)}")


def _owner_conflict(here: NamespaceState, csv: Csv) -> Finding | None:
    if "APIService" in _said(csv):
        return _api_service(here, csv)
    others = (other for other in here.csvs.values() if other.name != csv.name)
    rival = next((other for other in others if set(other.crds("owned")) & set(csv.crds("owned"))), None)
    if not rival:
        return _olms_turn(here, csv)
    crd = min(set(rival.crds("owned")) & set(csv.crds("owned")))
    message = f"{csv.name} and {rival.name} both own the CRD {crd}, and neither replaces the other"
    if not here.subscriber(rival.name):
        fix = Hint("delete the one with no Subscription; the CRD stays", commands.on("delete", rival))
        return here.error("api-conflict", rival, message, fix)
    return here.error("api-conflict", csv, message, Hint("keep one of them", here.uninstall(csv)))


def _api_service(here: NamespaceState, csv: Csv) -> Finding:
    """The pod runs, and the API or the certificate that OLM sets up for it does not work."""
    if trouble := _pod_trouble(here, csv):
        return _not_running(here, csv, trouble)
    service = next(iter(api_services(here, csv)), None)
    message = f"{csv.name} is {csv.phase}: {_said(csv)}"
    if service and re.search("adopt", _said(csv)):
        fix = Hint(
            "if no other operator serves it, delete it so that OLM makes it anew",
            commands.on("delete", service, "--ignore-not-found"),
            commands.wake(csv),
        )
        return here.error("api-conflict", service, f"{message}; {service} has another owner", fix)
    if service and (csv.reason not in _CERTIFICATES or service.condition("Available", "False")):
        said = (service.condition("Available", "False") or {}).get("message") or _said(csv)
        text = "let the API server reach the pod's port, past any NetworkPolicy, firewall or proxy"
        message = f"the APIService {service.name} of {csv.name} is not available: {said}"
        fix = Hint(text, commands.on("describe", service))
        return here.error("apiservice-unavailable", service, message, fix, grace=RETRYING)
    secrets = [
        f"{deployment.get('name', '').replace('.', '-')}-service-cert" for deployment in _deployments(csv)
    ]
    renew = kubectl("delete", "secret", *secrets, "-n", here.namespace, "--ignore-not-found")
    fix = Hint("if this lasts, delete its certificate so that OLM issues another", renew)
    return here.error("apiservice-unavailable", csv, message, fix, grace=RETRYING)


def _unrecognised(here: NamespaceState, csv: Csv) -> Finding:
    if csv.phase == "Failed" and not csv.reason and (trouble := _pod_trouble(here, csv)):
        return _not_running(here, csv, trouble)
    return here.unrecognised(csv, f"{csv.phase}/{csv.reason}".rstrip("/"), csv.text("status", "message"))


def _elsewhere(here: NamespaceState, csv: Csv) -> None:
    """The checks of the namespace's groups, or of deletions, answer for it."""


_CERTIFICATES = ("NeedsCertRotation", "APIServiceResourceIssue", "APIServiceResourcesNeedReinstall")
REASONS: dict[str, Callable[[NamespaceState, Csv], Finding | None]] = {
    **dict.fromkeys(["RequirementsUnknown", "AllRequirementsMet", "DetectedClusterChange"], _olms_turn),
    **dict.fromkeys(["InstallSucceeded", "InstallWaiting", "InstallCheckFailed"], _starting),
    **dict.fromkeys(["ComponentUnhealthy", "NeedsReinstall"], _starting),
    **dict.fromkeys(["InstallComponentFailed", "InstallComponentFailedNoRetry"], _component_failed),
    **dict.fromkeys(["InvalidInstallStrategy", "InvalidWebhookDescription", "InvalidInstallModes"], _invalid),
    **dict.fromkeys([*_CERTIFICATES, "APIServiceInstallFailed"], _api_service),
    **dict.fromkeys(
        [*groups.GROUP_COUNT, "BeingReplaced", "Replaced", "WaitingOnCleanup", "Copied"], _elsewhere
    ),
    "RequirementsNotMet": _requirements,
    "OperatorConditionNotUpgradeable": _not_upgradeable,
    "OwnerConflict": _owner_conflict,
    "UnsupportedOperatorGroup": groups.wrong_mode,
    "NoTargetNamespaces": groups.wrong_mode,
    "InterOperatorGroupOwnerConflict": groups.api_conflict,
    "CannotModifyStaticOperatorGroupProvidedAPIs": groups.static_apis,
}


# CSVs whose status says that all is well.


def _stopped(here: NamespaceState, csv: Csv) -> Finding | None:
    """OLM calls a Deployment with no replicas healthy, and one with any available pod too."""
    for deployment in _live_deployments(here, csv):
        wanted = next(
            dig(d, "spec", "replicas") for d in _deployments(csv) if d.get("name") == deployment.name
        )
        if dig(deployment.manifest, "spec", "replicas") == 0 and wanted != 0:
            fix = Hint("start it again", commands.on("scale", deployment, f"--replicas={wanted or 1}"))
            message = f"{csv.name} has Succeeded, but its Deployment {deployment.name} is scaled to 0"
            return here.note("warning", "deployment-unready", deployment, message, fix)
    if not (trouble := _pod_trouble(here, csv)):
        return _will_hold(here, csv)
    finding = _not_running(here, csv, trouble)
    serving = any(deployment.condition("Available") for deployment in _live_deployments(here, csv))
    message = f"{csv.name} has Succeeded, but {trouble.message}"
    return replace(finding, message=message, severity="warning" if serving else "error")


def _will_hold(here: NamespaceState, csv: Csv) -> Finding | None:
    condition = here.state.find("OperatorCondition", here.namespace, csv.name)
    overridden = condition and condition.items("spec", "overrides")
    if not condition or overridden or not (said := condition.condition("Upgradeable", "False")):
        return None
    message = f"{csv.name} will hold its next upgrade through its OperatorCondition: {said.get('message')}"
    return here.note("warning", "not-upgradeable", condition, message, "do what the operator asks for")


def _stranded(here: NamespaceState, csv: Csv) -> Finding | None:
    """OLM never takes Replacing back, even when the successor is deleted."""
    succeeded_by = any(other.text("spec", "replaces") == csv.name for other in here.csvs.values())
    expected = any(sub.package == here.package_of(csv) for sub in here.waiting)
    if csv.phase != "Replacing" or succeeded_by or expected or csv.text("metadata", "deletionTimestamp"):
        return None
    message = f"{csv.name} is Replacing, but its successor is gone, and OLM no longer looks after it"
    sub = next((sub for sub in here.subscriptions if sub.package == here.package_of(csv)), None)
    if sub and sub.installed_csv != csv.name and sub.installed_csv in here.csvs:
        fix = Hint(f"delete it, since {sub.installed_csv} has taken over", commands.on("delete", csv))
    else:
        fix = Hint("bring it back", _retry(csv))
    return here.error("upgrade-blocked", csv, message, fix, grace=RETRYING)


# What the Deployments and their pods show.


def api_services(here: NamespaceState, csv: Csv) -> list[Object]:
    """Those that it owns, with their status where that was read."""
    names = api_service_names(csv)
    return [here.state.find("APIService", "", name) or named("APIService", "", name) for name in names]


def api_service_names(csv: Csv) -> list[str]:
    owned = csv.items("spec", "apiservicedefinitions", "owned")
    return sorted({f"{api.get('version')}.{api.get('group')}" for api in owned})


def _deployments(csv: Csv) -> list[Manifest]:
    return csv.items("spec", "install", "spec", "deployments")


def _live_deployments(here: NamespaceState, csv: Csv) -> list[Object]:
    found = (here.state.find("Deployment", here.namespace, d.get("name", "")) for d in _deployments(csv))
    return list(filter(None, found))


def _pod_trouble(here: NamespaceState, csv: Csv) -> Trouble | None:
    events = here.state.of_kind("Event", here.namespace)
    for declared in _deployments(csv):
        pods = newest_pods(here.state, here.namespace, dig(declared, "spec", "selector", "matchLabels") or {})
        deployment = here.state.find("Deployment", here.namespace, declared.get("name", ""))
        if trouble := first_trouble(pods, deployment, events):
            return trouble
    return None


def _not_running(here: NamespaceState, csv: Csv, trouble: Trouble) -> Finding:
    fix, sub = trouble.fix, here.subscriber(csv.name)
    if trouble.tunable and sub:
        fix += (
            Hint(
                "set that in spec.config, since OLM undoes edits to the Deployment", commands.on("edit", sub)
            ),
        )
    message = f"{csv.name} is not running: {trouble.message}"
    return here.error("deployment-unready", csv, message, *fix, grace=trouble.grace)


def _timed_out(here: NamespaceState, csv: Csv, attempt: list[Manifest], since: float) -> Trouble | None:
    """At its install timeout a CSV fails for an instant and starts over, so only history shows it."""
    said = [item.get("message") for item in attempt]
    said += [event.text("message") for event in here.events(csv) if last_change(event) >= since]
    if "install timeout" in said:
        return Trouble("its Deployment did not turn available in time (install timeout)", (_look(csv),))
    return Trouble(_said(csv), (_look(csv),)) if csv.reason == "InstallCheckFailed" else None


def _look(csv: Csv) -> Hint:
    names = [deployment.get("name", "") for deployment in _deployments(csv)]
    if not names or csv.phase == "Pending":
        return Hint("see what it waits for", commands.on("describe", csv))
    if "outdated replica" in _said(csv):
        pods = kubectl("get", "pods", "-n", csv.namespace, "-o", "wide")
        return Hint("see why the new pod does not take the old one's place", pods)
    describe = kubectl("describe", "deployment", *names, "-n", csv.namespace)
    return Hint("see why its pod is not ready", describe)


def _retry(csv: Csv) -> Command:
    return commands.patch(csv, status={"phase": "Pending", "reason": "DetectedClusterChange"})


def _said(csv: Csv) -> str:
    return csv.text("status", "message") or csv.reason or "OLM gives no reason"
