"""What to know about the steps of a plan before the first is approved."""

from collections.abc import Iterator

from kubectl_olm.hints import Hint, olm
from kubectl_olm.model.bundle import Bundle
from kubectl_olm.model.names import first_few
from kubectl_olm.model.objects import dig
from kubectl_olm.model.platform import Platform
from kubectl_olm.model.report import Notice
from kubectl_olm.model.request import Request
from kubectl_olm.model.requirement import Api
from kubectl_olm.model.state import ClusterState
from kubectl_olm.model.step import Change
from kubectl_olm.plan.placement import mode_fault

LOST_INSTALL_MODE = "unsupported-install-mode"


def change_notices(
    change: Change, targets: tuple[str, ...] | None, namespace: str, platform: Platform, state: ClusterState
) -> Iterator[Notice]:
    bundle = change.bundle
    if fault := mode_fault(bundle, targets, namespace):
        yield Notice(LOST_INSTALL_MODE, "{}, so its CSV will fail; {}".format(*fault))
    if objection := platform.objection(bundle):
        yield Notice(
            "openshift-version" if platform.starts(bundle) else "kube-version", f"{bundle} {objection}"
        )
    if bundle.deprecation:
        yield deprecated(str(bundle), bundle.deprecation)
    if change.replaces:
        yield from _dropped_api_notices(change.replaces, bundle, state)


def _dropped_api_notices(old: Bundle, new: Bundle, state: ClusterState) -> Iterator[Notice]:
    dropped = dropped_apis(old, new)
    if stored := [str(api) for api in dropped if _is_stored(api, state)]:
        yield Notice(
            "crd-stored-version",
            f"{new} no longer provides {first_few(stored)}, which the cluster stores;"
            " OLM fails the plan if a CRD drops a stored version: migrate off it first",
        )
    if others := [str(api) for api in dropped if str(api) not in stored]:
        advice = "move manifests and stored objects first"
        yield Notice("api-dropped", f"{new} no longer provides {first_few(others)}; {advice}")


def deprecated(subject: str, message: str) -> Notice:
    return Notice("deprecated", f"{subject} is deprecated: {' '.join(message.split())}")


def dropped_apis(old: Bundle, new: Bundle) -> list[Api]:
    return sorted(set(old.provides) - set(new.provides))


def _is_stored(api: Api, state: ClusterState) -> bool:
    return any(
        (crd.text("spec", "group"), dig(crd.manifest, "spec", "names", "kind")) == (api.group, api.kind)
        and api.version in crd.items("status", "storedVersions")
        for crd in state.of_kind("CustomResourceDefinition")
    )


def approvals_end(namespace: str, request: Request) -> Notice:
    """A plan from the days of Manual approval stays pending, and no manifest can delete it."""
    scope = ["-f", request.file] if request.file else ["-n", namespace]
    message = (
        f"{namespace} no longer needs approvals, but a plan that waits there would block its next upgrade"
    )
    return Notice(
        "pending-plan", message, Hint("run this once after the sync", olm("approve", *scope, "--yes"))
    )


def copies_stay(namespace: str) -> Notice:
    message = (
        f"{namespace} keeps the catalogs that `pin: catalog` served, or a sync could let OLM upgrade unasked"
    )
    return Notice("copies-stay", message, Hint("once every cluster has synced this, add --forget-history"))
