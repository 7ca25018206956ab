"""CatalogSources that are down or out of sight, and channels that lead nowhere."""

import pytest

from scripts.make_examples import Release
from tests.diagnose.bench import (
    RELEASES,
    package_blobs,
    scenario,
)
from tests.support.testbed.olm.objects import V1ALPHA1
from tests.support.testbed.server import free_port

EXCLUDE = "olm.operatorframework.io/exclude-global-namespace-resolution"
NOT_AS_ROOT = "container has runAsNonRoot and image will run as root"


@scenario(releases=RELEASES[:1], channels={"next": RELEASES[1:], "other": [Release("2.0.0")]})
def dead_end(bench):
    bench.group()
    bench.subscribe(bench.package, approval="Automatic")
    yield from bench.whole(bench.v1)
    bench.patch("Subscription", bench.package, spec={"channel": "other"})
    yield from bench.finds("no-upgrade-path")
    yield from bench.cure("switch to a channel")
    yield from bench.whole(bench.v2)


@scenario()
def shut_out(bench):
    bench.group()
    bench.kubectl(f"annotate operatorgroup group {EXCLUDE}=true")
    bench.subscribe(bench.package, approval="Automatic")
    yield from bench.finds("catalog-not-visible")
    yield from bench.cure("let them in")
    yield from bench.whole(bench.v2)


def add_dead_catalog(bench, namespace):
    spec = {"sourceType": "grpc", "address": f"127.0.0.1:{free_port()}"}
    metadata = {"name": "dead", "namespace": namespace}
    bench.cluster.create(
        {"apiVersion": V1ALPHA1, "kind": "CatalogSource", "metadata": metadata, "spec": spec}
    )
    yield from bench.until(
        lambda: "TRANSIENT_FAILURE" in str(bench.cluster.get("CatalogSource", "dead", namespace)),
        "OLM to try it",
    )


@scenario()
def unused(bench):
    yield from add_dead_catalog(bench, bench.namespace)
    bench.group()
    bench.subscribe(bench.package, approval="Automatic")
    yield from bench.finds("catalog-unreachable", "resolves nothing")
    yield from bench.cure("remove it if nobody needs it")
    yield from bench.whole(bench.v2)


@scenario(alone=True)
def unused_global(bench):
    own = bench.serve(package_blobs(bench.package))
    yield from add_dead_catalog(bench, "olm")
    bench.group()
    bench.subscribe(bench.package, approval="Automatic", **own)
    yield from bench.finds("catalog-unreachable", "resolves nothing")
    yield from bench.cure("keep global catalogs out")
    yield from bench.whole(bench.v2)
    bench.cluster.delete("CatalogSource", "dead", "olm")


def from_an_image(bench, **pod_config):
    spec = {"sourceType": "grpc", "image": "registry.example/catalog:1", "grpcPodConfig": pod_config}
    bench.add("CatalogSource", "own", spec=spec)
    bench.group()
    bench.subscribe(bench.package, approval="Automatic", source="own", sourceNamespace=bench.namespace)


def restrict(bench):
    bench.kubectl(f"label namespace {bench.namespace} pod-security.kubernetes.io/enforce=restricted")


def serves_once(bench, is_cured):
    """No image runs here, so a server of ours stands in for the pod once OLM has made the right one."""
    yield from bench.until(
        lambda: any(is_cured(pod["spec"]) for pod in bench.cluster.list("Pod", bench.namespace)), "a new pod"
    )
    bench.serve(package_blobs(bench.package))
    yield from bench.whole(bench.v2)


def is_restricted(pod):
    return "seccompProfile" in pod["securityContext"]


@scenario()
def refused_pod(bench):
    restrict(bench)
    from_an_image(bench, securityContextConfig="legacy")
    yield from bench.cure("run its pod restricted")
    yield from bench.rests()
    if "--set-workload-user-id" in bench.doctor():
        assert "kubectl patch" not in bench.said
        pytest.skip("OLM's catalog-operator runs without --set-workload-user-id, which its chart sets")
    yield from serves_once(bench, is_restricted)


@scenario()
def root_image(bench):
    from_an_image(bench, securityContextConfig="restricted")
    yield from bench.fail_pod("olm.catalogSource", "CreateContainerConfigError", NOT_AS_ROOT)
    yield from bench.cure("run as its own user")
    yield from serves_once(bench, lambda pod: not is_restricted(pod))


@scenario()
def root_image_restricted(bench):
    from_an_image(bench, securityContextConfig="restricted")
    yield from bench.fail_pod("olm.catalogSource", "CreateContainerConfigError", NOT_AS_ROOT)
    restrict(bench)
    yield from bench.cure("run as its own user")
    yield from serves_once(bench, lambda pod: not is_restricted(pod))


@scenario()
def only_files(bench):
    from_an_image(bench)
    yield from bench.fail_pod("olm.catalogSource", "CreateContainerError", "no command specified")
    yield from bench.cure("holds only files")
    yield from serves_once(bench, lambda pod: "--catalog.from=/configs" in str(pod))
