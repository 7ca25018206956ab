"""What is wrong with an operator that runs from plain manifests, and its row in `list`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from kubectl_olm.diagnose import commands
from kubectl_olm.diagnose.clock import RETRYING
from kubectl_olm.diagnose.installed import Installed
from kubectl_olm.diagnose.pods import first_trouble, newest_pods
from kubectl_olm.graph.paths import upgrade_path
from kubectl_olm.hints import Hint, olm
from kubectl_olm.model.bundle import Bundle
from kubectl_olm.model.catalog import Catalog
from kubectl_olm.model.managed import GroupKind, Managed
from kubectl_olm.model.names import first_few
from kubectl_olm.model.objects import Manifest, Object, dig, filled, rolled_out
from kubectl_olm.model.platform import Release
from kubectl_olm.model.report import Finding, Severity
from kubectl_olm.model.request import Pin
from kubectl_olm.model.requirement import Api
from kubectl_olm.model.state import ClusterState
from kubectl_olm.plan.preflight import OperatorVerdict, Verdict
from kubectl_olm.resolve.candidates import requirements_of
from kubectl_olm.targets.plain.inventory import (
    INVENTORY_LABEL,
    Inventory,
    Ref,
    damage,
    damaged,
    inventories_in,
)
from kubectl_olm.targets.plain.routes import Schedule
from kubectl_olm.targets.plain.sharing import owned_kinds


def findings_of(inventory: Inventory, state: ClusterState, checked: Sequence[Ref]) -> Iterator[Finding]:
    """`checked` are those of its objects that the state would hold if they existed."""
    key, bundle = inventory.key, inventory.applied
    source = ["--catalog", inventory.source] if inventory.source else []
    again = olm(
        "install",
        f"{key.package}@{inventory.goal or bundle.version}",
        "-n",
        key.namespace,
        "--target",
        "plain",
        *source,
    )
    troubles = [
        commands.with_git_advice(f, _deployments(inventory, state)) for f in pod_findings(inventory, state)
    ]
    yield from troubles
    if inventory.pending:
        message = f"a run began to apply {bundle}, and has not seen its pods start"
        hint = Hint("unless that run is still going, run it again", again)
        yield _finding(inventory, "warning", "unfinished", inventory.ref, message, hint)
    elif missing := [ref for ref in checked if ref.kind not in state.unread and not state.find(*ref)]:
        message = f"{bundle} lacks {first_few(list(map(str, missing)))}"
        yield _finding(
            inventory, "error", "object-missing", missing[0], message, Hint("apply it again", again)
        )
    for deployment in _deployments(inventory, state) if not (troubles or inventory.pending) else ():
        if dig(deployment.manifest, "spec", "replicas") == 0:
            message, fix = f"{deployment} is scaled to no pod", Hint("apply it again", again)
            yield _finding(inventory, "warning", "scaled-down", deployment, message, fix)
        elif not rolled_out(deployment):
            message = f"the pods of {deployment} are not ready yet"
            fix = Hint("if that lasts, find out why", commands.on("describe", deployment))
            yield _finding(inventory, "warning", "not-ready", deployment, message, fix)
    yield from _unmet_findings(inventory, state)


def pod_findings(inventory: Inventory, state: ClusterState) -> Iterator[Finding]:
    """Yield why its pods cannot start."""
    waiting = [deployment for deployment in _deployments(inventory, state) if not rolled_out(deployment)]
    certificates = filter(None, (state.find(*ref) for ref in inventory.of_kind("Certificate") if waiting))
    for certificate in certificates:
        if refusal := certificate.condition("Ready", "False"):
            message = f"cert-manager has not issued {certificate.name}: {refusal.get('message', 'no reason')}"
            fix = Hint("find out why", commands.on("describe", certificate))
            yield replace(
                _finding(inventory, "error", "no-certificate", certificate, message, fix), grace=RETRYING
            )
    for deployment in waiting:
        labels = dig(deployment.manifest, "spec", "selector", "matchLabels") or {}
        pods = newest_pods(state, deployment.namespace, labels)
        if trouble := first_trouble(pods, deployment, state.of_kind("Event", deployment.namespace)):
            finding = _finding(
                inventory, "error", "deployment-unready", deployment, trouble.message, *trouble.fix
            )
            yield replace(finding, grace=trouble.grace)


def damage_findings(state: ClusterState, namespace: str) -> Iterator[Finding]:
    for config_map in damaged(state, namespace):
        error = damage(config_map)
        yield Finding("error", error.code, str(config_map), error.message, error.hints, config_map.namespace)


def _unmet_findings(inventory: Inventory, state: ClusterState) -> Iterator[Finding]:
    installed = inventories_in(state)
    unmet = Schedule((), installed).unmet({key: other.bundle for key, other in installed.items()})
    needs = sorted(str(need) for key, need in unmet if key == inventory.key)
    if needs and not (inventory.no_deps or inventory.ref.kind in state.unread):
        message = f"{inventory.bundle} needs what no operator here provides: {first_few(needs)}"
        fix = Hint("install what provides that")
        yield _finding(inventory, "warning", "requirement-unmet", inventory.ref, message, fix)


def _deployments(inventory: Inventory, state: ClusterState) -> list[Object]:
    return list(filter(None, (state.find(*ref) for ref in inventory.of_kind("Deployment"))))


def _finding(
    inventory: Inventory, severity: Severity, code: str, subject: object, message: str, *fix: Hint
) -> Finding:
    return Finding(severity, code, str(subject), message, fix, *inventory.key)


def as_row(inventory: Inventory, state: ClusterState, catalogs: Sequence[Catalog]) -> Installed:
    running, pending, package = inventory.running, inventory.pending, inventory.key.package
    holders = sorted(
        (c for c in catalogs if package in c.listings), key=lambda c: c.name != inventory.catalog
    )
    channel = holders[0].packages[package].channels.get(inventory.channel) if holders else None
    path = upgrade_path(channel, inventory.bundle) if channel else None
    return Installed(
        inventory.key.namespace,
        package,
        f"configmap/{inventory.ref.name}",
        _health(inventory, state),
        running.name if running else "",
        running.version.text if running else "",
        inventory.channel,
        inventory.catalog,
        Pin.PLAN.value,
        None if path is None else path[-1].bundle.version.text if path else "",
        pending_csv=pending.name if pending else "",
        origin=holders[0] if holders else None,
    )


def _health(inventory: Inventory, state: ClusterState) -> str:
    """Return the code of the error that holds it up, else a word as for a CSV's phase."""
    findings = findings_of(inventory, state, inventory.of_kind("Deployment") if state.live else ())
    if error := next((finding for finding in findings if finding.severity == "error"), None):
        return error.code
    deployments = _deployments(inventory, state)
    if inventory.pending or not all(map(rolled_out, deployments)):
        return "Installing"
    return "Succeeded" if len(deployments) == len(inventory.of_kind("Deployment")) else "Unknown"


def verdict_on(bundle: Bundle, namespace: str, channel: str, release: Release) -> OperatorVerdict:
    """Go by the bundle's own bounds. With no OLM to enforce them, the platform would upgrade past them."""
    objection = release.objection(bundle)
    verdict = Verdict.BLOCKED if objection else Verdict.OK
    message = f"it {objection}: upgrade it first" if objection else f"its bundle does not rule out {release}"
    return OperatorVerdict(bundle.package, namespace, bundle.version.text, channel, verdict, message)


def as_managed(inventory: Inventory, state: ClusterState) -> Managed:
    apis = (need for need in requirements_of(inventory.bundle) if isinstance(need, Api))
    return Managed(
        inventory.key.package,
        inventory.key.namespace,
        state.find(*inventory.ref) or inventory.ref.stub,
        owned_kinds(inventory),
        frozenset(GroupKind(api.group, api.kind) for api in apis),
    )


def outlined(state: ClusterState) -> ClusterState:
    """Return the state with only the names of the objects that were read just to see that they exist."""

    def outline(found: Object) -> Manifest:
        if INVENTORY_LABEL in found.labels or found.kind in ("Deployment", "Pod", "Certificate"):
            return found.manifest
        metadata = filled(name=found.name, namespace=found.namespace, labels=found.labels)
        return {"apiVersion": found.text("apiVersion"), "kind": found.kind, "metadata": metadata}

    objects = map(Object, state.objects)
    return replace(state, objects=tuple(outline(obj) if obj.ours else obj.manifest for obj in objects))
