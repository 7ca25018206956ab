"""OLM's CRDs: the real ones where they lie beside the checkout, else schemaless ones of the same names."""

import yaml

from tests.support.shared import SHARED

GROUPS = {"v0": "operators.coreos.com", "v1": "olm.operatorframework.io"}
KINDS = {
    "v0": [
        ("CatalogSource", "v1alpha1", "Namespaced"),
        ("ClusterServiceVersion", "v1alpha1", "Namespaced"),
        ("InstallPlan", "v1alpha1", "Namespaced"),
        ("Operator", "v1", "Cluster"),
        ("OperatorCondition", "v2", "Namespaced"),
        ("OperatorGroup", "v1", "Namespaced"),
        ("Subscription", "v1alpha1", "Namespaced"),
    ],
    "v1": [("ClusterCatalog", "v1", "Cluster"), ("ClusterExtension", "v1", "Cluster")],
}
SHORT_NAMES = {"ClusterServiceVersion": ["csv"]}


def olm_crds(olm):
    if files := sorted((SHARED / "crds").glob(f"{GROUPS[olm]}_*.yaml")):
        return [yaml.load(file.read_bytes(), yaml.CSafeLoader) for file in files]
    crds = [schemaless_crd(GROUPS[olm], *kind) for kind in KINDS[olm]]
    for crd in crds if olm == "v1" else ():  # A spec that requires no account tells which release this is.
        schema = crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]
        schema["properties"] = {"spec": dict(schema)}
    return crds


def schemaless_crd(group, kind, version, scope):
    plural = f"{kind.lower()}s"
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    served = {"name": version, "served": True, "storage": True, "subresources": {"status": {}}}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{group}"},
        "spec": {
            "group": group,
            "scope": scope,
            "names": {"kind": kind, "plural": plural, "shortNames": SHORT_NAMES.get(kind, [])},
            "versions": [served | {"schema": schema}],
        },
    }


def established(crd):
    conditions = crd.get("status", {}).get("conditions") or []
    return any(found["type"] == "Established" and found["status"] == "True" for found in conditions)
