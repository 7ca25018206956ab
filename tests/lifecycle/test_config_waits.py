"""A command ends once the pods have their config, whatever else OLM or the cluster has made of them."""

import base64
import json

import pytest

from kubectl_olm.resources import CATALOGS
from kubectl_olm.targets.olmv0 import config_changes
from tests.lifecycle.site import Site, write_catalog
from tests.support.testbed.olm import fbc
from tests.support.testbed.olm.deployments import CERTIFICATES

WEBHOOK = {
    "type": "ValidatingAdmissionWebhook",
    "generateName": "check.pantry.example",
    "deploymentName": "pantry",
    "containerPort": 9443,
    "sideEffects": "None",
    "admissionReviewVersions": ["v1"],
    "rules": [],
}


def with_webhook(blob):
    """As kubebuilder makes one: with a mount of its own for the certificate."""
    for stored in (p["value"] for p in blob.get("properties", ()) if p["type"] == "olm.bundle.object"):
        manifest = json.loads(base64.b64decode(stored["data"]))
        if manifest["kind"] == "ClusterServiceVersion":
            manifest["spec"]["webhookdefinitions"] = [WEBHOOK]
            pod = manifest["spec"]["install"]["spec"]["deployments"][0]["spec"]["template"]["spec"]
            pod["volumes"] = [{"name": "cert", "secret": {"secretName": "webhook-server-cert"}}]
            pod["containers"][0]["volumeMounts"] = [{"name": "cert", "mountPath": CERTIFICATES}]
            stored["data"] = base64.b64encode(json.dumps(manifest).encode()).decode()
    return blob


def test_olm_replaces_the_mount_of_a_webhooks_certificate(cluster, namespace, tmp_path, monkeypatch):
    monkeypatch.setattr(config_changes, "_SECONDS_TO_NOTICE", float("inf"))
    blobs = fbc.read_folder(CATALOGS / "examples")
    pantry = [with_webhook(blob) for blob in blobs if blob.get("package", blob.get("name")) == "pantry"]
    site = Site(cluster, namespace).serving(write_catalog(tmp_path / "catalog", pantry))
    site.run("install pantry@1.0.0 --env FLAG=on")
    site.run("upgrade pantry@1.1.0")
    [container] = site.get("Deployment", "pantry")["spec"]["template"]["spec"]["containers"]
    assert "cert" not in [mount["name"] for mount in container["volumeMounts"]]
    assert (site.running(), set(site.values_of("FLAG", "pantry"))) == (["pantry.v1.1.0"], {"on"})


@pytest.mark.parametrize("line", ["install pantry", "upgrade pantry@1.1.0"])
def test_the_cluster_spells_a_quantity_anew(site, tmp_path, monkeypatch, line):
    monkeypatch.setattr(config_changes, "_SECONDS_TO_NOTICE", 0)
    config = tmp_path / "config.yaml"
    config.write_text("volumes: [{name: scratch, emptyDir: {sizeLimit: 1024Mi}}]")
    site.run("install pantry@1.0.0 --config", config)
    site.run(line)
    [volume] = site.get("Deployment", "pantry")["spec"]["template"]["spec"]["volumes"]
    assert volume == {"name": "scratch", "emptyDir": {"sizeLimit": "1Gi"}}
