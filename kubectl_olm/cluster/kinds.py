"""Where the API server keeps each kind that we work with."""

from typing import NamedTuple

OLM_V0 = "operators.coreos.com"
OLM_V1 = "olm.operatorframework.io"


class Resource(NamedTuple):
    group_version: str
    plural: str
    kind: str
    namespaced: bool = True

    @property
    def group(self) -> str:
        return self.group_version.rpartition("/")[0]

    def __str__(self) -> str:
        """Spell it as kubectl and RBAC do."""
        return f"{self.plural}.{self.group}" if self.group else self.plural


Kind = str | Resource

KNOWN = {
    resource.kind: resource
    for resource in (
        Resource(f"{OLM_V0}/v1alpha1", "subscriptions", "Subscription"),
        Resource(f"{OLM_V0}/v1alpha1", "clusterserviceversions", "ClusterServiceVersion"),
        Resource(f"{OLM_V0}/v1alpha1", "installplans", "InstallPlan"),
        Resource(f"{OLM_V0}/v1alpha1", "catalogsources", "CatalogSource"),
        Resource(f"{OLM_V0}/v1", "operatorgroups", "OperatorGroup"),
        Resource(f"{OLM_V0}/v1", "operators", "Operator", namespaced=False),
        Resource(f"{OLM_V0}/v2", "operatorconditions", "OperatorCondition"),
        Resource(f"{OLM_V1}/v1", "clustercatalogs", "ClusterCatalog", namespaced=False),
        Resource(f"{OLM_V1}/v1", "clusterextensions", "ClusterExtension", namespaced=False),
        Resource("v1", "namespaces", "Namespace", namespaced=False),
        Resource("v1", "configmaps", "ConfigMap"),
        Resource("v1", "secrets", "Secret"),
        Resource("v1", "services", "Service"),
        Resource("v1", "serviceaccounts", "ServiceAccount"),
        Resource("v1", "pods", "Pod"),
        Resource("v1", "events", "Event"),
        Resource("apps/v1", "deployments", "Deployment"),
        Resource("apps/v1", "replicasets", "ReplicaSet"),
        Resource("batch/v1", "jobs", "Job"),
        Resource("networking.k8s.io/v1", "networkpolicies", "NetworkPolicy"),
        Resource("rbac.authorization.k8s.io/v1", "roles", "Role"),
        Resource("rbac.authorization.k8s.io/v1", "rolebindings", "RoleBinding"),
        Resource("rbac.authorization.k8s.io/v1", "clusterroles", "ClusterRole", namespaced=False),
        Resource(
            "rbac.authorization.k8s.io/v1", "clusterrolebindings", "ClusterRoleBinding", namespaced=False
        ),
        Resource("authorization.k8s.io/v1", "selfsubjectaccessreviews", "SelfSubjectAccessReview", False),
        Resource("apiextensions.k8s.io/v1", "customresourcedefinitions", "CustomResourceDefinition", False),
        Resource("apiregistration.k8s.io/v1", "apiservices", "APIService", namespaced=False),
        Resource("config.openshift.io/v1", "clusterversions", "ClusterVersion", namespaced=False),
        Resource("project.openshift.io/v1", "projects", "Project", namespaced=False),
        Resource("packages.operators.coreos.com/v1", "packagemanifests", "PackageManifest"),
        # The rest of what a bundle may hold, or is rendered into.
        *(
            Resource("admissionregistration.k8s.io/v1", f"{kind.lower()}s", kind, namespaced=False)
            for kind in ("MutatingWebhookConfiguration", "ValidatingWebhookConfiguration")
        ),
        Resource("autoscaling.k8s.io/v1", "verticalpodautoscalers", "VerticalPodAutoscaler"),
        Resource("policy/v1", "poddisruptionbudgets", "PodDisruptionBudget"),
        Resource("scheduling.k8s.io/v1", "priorityclasses", "PriorityClass", namespaced=False),
        *(Resource("cert-manager.io/v1", f"{kind.lower()}s", kind) for kind in ("Certificate", "Issuer")),
        *(
            Resource("monitoring.coreos.com/v1", f"{kind.lower()}s", kind)
            for kind in ("PodMonitor", "PrometheusRule", "ServiceMonitor")
        ),
        *(
            Resource("console.openshift.io/v1", f"console{kind.lower()}s", f"Console{kind}", namespaced=False)
            for kind in ("CLIDownload", "Link", "Plugin", "QuickStart", "YAMLSample")
        ),
    )
}


def resource_of(kind: Kind) -> Resource:
    return KNOWN[kind] if isinstance(kind, str) else kind


def api_path(group_version: str) -> str:
    return f"/apis/{group_version}" if "/" in group_version else f"/api/{group_version}"
