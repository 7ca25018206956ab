"""Objects that somebody else made, and whose names an install would take.

We, or OLM, would write over such an object, and it would then be deleted with the operator.
"""

from collections.abc import Iterable, Iterator, Sequence

from kubectl_olm.cluster.kinds import KNOWN
from kubectl_olm.errors import RefusedError
from kubectl_olm.fbc.bundle_properties import listed
from kubectl_olm.model.contents import BundleContents
from kubectl_olm.model.names import first_few
from kubectl_olm.model.objects import (
    OLM_MANAGER,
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
from kubectl_olm.targets.olmv0.record import kin_of
from kubectl_olm.targets.olmv0.removal import running
from kubectl_olm.targets.olmv0.served import CATALOG_LABEL

# We take these over by design: one for the same package, the one that the file names, and our own allow-list.
_ADOPTED = (Subscription.KIND, OperatorGroup.KIND, InstallPlan.KIND, "Namespace")
_OLM_LABELS = ("olm.", "operators.coreos.com/")
_FORCE = "or let that happen, with --force"


def refuse_foreign_edits(edits: Sequence[Edit]) -> None:
    """Refuse to write over them ourselves. A catalog is taken over together with a Subscription to it."""
    existing = [(Object(edit.before), edit.target) for edit in edits if edit.before]
    adopted = (Subscription(found.manifest) for found, _ in existing if found.kind == Subscription.KIND)
    followed = {f"{CatalogSource.KIND}/{old.catalog_namespace}/{old.catalog}" for old in adopted}
    for found, wanted in existing:
        if not (found.ours or found.kind in _ADOPTED or str(found) in followed):
            of_catalog = found.kind == CatalogSource.KIND or CATALOG_LABEL in wanted.labels
            message = f"{found} is somebody else's, and would be overwritten, and later deleted"
            hint = "give the catalog another name" if of_catalog else "move it away"
            raise RefusedError("foreign-object", message, hint, _FORCE)


def may_be_inhabited(namespace: str, state: ClusterState) -> bool:
    return bool(state.find("Namespace", "", namespace)) or "Namespace" in state.unread


class Arrival:
    """A bundle that OLM is about to install in a namespace."""

    def __init__(self, contents: BundleContents, namespace: str, state: ClusterState) -> None:
        self._contents, self._namespace, self._state = contents, namespace, state
        csvs = running(state, namespace)
        kin = {contents.csv.text("spec", "replaces"), *kin_of(contents.csv.name, (csv.name for csv in csvs))}
        self._own = {
            c.name: c for c, bundle in csvs.items() if c.name in kin or bundle.package == contents.package
        }
        self._neighbours = {csv.name for csv in csvs} - self._own.keys()
        self._had = {name for csv in self._own.values() for name in _named_by(csv)}

    def new_objects(self) -> list[tuple[str, str, str]]:
        """Return the kind, namespace and name of what OLM writes for it, and did not for what runs now."""
        plans = (plan for plan in self._state.install_plans(self._namespace) if plan.approved)
        steps = (step for plan in plans for step in plan.steps if step.get("resolving") in self._own)
        written = {
            (str(dig(step, "resource", "kind")).removeprefix("Bundle"), dig(step, "resource", "name"))
            for step in steps
        }
        # OLM merges a shipped account into one that exists, and never deletes it.
        others = (found for found in self._contents.others if found.kind in KNOWN.keys() - {"ServiceAccount"})
        shipped = {(found.kind, found.name) for found in others if KNOWN[found.kind].namespaced}
        new = shipped.union(_named_by(self._contents.csv)) - written - self._had
        return [(kind, self._namespace, name) for kind, name in sorted(new)]

    def refusal(self, live: Iterable[Object]) -> RefusedError | None:
        """Return the error, if any of these objects that it would write is somebody else's."""
        if not (foreign := [str(found) for found in live if self._is_foreign(found)]):
            return None
        names = first_few(foreign, most=3)
        message = f"for {self._contents.csv.name}, OLM would overwrite what somebody else made: {names}"
        hint = "take another namespace, or move those away: they may also be deleted with the operator"
        return RefusedError("foreign-object", message, hint, _FORCE, facts={"objects": foreign})

    def _is_foreign(self, found: Object) -> bool:
        owners = {
            (owner.get("kind"), owner.get("name")) for owner in found.items("metadata", "ownerReferences")
        }
        csvs = {name for kind, name in owners if kind == Csv.KIND}
        if csvs and csvs <= self._neighbours:
            return found.kind != "ServiceAccount"  # OLM lets operators share one.
        by_olm = any(label.startswith(_OLM_LABELS) for label in found.labels)
        by_olm |= {"manager": OLM_MANAGER} in found.items("metadata", "managedFields")
        by_the_operator = bool(owners & self._had)
        return not (csvs or by_olm or by_the_operator)


def _named_by(csv: Csv) -> Iterator[tuple[str, str]]:
    install = dig(csv.manifest, "spec", "install", "spec")
    yield from (("Deployment", str(entry.get("name") or "")) for entry in listed(install, "deployments"))
    for rights in (*listed(install, "permissions"), *listed(install, "clusterPermissions")):
        account = str(rights.get("serviceAccountName") or "")
        if account != "default":  # OLM leaves that one alone.
            yield "ServiceAccount", account
