"""What a bundle's image tells is refused before the first write."""

import contextlib
import json

import pytest

from tests.olmv1.test_account import WEBHOOK
from tests.olmv1.worlds import ANVIL, serve_blobs
from tests.support import contents
from tests.support.cli import olm, refusal
from tests.support.registry import BUNDLE_LABELS, OciLayout, layer, stand_in_registry
from tests.support.worlds import blobs_of

pytestmark = pytest.mark.cluster
YES = "--yes", "--timeout=60s", "--use-http"
MONITOR = {"apiVersion": "monitoring.coreos.com/v1", "kind": "ServiceMonitor", "metadata": {"name": "anvil"}}
OWNS_TONGS = {"owned": [{"name": "tongs.forge.example", "kind": "Tong", "version": "v1"}]}


def bundle(version, *others, **fields):
    return [contents.csv(version, modes=["AllNamespaces"], **fields), contents.crd(), *others]


@pytest.fixture
def publish(v1, tmp_path):
    """Serve ANVIL, with these manifests in the images of its first versions."""
    layout, blobs = OciLayout(tmp_path / "bundles"), blobs_of(ANVIL)
    about = {"annotations": {"operators.operatorframework.io.bundle.package.v1": "anvil"}}

    def publish(*bundles):
        host, _ = cleanup.enter_context(stand_in_registry(layout))
        for blob, manifests in zip(blobs[2:], bundles, strict=False):
            files = {f"manifests/{at}.json": json.dumps(manifest) for at, manifest in enumerate(manifests)}
            files["metadata/annotations.yaml"] = json.dumps(about)
            image = layout.image(layer(files), labels=BUNDLE_LABELS)
            blob["image"] = f"{host}/anvil@{layout.tag(image, blob['name'])}"
            v1.bundles[blob["image"]] = manifests
        serve_blobs(v1, blobs)

    with contextlib.ExitStack() as cleanup:
        yield publish


@pytest.mark.parametrize(
    ("manifests", "code", "cause"),
    [
        (bundle("1.0.0", MONITOR), "api-missing", "the Prometheus operator"),
        (bundle("1.0.0", webhookdefinitions=[WEBHOOK]), "api-missing", "first install cert-manager"),
        (bundle("1.0.0", customresourcedefinitions=OWNS_TONGS), "invalid-bundle", "tongs.forge.example"),
        (
            bundle("1.0.0", webhookdefinitions=[WEBHOOK | {"rules": [{"apiGroups": ["*"]}]}]),
            "unsupported-bundle",
            "intercepts the API group *",
        ),
    ],
)
def test_a_first_install_that_would_fail_writes_nothing(v1, namespace, publish, manifests, code, cause):
    publish(manifests)
    error = refusal(f"install anvil@1.0.0 -n {namespace}", *YES)
    assert (error["code"], cause in json.dumps(error)) == (code, True)
    assert (v1.api.get("Namespace", namespace), v1.api.list("ClusterExtension")) == (None, [])
    olm(f"install anvil@1.0.0 -n {namespace} --force --dry-run=server", *YES)


def test_a_kind_may_come_with_another_operator_of_the_request(v1, namespace, publish):
    publish(bundle("1.0.0", MONITOR))
    provider = {"prometheus": {"1.0.0": {"provides": ["ServiceMonitor monitoring.coreos.com/v1"]}}}
    serve_blobs(v1, blobs_of(provider), name="other")
    olm(f"install anvil@1.0.0 prometheus -n {namespace} --dry-run=server", *YES)


def test_a_new_selector_at_any_hop_stops_an_upgrade_before_the_first(v1, namespace, publish):
    relabelled = json.loads(json.dumps(bundle("1.2.0")).replace('"app"', '"name"'))
    publish(bundle("1.0.0"), bundle("1.1.0"), relabelled)
    olm(f"install anvil@1.0.0 -n {namespace}", *YES)
    error = refusal("upgrade anvil", *YES)
    assert error["code"] == "immutable-field"
    assert f"kubectl delete deployment anvil -n {namespace}" in error["hints"][0]
    assert v1.installed == ["anvil.v1.0.0"]
    olm("upgrade anvil@1.1.0", *YES)
