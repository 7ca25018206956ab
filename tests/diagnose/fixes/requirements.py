"""CSVs that lack something, or that OLM cannot install."""

from tests.diagnose.bench import (
    CRD,
    scenario,
    with_cluster_rights,
)


def lose_binding(bench):
    bench.kubectl(f"delete clusterrolebinding -l olm.owner={bench.v2}")
    bench.kubectl(f"annotate csv {bench.v2} looked-at=now")
    yield from bench.finds("rbac-missing", "get nodes")


@scenario(change=with_cluster_rights)
def lost_binding(bench):
    yield from bench.at_head()
    yield from lose_binding(bench)
    yield from bench.follow("steps of its plan")
    yield from bench.whole(bench.v2)


@scenario(change=with_cluster_rights)
def lost_binding_and_plan(bench):
    yield from bench.at_head()
    bench.kubectl("delete installplans --all")
    yield from lose_binding(bench)
    yield from bench.follow("install it again")
    yield from bench.whole(bench.v2)


@scenario()
def lost_crd(bench):
    yield from bench.at_head()
    bench.cluster.delete(CRD, bench.crd)
    bench.kubectl(f"annotate csv {bench.v2} looked-at=now")
    yield from bench.finds("api-missing", bench.crd)
    yield from bench.follow("steps of its plan")
    yield from bench.whole(bench.v2)


@scenario()
def refused_deployment(bench):
    with bench.refusing("CREATE", ["deployments"], f"request.namespace != '{bench.namespace}'"):
        yield
        bench.group()
        bench.subscribe(bench.package, approval="Automatic")
        yield from bench.finds("admission-refused", "try again")
    yield
    yield from bench.follow("try again")
    yield from bench.whole(bench.v2)


@scenario()
def bad_config(bench):
    bench.group()
    bench.subscribe(
        bench.package, approval="Automatic", config={"volumeMounts": [{"name": "x", "mountPath": "/x"}]}
    )
    yield from bench.finds("invalid-config", "volumeMounts")
    bench.patch("Subscription", bench.package, spec={"config": None})
    yield from bench.whole(bench.v2)


def converting(version, manifests):
    spec = manifests[0]["spec"]
    webhook = {"type": "ConversionWebhook", "generateName": "convert.example.com", "sideEffects": "None"}
    webhook |= {"admissionReviewVersions": ["v1"], "conversionCRDs": [manifests[1]["metadata"]["name"]]}
    spec["webhookdefinitions"] = [
        webhook | {"deploymentName": spec["install"]["spec"]["deployments"][0]["name"]}
    ]


@scenario(change=converting)
def conversion(bench):
    bench.group()
    bench.subscribe(bench.package, approval="Automatic")
    yield from bench.finds("invalid-bundle", "only AllNamespaces")
    yield from bench.follow("uninstall")
    yield from bench.until(lambda: not bench.phases(), "the CSV to go")
