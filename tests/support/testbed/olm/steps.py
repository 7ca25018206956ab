"""From a bundle to an InstallPlan's steps, and from a step back to its manifest."""

import base64
import copy
import gzip
import hashlib
import json

from tests.support.testbed.olm.objects import PROPERTIES, V1ALPHA1, annotations_of, name_of, owner

CSV = "ClusterServiceVersion"


def inline_steps(entry, replaces):
    manifests = _with_accounts(entry.manifests, replaces, _properties(entry))
    return [_step(entry, manifest, manifest) for manifest in manifests]


def unpack(api, entry, replaces, manifests):
    """Store an image's manifests beside its catalog. Gives the lookup, and steps that refer to them."""
    name, namespace = hashlib.sha256(entry.image.encode()).hexdigest()[:63], entry.catalog_namespace
    annotations = {"olm.contentEncoding": "gzip+base64", "olm.sourceImage": entry.image}
    owners = [owner(source)] if (source := api.get("CatalogSource", *entry.source)) else []
    files = {
        f"{index}.json": base64.b64encode(
            base64.b64encode(gzip.compress(json.dumps(manifest).encode(), mtime=0))
        ).decode()
        for index, manifest in enumerate(manifests)
    }
    metadata = {"name": name, "namespace": namespace, "annotations": annotations, "ownerReferences": owners}
    api.apply({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "binaryData": files})
    facts = {"replaces": replaces, "properties": _properties(entry)}
    catalog = {"name": entry.catalog, "namespace": namespace}
    lookup = {"catalogSourceRef": catalog, "identifier": entry.name, "path": entry.image, **facts}
    pointer = {"kind": "ConfigMap", "name": name, "namespace": namespace, **facts}
    pointer |= {"catalogSourceName": entry.catalog, "catalogSourceNamespace": namespace}
    return lookup, [_step(entry, manifest, pointer) for manifest in _with_accounts(manifests, **facts)]


def subscription_step(entry):
    spec = {
        "source": entry.catalog,
        "sourceNamespace": entry.catalog_namespace,
        "name": entry.package,
        "channel": entry.channel,
        "startingCSV": entry.name,
        "installPlanApproval": "Automatic",
    }
    name = "-".join([entry.package, entry.channel, *entry.source])
    manifest = {"apiVersion": V1ALPHA1, "kind": "Subscription", "metadata": {"name": name}, "spec": spec}
    return _step(entry, manifest, manifest)


def in_order(steps):
    ranks = {CSV: 0, "CustomResourceDefinition": 1}
    return sorted(steps, key=lambda step: ranks.get(step["resource"]["kind"], 2))


def manifest_of(api, step):
    resource = step["resource"]
    content = json.loads(resource["manifest"])
    if "catalogSourceName" not in content:
        return content
    files = api.get("ConfigMap", content["name"], content["namespace"])["binaryData"].values()
    unpacked = [json.loads(gzip.decompress(base64.b64decode(base64.b64decode(file)))) for file in files]
    return next(
        manifest
        for manifest in _with_accounts(unpacked, content["replaces"], content["properties"])
        if (_step_kind(manifest), name_of(manifest)) == (resource["kind"], resource["name"])
    )


def _step_kind(manifest):
    return "BundleSecret" if manifest["kind"] == "Secret" else manifest["kind"]


def _with_accounts(manifests, replaces, properties):
    """The bundle's manifests as they get installed. Of its RBAC, a pod needs only the ServiceAccounts."""
    manifests = copy.deepcopy(list(manifests))
    csv = next(manifest for manifest in manifests if manifest["kind"] == CSV)
    csv["metadata"]["annotations"] = annotations_of(csv) | {PROPERTIES: properties}
    csv["spec"].pop("replaces", None)
    csv["spec"] |= {"replaces": replaces} if replaces else {}
    strategy = csv["spec"]["install"]["spec"]
    grants = strategy.get("permissions", []) + strategy.get("clusterPermissions", [])
    accounts = sorted({grant["serviceAccountName"] for grant in grants} - {"default"})
    owner = {"apiVersion": csv["apiVersion"], "kind": CSV, "name": name_of(csv), "uid": ""}
    return manifests + [
        {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": name, "ownerReferences": [owner]}}
        for name in accounts
    ]


def _properties(entry):
    """opm serves a requirement as a property and again as a dependency, so OLM lists it twice."""
    repeated = [found for found in entry.properties if found["type"].endswith(".required")]
    return json.dumps({"properties": entry.properties + repeated}, separators=(",", ":"))


def _step(entry, manifest, content):
    group, _, version = manifest["apiVersion"].rpartition("/")
    resource = {
        "group": group,
        "version": version,
        "kind": _step_kind(manifest),
        "name": name_of(manifest),
        "manifest": json.dumps(content, separators=(",", ":")),
        "sourceName": entry.catalog,
        "sourceNamespace": entry.catalog_namespace,
    }
    return {"resolving": entry.name, "resource": resource, "status": "Unknown"}
