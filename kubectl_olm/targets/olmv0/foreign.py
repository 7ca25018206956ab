"""Objects that somebody else made, and whose names an install would take.

We, or OLM, would write over such an object, and it would then be deleted with the operator.
"""

from collections.abc import Iterator, Sequence

from kubectl_olm.cluster.kinds import KNOWN
from kubectl_olm.errors import RefusedError
from kubectl_olm.fbc.bundle_properties import listed
from kubectl_olm.model.contents import BundleContents
from kubectl_olm.model.names import first_few
from kubectl_olm.model.objects import (
    CatalogSource,
    Csv,
    InstallPlan,
    Object,
    OperatorGroup,
    Subscription,
    dig,
)
from kubectl_olm.model.state import ClusterState
from kubectl_olm.plan.edits import Edit

# We take these over by design: one for the same package, the one that the file names, and our own allow-list.
_ADOPTED = (Subscription.KIND, OperatorGroup.KIND, InstallPlan.KIND, "Namespace")
_OLM_LABELS = ("olm.", "operators.coreos.com/")
_FORCE = "or let that happen, with --force"


def refuse_foreign_edits(edits: Sequence[Edit]) -> None:
    """Refuse to write over them ourselves. A catalog is taken over together with a Subscription to it."""
    adopted = (
        Subscription(edit.before) for edit in edits if edit.before and edit.target.kind == Subscription.KIND
    )
    followed = {f"{CatalogSource.KIND}/{old.catalog_namespace}/{old.catalog}" for old in adopted}
    for found in (Object(edit.before) for edit in edits if edit.before):
        if not (found.ours or found.kind in _ADOPTED or str(found) in followed):
            message = f"{found} is somebody else's, and would be overwritten, and later deleted"
            rename = "give the catalog another name" if "catalog" in str(found).lower() else "move it away"
            raise RefusedError("foreign-object", message, rename, _FORCE)


def may_be_inhabited(namespace: str, state: ClusterState) -> bool:
    return bool(state.find("Namespace", "", namespace)) or "Namespace" in state.unread


def new_objects(contents: BundleContents, namespace: str, state: ClusterState) -> list[tuple[str, str, str]]:
    """Return the kind, namespace and name of what OLM writes there for the bundle, and has not before."""
    steps = (step for plan in state.install_plans(namespace) if plan.approved for step in plan.steps)
    written = {
        (str(dig(step, "resource", "kind")).removeprefix("Bundle"), dig(step, "resource", "name"))
        for step in steps
        if step.get("status") in ("Created", "Present")
    }
    written.update(name for csv in state.csvs(namespace) for name in _named_by(csv))
    shipped = ((o.kind, o.name) for o in contents.others if o.kind in KNOWN and KNOWN[o.kind].namespaced)
    return [(kind, namespace, name) for kind, name in sorted({*_named_by(contents.csv), *shipped} - written)]


def _named_by(csv: Csv) -> Iterator[tuple[str, str]]:
    install = dig(csv.manifest, "spec", "install", "spec")
    yield from (("Deployment", str(entry.get("name") or "")) for entry in listed(install, "deployments"))
    for rights in (*listed(install, "permissions"), *listed(install, "clusterPermissions")):
        if (
            account := str(rights.get("serviceAccountName") or "")
        ) != "default":  # OLM leaves that one alone.
            yield "ServiceAccount", account


def overwrite_error(operator: str, found: Sequence[Object]) -> RefusedError | None:
    """Return the refusal, if any of these objects bears no mark of OLM."""
    if not (foreign := [str(obj) for obj in found if not _is_of_olm(obj)]):
        return None
    return RefusedError(
        "foreign-object",
        f"for {operator}, OLM would overwrite what somebody else made: {first_few(foreign, most=3)}",
        "take another namespace, or move those away: they would also be deleted with the operator",
        _FORCE,
        facts={"objects": foreign},
    )


def _is_of_olm(found: Object) -> bool:
    owners = (owner.get("kind") for owner in found.items("metadata", "ownerReferences"))
    return Csv.KIND in owners or any(label.startswith(_OLM_LABELS) for label in found.labels)
