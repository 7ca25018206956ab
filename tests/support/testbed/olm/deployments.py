"""A CSV's Deployments, with a Subscription's `spec.config` merged in."""

import copy
import hashlib
import json

from tests.support.testbed.olm.objects import annotations_of, name_of, owner

SPEC_HASH = "olm.deployment-spec-hash"
CERTIFICATES = "/tmp/k8s-webhook-server/serving-certs"


def deployments_of(csv, config):
    return [_deployment(csv, entry, config) for entry in csv["spec"]["install"]["spec"]["deployments"]]


def _deployment(csv, entry, config):
    spec = copy.deepcopy(entry["spec"]) | {"revisionHistoryLimit": 1}
    template, pod = spec["template"], spec["template"]["spec"]
    template["metadata"]["annotations"] = (
        config.get("annotations", {}) | annotations_of(template) | annotations_of(csv)
    )
    if entry["name"] in (hook["deploymentName"] for hook in csv["spec"].get("webhookdefinitions", ())):
        _mount_certificate(pod, f"{entry['name']}-service-cert")
    _merge(pod, config, by_name=["volumes"], appended=["tolerations"], replaced=["nodeSelector", "affinity"])
    for container in pod["containers"]:
        _merge(
            container, config, by_name=["env", "volumeMounts"], appended=["envFrom"], replaced=["resources"]
        )
        if "resources" in container:  # To OLM, the quantities 1 and "1" are the same.
            container["resources"] = json.loads(json.dumps(container["resources"]), parse_int=str)
        container.setdefault("env", []).append({"name": "OPERATOR_CONDITION_NAME", "value": name_of(csv)})
    namespace = csv["metadata"]["namespace"]
    labels = entry.get("label", {}) | {
        "olm.managed": "true",
        "olm.owner": name_of(csv),
        "olm.owner.kind": csv["kind"],
        "olm.owner.namespace": namespace,
        SPEC_HASH: hashlib.sha256(json.dumps(spec, sort_keys=True).encode()).hexdigest()[:32],
    }
    metadata = {
        "name": entry["name"],
        "namespace": namespace,
        "labels": labels,
        "ownerReferences": [owner(csv)],
    }
    return {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": spec}


def _mount_certificate(pod, secret):
    """It takes the place of the author's own mount, which kubebuilder puts at the same path."""
    pod.setdefault("volumes", []).append({"name": "webhook-cert", "secret": {"secretName": secret}})
    for container in pod["containers"]:
        others = [mount for mount in container.get("volumeMounts", ()) if mount["mountPath"] != CERTIFICATES]
        container["volumeMounts"] = [*others, {"name": "webhook-cert", "mountPath": CERTIFICATES}]


def _merge(target, config, by_name, appended, replaced):
    for key in config.keys() & by_name:
        target[key] = list({item["name"]: item for item in target.get(key, []) + config[key]}.values())
    for key in config.keys() & appended:
        target[key] = target.get(key, []) + [item for item in config[key] if item not in target.get(key, [])]
    for key in config.keys() & replaced:
        target[key] = config[key]
