"""Read-only views of OLM's objects. Any field may be missing, as in a manifest that was never applied."""

import json
from dataclasses import dataclass
from typing import Any, ClassVar

Manifest = dict[str, Any]

MANAGER = "kubectl-olm"
OLM_MANAGER = "catalog"  # The field manager under which OLM carries out a plan.
MANAGED_BY = "app.kubernetes.io/managed-by"
PACKAGE_LABEL = "kubectl-olm/package"  # On what we apply of a bundle, whose own `managed-by` has to stay.
CONFIG_ANNOTATION = "kubectl-olm/applied-config"  # On such a Deployment, so that an upgrade can keep it.
EXCLUDE_GLOBAL_CATALOGS = "olm.operatorframework.io/exclude-global-namespace-resolution"
ALLOW_LIST = "kubectl-olm-allow-list"
PIN_ANNOTATION = "kubectl-olm/pin"
NEEDS_ANNOTATION = "kubectl-olm/needs"
ALL_NAMESPACES: tuple[str, ...] = ()


def dig(value: Any, *path: str) -> Any:
    """The value at a path of keys, or None."""
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def filled(**fields: Any) -> Manifest:
    """The fields that are not empty."""
    return {key: value for key, value in fields.items() if value}


def trim_managers(metadata: Manifest, may_be_shipped: bool = False) -> None:
    """Drop managedFields, which are large, but for a name that is the only sign of who wrote the object.

    That is Argo CD's before 3.0, and OLM's on a bundle's ownerless objects in OpenShift 4.14.
    """
    kept = (
        _argo_managers(metadata)[:1] if "app.kubernetes.io/instance" in (metadata.get("labels") or ()) else []
    )
    if may_be_shipped and not metadata.get("ownerReferences") and OLM_MANAGER in _managers(metadata):
        kept.append(OLM_MANAGER)
    metadata.pop("managedFields", None)
    metadata |= filled(managedFields=[{"manager": name} for name in kept])


def _argo_managers(metadata: Manifest) -> list[str]:
    return [name for name in _managers(metadata) if name.startswith("argocd")]


def _managers(metadata: Manifest) -> list[str]:
    entries = metadata.get("managedFields")
    return [str(dig(entry, "manager")) for entry in entries] if isinstance(entries, list) else []


@dataclass(frozen=True, eq=False)
class Object:
    KIND: ClassVar[str]
    manifest: Manifest

    def text(self, *path: str) -> str:
        return str(dig(self.manifest, *path) or "")

    def items(self, *path: str) -> list[Any]:
        return dig(self.manifest, *path) or []

    @property
    def kind(self) -> str:
        return self.text("kind")

    @property
    def name(self) -> str:
        return self.text("metadata", "name")

    @property
    def namespace(self) -> str:
        return self.text("metadata", "namespace")

    @property
    def labels(self) -> dict[str, str]:
        return dig(self.manifest, "metadata", "labels") or {}

    @property
    def annotations(self) -> dict[str, str]:
        return dig(self.manifest, "metadata", "annotations") or {}

    @property
    def ours(self) -> bool:
        """Whether this tool rendered it."""
        return self.labels.get(MANAGED_BY) == MANAGER or PACKAGE_LABEL in self.labels

    @property
    def tracked_by(self) -> str:
        """The GitOps tool that would undo a change to it, if any."""
        marks = self.labels.keys() | self.annotations.keys()
        if marks & {"kustomize.toolkit.fluxcd.io/name", "helm.toolkit.fluxcd.io/name"}:
            return "Flux"
        # Before 3.0, Argo CD tracked by a label that many others set too.
        by_label = "app.kubernetes.io/instance" in marks and _argo_managers(self.manifest["metadata"])
        by_own_mark = marks & {"argocd.argoproj.io/tracking-id", "argocd.argoproj.io/instance"}
        return "Argo CD" if by_label or by_own_mark else ""

    @property
    def phase(self) -> str:
        return self.text("status", "phase")

    def condition(self, kind: str, status: str = "True") -> Manifest | None:
        conditions = self.items("status", "conditions")
        return next((c for c in conditions if (c.get("type"), c.get("status")) == (kind, status)), None)

    def __str__(self) -> str:
        return "/".join(filter(None, [self.kind, self.namespace, self.name]))


class Subscription(Object):
    KIND = "Subscription"

    @property
    def package(self) -> str:
        return self.text("spec", "name")

    @property
    def channel(self) -> str:
        return self.text("spec", "channel")

    @property
    def catalog(self) -> str:
        return self.text("spec", "source")

    @property
    def catalog_namespace(self) -> str:
        return self.text("spec", "sourceNamespace")

    @property
    def starting_csv(self) -> str:
        return self.text("spec", "startingCSV")

    @property
    def manual(self) -> bool:
        return self.text("spec", "installPlanApproval") == "Manual"

    @property
    def config(self) -> Manifest:
        return dig(self.manifest, "spec", "config") or {}

    @property
    def installed_csv(self) -> str:
        return self.text("status", "installedCSV")

    @property
    def current_csv(self) -> str:
        """The CSV that OLM last resolved to, installed or not."""
        return self.text("status", "currentCSV")

    @property
    def plan_name(self) -> str:
        return self.text("status", "installPlanRef", "name")


class Csv(Object):
    KIND = "ClusterServiceVersion"

    @property
    def copied(self) -> bool:
        """Whether it is only OLM's copy, in a watched namespace, of a CSV that runs elsewhere."""
        home = self.annotations.get("olm.operatorNamespace", self.namespace)
        return home != self.namespace or "olm.copiedFrom" in self.labels or self.reason == "Copied"

    @property
    def reason(self) -> str:
        return self.text("status", "reason")

    def crds(self, role: str) -> list[str]:
        """The names of those that it has as `owned` or `required`."""
        return [
            crd["name"] for crd in self.items("spec", "customresourcedefinitions", role) if crd.get("name")
        ]


def is_copied_csv(manifest: Manifest) -> bool:
    """Say whether it is a copy of a CSV. Older OLM does not label those, so no selector leaves them out."""
    return manifest["kind"] == Csv.KIND and Csv(manifest).copied


class OperatorGroup(Object):
    KIND = "OperatorGroup"

    @property
    def targets(self) -> tuple[str, ...] | None:
        """The watched namespaces, or ALL_NAMESPACES. None if a selector has not matched any yet."""
        named = self.items("spec", "targetNamespaces") or self.items("status", "namespaces")
        if named:
            return tuple(sorted(filter(None, named)))  # The status spells "all" as one empty name.
        return None if dig(self.manifest, "spec", "selector") else ALL_NAMESPACES

    @property
    def excludes_global_catalogs(self) -> bool:
        return self.annotations.get(EXCLUDE_GLOBAL_CATALOGS) == "true"


class CatalogSource(Object):
    KIND = "CatalogSource"

    @property
    def priority(self) -> int:
        return int(dig(self.manifest, "spec", "priority") or 0)

    @property
    def connection(self) -> str:
        return self.text("status", "connectionState", "lastObservedState")

    @property
    def served_by_us(self) -> bool:
        """Whether a Deployment of ours serves it, from a copy that holds only what a lock needs."""
        return self.ours and bool(self.text("spec", "address"))


class InstallPlan(Object):
    KIND = "InstallPlan"

    @property
    def generation(self) -> int:
        """OLM numbers its plans from 1, and ignores one without a number."""
        return int(dig(self.manifest, "spec", "generation") or 0)

    @property
    def approved(self) -> bool:
        return bool(dig(self.manifest, "spec", "approved"))

    @property
    def listed(self) -> list[str]:
        """The CSVs that the spec names. OLM does not go by them."""
        return self.items("spec", "clusterServiceVersionNames")

    @property
    def steps(self) -> list[Manifest]:
        return self.items("status", "plan")

    @property
    def lookups(self) -> list[Manifest]:
        return self.items("status", "bundleLookups")

    @property
    def installs(self) -> set[str]:
        """The CSVs that approving it would install."""
        resolved = {step.get("resolving", "") for step in self.steps}
        return resolved | {lookup.get("identifier", "") for lookup in self.lookups}


def applied_config(deployment: Object) -> Manifest:
    """Return the config that we rendered a bundle's Deployment with."""
    try:
        config = json.loads(deployment.annotations.get(CONFIG_ANNOTATION, "{}"))
    except ValueError:
        return {}
    return config if isinstance(config, dict) else {}


def rolled_out(deployment: Object) -> bool:
    """Whether the Deployment has all its pods available, and none of an earlier spec."""
    status, wanted = deployment.manifest.get("status") or {}, dig(deployment.manifest, "spec", "replicas")
    counts = {status.get(key) or 0 for key in ("replicas", "updatedReplicas", "availableReplicas")}
    observed = status.get("observedGeneration") == dig(deployment.manifest, "metadata", "generation")
    return observed and counts == {1 if wanted is None else wanted}


def install_mode(targets: tuple[str, ...], namespace: str) -> str:
    """The install mode that watching these namespaces asks of an operator in `namespace`."""
    if len(targets) == 1:
        return "OwnNamespace" if targets[0] == namespace else "SingleNamespace"
    return "MultiNamespace" if targets else "AllNamespaces"


def supports(modes: tuple[str, ...], targets: tuple[str, ...], namespace: str) -> bool:
    """Whether an operator with these install modes can watch the targets from `namespace`."""
    return install_mode(targets, namespace) in modes and (namespace not in targets or "OwnNamespace" in modes)
