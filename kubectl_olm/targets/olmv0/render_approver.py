"""The approver as objects: a Deployment that runs `approve --watch`, with a Role in each namespace."""

from collections.abc import Iterator, Sequence
from copy import deepcopy

from kubectl_olm.model.objects import Manifest
from kubectl_olm.model.plan import Planned
from kubectl_olm.model.request import ApproverSpec
from kubectl_olm.plan.placement import namespace_to_render
from kubectl_olm.render.common import Wave, metadata, namespace_manifest
from kubectl_olm.targets.olmv0.model import OlmV0Plan

_HEALTH_PORT = 8081
_RBAC = "rbac.authorization.k8s.io"
_OLM = "operators.coreos.com"
_RULES = (
    (_OLM, "subscriptions operatorconditions", "list watch patch"),  # To follow a hop's channel, and to hold.
    (_OLM, "installplans", "list watch patch delete"),
    (_OLM, "installplans/status subscriptions/status", "patch"),
    (_OLM, "clusterserviceversions", "list watch delete"),  # To go past a failed hop.
    (_OLM, "operatorgroups catalogsources", "list watch"),
    ("", "pods", "list watch"),  # To say why an operator does not start.
    ("apps", "deployments", "get list watch"),
    ("", "configmaps serviceaccounts services", "get"),  # To let OLM overwrite nobody's objects.
    (_RBAC, "roles rolebindings", "get"),
    ("", "events", "create patch"),
)


def with_approver(
    folders: dict[str, list[Manifest]], planned: Planned[OlmV0Plan]
) -> dict[str, list[Manifest]]:
    """Add the request's approver, if it has one and some namespace needs it."""
    request, lock = planned.request, planned.lock
    namespaces = [plan.name for plan in planned.plan.namespaces if plan.needs_approval]
    if not (request.approver and namespaces):
        return folders
    home = request.approver.namespace
    folders = folders | {name: [*folders[name], *_rights(request.approver, name)] for name in namespaces}
    # A plan for one namespace of a file must not take the others from the approver.
    if not all(
        lock.find(w.package, w.namespace) or lock.find_unversioned(w.package, w.namespace)
        for w in request.operators
    ):
        return folders
    spec = None if home in folders else namespace_to_render(request.namespace(home), request, planned.state)
    own = folders.get(home) or ([namespace_manifest(spec)] if spec else [])
    return folders | {home: [*own, *_workload(request.approver, namespaces)]}


def _rights(approver: ApproverSpec, namespace: str) -> Iterator[Manifest]:
    meta = metadata(approver.name, namespace, Wave.CATALOG_AND_GROUP)
    rules = [
        {"apiGroups": [group], "resources": resources.split(), "verbs": verbs.split()}
        for group, resources, verbs in _RULES
    ]
    yield {"apiVersion": f"{_RBAC}/v1", "kind": "Role", "metadata": meta, "rules": rules}
    yield {
        "apiVersion": f"{_RBAC}/v1",
        "kind": "RoleBinding",
        "metadata": metadata(approver.name, namespace, Wave.CATALOG_AND_GROUP),
        "roleRef": {"apiGroup": _RBAC, "kind": "Role", "name": approver.name},
        "subjects": [{"kind": "ServiceAccount", "name": approver.name, "namespace": approver.namespace}],
    }


def _workload(approver: ApproverSpec, namespaces: Sequence[str]) -> Iterator[Manifest]:
    """It comes before the Subscriptions, since Argo CD waits for those to be healthy, and so approved."""
    labels = {"app.kubernetes.io/name": approver.name}
    probe = {"httpGet": {"path": "/healthz", "port": _HEALTH_PORT}}
    container = {
        "name": "approver",
        "image": approver.image,
        "args": [
            "approve",
            "--watch",
            f"--namespaces={','.join(namespaces)}",
            f"--health-port={_HEALTH_PORT}",
        ],
        "readinessProbe": probe,
        "livenessProbe": {**deepcopy(probe), "initialDelaySeconds": 20},
        "resources": {"requests": {"cpu": "10m", "memory": "100Mi"}},
        "securityContext": {
            "allowPrivilegeEscalation": False,
            "readOnlyRootFilesystem": True,
            "capabilities": {"drop": ["ALL"]},
        },
    }
    pod = {
        "serviceAccountName": approver.name,
        "nodeSelector": {"kubernetes.io/os": "linux"},
        "securityContext": {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}},
        "containers": [container],
    }
    template = {"metadata": {"labels": dict(labels)}, "spec": pod}
    for version, kind, body in (
        ("v1", "ServiceAccount", {}),
        ("apps/v1", "Deployment", {"spec": {"selector": {"matchLabels": labels}, "template": template}}),
    ):
        meta = metadata(approver.name, approver.namespace, Wave.CATALOG_AND_GROUP)
        yield {"apiVersion": version, "kind": kind, "metadata": meta, **body}
