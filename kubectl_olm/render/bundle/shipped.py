"""The objects that a bundle holds beside its CSV, fit to be applied."""

from collections.abc import Iterator
from typing import Any

from kubectl_olm.model.contents import CRD_KIND, BundleContents
from kubectl_olm.model.objects import Manifest, Object, filled

RBAC = "rbac.authorization.k8s.io"
CONSOLE = "console.openshift.io"

# The group of each kind that OLM v0 or v1 takes from a bundle.
NAMESPACED = {
    **dict.fromkeys(("ConfigMap", "Secret", "Service", "ServiceAccount"), ""),
    **dict.fromkeys(("Role", "RoleBinding"), RBAC),
    **dict.fromkeys(("PodMonitor", "PrometheusRule", "ServiceMonitor"), "monitoring.coreos.com"),
    "NetworkPolicy": "networking.k8s.io",
    "PodDisruptionBudget": "policy",
    "VerticalPodAutoscaler": "autoscaling.k8s.io",
}
CLUSTER_WIDE = {
    **dict.fromkeys(("ClusterRole", "ClusterRoleBinding"), RBAC),
    **{f"Console{kind}": CONSOLE for kind in ("CLIDownload", "Link", "Plugin", "QuickStart", "YAMLSample")},
    CRD_KIND: "apiextensions.k8s.io",
    "PriorityClass": "scheduling.k8s.io",
}
_GROUPS = NAMESPACED | CLUSTER_WIDE
# Each may need those before it. The rest, such as webhooks, comes last, and is the first to be deleted.
_ORDER = (
    *(
        CRD_KIND,
        "PriorityClass",
        "ServiceAccount",
        "ClusterRole",
        "ClusterRoleBinding",
        "Role",
        "RoleBinding",
    ),
    *("ConfigMap", "Secret", "NetworkPolicy", "Service", "Issuer", "Certificate", "Deployment"),
)


def apply_order(found: Object) -> tuple[int, str, str, str]:
    rank = _ORDER.index(found.kind) if found.kind in _ORDER else len(_ORDER)
    return rank, found.kind, found.namespace, found.name


def group_of(found: Object) -> str:
    return found.text("apiVersion").rpartition("/")[0]


def is_installed(shipped: Object) -> bool:
    """Say whether it is part of the operator. A sample resource may well have the kind Service or Role."""
    return shipped.kind in _GROUPS and (
        group_of(shipped) == _GROUPS[shipped.kind] or not shipped.text("apiVersion")
    )


def shipped_objects(contents: BundleContents, namespace: str) -> Iterator[Manifest]:
    """Yield each with no status, and with only the metadata that an author can declare."""
    for shipped in filter(is_installed, (*contents.crds, *contents.others)):
        metadata = filled(
            name=shipped.name,
            namespace=namespace if shipped.kind in NAMESPACED else "",
            labels=as_texts(shipped.labels),
            annotations=as_texts(shipped.annotations),
        )
        head = {"apiVersion": _api_version(shipped), "kind": shipped.kind, "metadata": metadata}
        # A controller fills in the rules of an aggregating role, and would fight us over them.
        dropped = {*head, "status", *(["rules"] if shipped.manifest.get("aggregationRule") else [])}
        body = {key: value for key, value in shipped.manifest.items() if key not in dropped}
        # A null in a schema may be a default, or a value of an enum.
        yield head | (body if shipped.kind == CRD_KIND else without_nulls(body))


def _api_version(shipped: Object) -> str:
    """Return v1, since Kubernetes has dropped the betas. ConsolePlugin's versions differ in their fields."""
    group = _GROUPS[shipped.kind]
    return (group == CONSOLE and shipped.text("apiVersion")) or f"{group}/v1".removeprefix("/")


def without_nulls(value: Any) -> Any:
    """Return a copy as Go reads it, to which a null is an absent field."""
    if isinstance(value, dict):
        return {key: without_nulls(item) for key, item in value.items() if item is not None}
    return [without_nulls(item) for item in value] if isinstance(value, list) else value


def as_texts(marks: Manifest) -> dict[str, str]:
    """Return labels or annotations with a bare `true` or `1` as the text that was meant."""
    return {
        key: str(value).lower() if isinstance(value, bool) else "" if value is None else str(value)
        for key, value in marks.items()
    }
