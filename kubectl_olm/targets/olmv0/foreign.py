"""Objects that somebody else made, and whose names an install would take.

We, or OLM, would write over such an object, and it would then be deleted with the operator.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, Self

from kubectl_olm.errors import RefusedError
from kubectl_olm.fbc.bundle_properties import listed
from kubectl_olm.model.contents import CRD_KIND, BundleContents
from kubectl_olm.model.names import first_few
from kubectl_olm.model.objects import (
    OLM_MANAGER,
    CatalogSource,
    Csv,
    InstallPlan,
    Manifest,
    Object,
    OperatorGroup,
    Subscription,
    dig,
)
from kubectl_olm.model.report import Notice
from kubectl_olm.model.state import ClusterState
from kubectl_olm.plan.edits import Edit
from kubectl_olm.render.bundle.shipped import CLUSTER_WIDE, NAMESPACED, is_installed, without_nulls
from kubectl_olm.targets.olmv0.install_plans import PlannedBundle, approved_resources
from kubectl_olm.targets.olmv0.record import kin_of
from kubectl_olm.targets.olmv0.removal import running
from kubectl_olm.targets.olmv0.served import CATALOG_LABEL

# We take these over by design: one for the same package, the one that the file names, and our own allow-list.
_ADOPTED = (Subscription.KIND, OperatorGroup.KIND, InstallPlan.KIND, "Namespace")
# CRDs are shared by design, and reviewed by themselves.
GUARDED_KINDS = frozenset({"Deployment", *NAMESPACED, *CLUSTER_WIDE} - {CRD_KIND})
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


def may_exist(namespace: str, state: ClusterState) -> bool:
    return bool(state.find("Namespace", "", namespace)) or "Namespace" in state.unread


def kinds_at_risk(namespace: str, state: ClusterState) -> frozenset[str]:
    """Return the kinds to look at. A namespace that is yet to be made holds nothing."""
    return GUARDED_KINDS if may_exist(namespace, state) else GUARDED_KINDS.intersection(CLUSTER_WIDE)


def unchecked(what: str, csv: str, namespace: str, reason: str) -> Notice:
    message = f"cannot tell whether OLM would overwrite {what} for {csv} in {namespace}: {reason}"
    return Notice("install-unchecked", message)


def copy_refusal(csv: Csv) -> RefusedError | None:
    """OLM copies a CSV into the namespaces that it watches, and can then make none of that name there."""
    if not csv.copied:
        return None
    here = csv.namespace
    home = csv.annotations.get("olm.operatorNamespace") or csv.labels.get("olm.copiedFrom")
    message = f"cannot install {csv.name} in {here}: it runs in {home}, and already watches {here}"
    hint = f"use that one, or narrow what the OperatorGroup of {home} watches"
    return RefusedError("api-conflict", message, hint)


class Cargo(NamedTuple):
    """What OLM writes for a bundle."""

    csv: str
    package: str
    replaces: str
    objects: Mapping[tuple[str, str], Manifest]  # By kind and name. Some are known only by those.

    @classmethod
    def of(cls, contents: BundleContents) -> Self:
        # OLM merges a shipped account into one that exists, and never deletes it.
        shipped = (
            found for found in contents.others if is_installed(found) and found.kind != "ServiceAccount"
        )
        objects = {(found.kind, found.name): found.manifest for found in shipped}
        objects |= {key: {} for key in _named_by(contents.csv)}
        return cls(contents.csv.name, contents.package, contents.csv.text("spec", "replaces"), objects)

    @classmethod
    def of_steps(cls, planned: PlannedBundle) -> Self:
        """Return what a plan tells of a bundle that we cannot read: all but Deployments and accounts.

        Its steps do not tell a shipped account from the CSV's. One of the kind Secret copies a pull secret.
        """
        steps = (step for step in planned.resources if step.get("kind") not in ("Secret", "ServiceAccount"))
        return cls(
            planned.name, planned.bundle.package, planned.replaces, {_written_by(s): {} for s in steps}
        )


class Arrival:
    """A bundle that OLM is about to install in a namespace."""

    def __init__(self, cargo: Cargo, namespace: str, state: ClusterState) -> None:
        self.cargo, self.namespace, self._state = cargo, namespace, state
        own, self._neighbours = self._own_and_others(state, namespace)
        self._own = {csv.name for csv in own}
        self._had = {name for csv in own for name in _named_by(csv)}

    def new_objects(self, kinds: Collection[str]) -> list[tuple[str, str, str]]:
        """Return the kind, namespace and name of what OLM writes for it, and did not for what runs now."""
        new = self.cargo.objects.keys() - _written_for(self._own, self._state, self.namespace) - self._had
        return [
            (kind, "" if kind in CLUSTER_WIDE else self.namespace, name)
            for kind, name in sorted(new)
            if kind in kinds
        ]

    def may_be_a_strangers(self, found: Object) -> bool:
        """Say whether it would change a cluster-wide object of OLM's. That does not say whose it is."""
        if found.kind not in CLUSTER_WIDE or self._is_foreign(found):
            return False
        shipped = without_nulls(self.cargo.objects[found.kind, found.name])
        body = shipped.keys() - {"apiVersion", "kind", "metadata", "status"}
        return any((shipped[key] or None) != (found.manifest.get(key) or None) for key in body)

    def refusal(self, live: Iterable[Object], everywhere: ClusterState) -> RefusedError | None:
        """Return the error, if any of these objects that it would write is somebody else's.

        `everywhere` has the CSVs and plans that tell which operator a cluster-wide object was made for.
        """
        strangers = {
            key
            for home in {csv.namespace for csv in everywhere.csvs()}
            for key in _written_for(self._own_and_others(everywhere, home)[1], everywhere, home)
        }
        foreign = [
            found
            for found in live
            if self._is_foreign(found)
            or ((found.kind, found.name) in strangers and self.may_be_a_strangers(found))
        ]
        if not foreign:
            return None
        names = list(map(str, foreign))
        message = (
            f"for {self.cargo.csv}, OLM would overwrite what somebody else made: {first_few(names, most=3)}"
        )
        elsewhere = ", or take another namespace" if all(found.namespace for found in foreign) else ""
        hint = f"move those away{elsewhere}: they may also be deleted with the operator"
        return RefusedError("foreign-object", message, hint, _FORCE, facts={"objects": names})

    def _own_and_others(self, state: ClusterState, namespace: str) -> tuple[list[Csv], set[str]]:
        """Return the CSVs of its package that run there, and the names of the rest."""
        csvs = running(state, namespace)
        kin = {self.cargo.replaces, *kin_of(self.cargo.csv, (csv.name for csv in csvs))}
        own = [csv for csv, bundle in csvs.items() if csv.name in kin or bundle.package == self.cargo.package]
        return own, {csv.name for csv in csvs if csv not in own}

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


def _written_for(csvs: Collection[str], state: ClusterState, namespace: str) -> set[tuple[str, str]]:
    return set(map(_written_by, approved_resources(state, namespace, csvs)))


def _written_by(resource: object) -> tuple[str, str]:
    """Return the kind and the name of a step's object. A bundle's Secret is a BundleSecret there."""
    return str(dig(resource, "kind")).removeprefix("Bundle"), str(dig(resource, "name"))


def _named_by(csv: Csv) -> Iterator[tuple[str, str]]:
    install = dig(csv.manifest, "spec", "install", "spec")
    yield from (("Deployment", str(entry.get("name") or "")) for entry in listed(install, "deployments"))
    for rights in (*listed(install, "permissions"), *listed(install, "clusterPermissions")):
        account = str(rights.get("serviceAccountName") or "")
        if account != "default":  # OLM leaves that one alone.
            yield "ServiceAccount", account
