"""InstallPlans that fail, or that are waited for in vain."""

from scripts.make_examples import Release
from tests.diagnose.bench import (
    CRD,
    CSV,
    RELEASES,
    package_blobs,
    scenario,
)


def shipping(kind):
    def change(version, manifests):
        manifests.append(
            {"apiVersion": "monitoring.coreos.com/v1", "kind": kind, "metadata": {"name": "extra"}}
        )

    return change


def cure_missing_api(bench, kind, way):
    bench.group()
    bench.subscribe(bench.package, approval="Automatic")
    yield from bench.finds("api-missing", "does not retry")
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    spec = {
        "group": "monitoring.coreos.com",
        "scope": "Namespaced",
        "names": {"kind": kind, "plural": f"{kind.lower()}s"},
        "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
    }
    metadata = {"name": f"{kind.lower()}s.monitoring.coreos.com"}
    bench.cluster.create(
        {"apiVersion": "apiextensions.k8s.io/v1", "kind": CRD, "metadata": metadata, "spec": spec}
    )
    yield from bench.follow(way)
    yield from bench.until(lambda: bench.cluster.get(kind, "extra", bench.namespace), f"the {kind}")
    yield from bench.whole(bench.v2)


@scenario(change=shipping("ServiceMonitor"))
def resumed(bench):
    yield from cure_missing_api(bench, "ServiceMonitor", "remaining steps")


@scenario(change=shipping("PrometheusRule"))
def planned_anew(bench):
    yield from cure_missing_api(bench, "PrometheusRule", "plan again")


def renaming_the_version(version, manifests):
    versions = manifests[1]["spec"]["versions"]
    if version == "1.0.0":
        versions.append(versions[0] | {"name": "v0"})
        versions[0]["storage"] = False


@scenario(change=renaming_the_version)
def stored_version(bench):
    yield from bench.behind_head()
    yield from bench.take(bench.v2)
    yield from bench.finds("crd-stored-version", "remaining steps")
    versions = bench.cluster.get(CRD, bench.crd)["spec"]["versions"]
    migrated = [version | {"storage": version["name"] == "v1"} for version in versions]
    bench.cluster.patch(CRD, bench.crd, None, {"spec": {"versions": migrated}})
    bench.cluster.patch_status(CRD, bench.crd, None, {"storedVersions": ["v1"]})
    yield from bench.follow("remaining steps")
    yield from bench.whole(bench.v2)


def requiring_a_field(version, manifests):
    if version == "1.1.0":
        manifests[1]["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["required"] = ["spec"]


@scenario(change=requiring_a_field)
def old_object(bench):
    yield from bench.behind_head()
    kind = bench.package.title()
    bench.add(kind, "north", f"{bench.package}.example.com/v1")
    yield from bench.take(bench.v2)
    yield from bench.finds("crd-validation", "does not retry")
    assert f"({kind}/{bench.namespace}/north)" in bench.said
    bench.patch(kind, "north", spec={"stone": "granite"})
    yield from bench.follow("plan again")
    yield from bench.take(bench.v2)
    yield from bench.whole(bench.v2)
    assert bench.cluster.get(kind, "north", bench.namespace)


@scenario()
def deleted_csv(bench):
    yield from bench.behind_head()
    yield from bench.take(bench.v2)
    yield from bench.whole(bench.v2)
    yield from bench.rests(30)  # A resolution that is under way gives the next scenario.
    bench.cluster.delete(CSV, bench.v2, bench.namespace)
    yield from bench.finds("plan-stuck", "does not exist")
    yield from bench.follow("plan again")
    yield from bench.take(bench.v2)  # And not the startingCSV of the first install.
    yield from bench.whole(bench.v2)


@scenario()
def gone_back(bench):
    yield from go_back(bench, recorded=bench.v2)


@scenario()
def gone_unrecorded(bench):
    yield from go_back(bench, recorded=bench.v1)  # A busy OLM takes seconds to record a new CSV.


def go_back(bench, recorded):
    """OLM resolves again, from the startingCSV, as soon as a neighbour gives it a reason to."""
    own = bench.serve(package_blobs("newcomer"))
    yield from bench.behind_head()
    yield from bench.take(bench.v2)
    yield from bench.whole(bench.v2)
    bench.cluster.delete(CSV, bench.v2, bench.namespace)
    yield from bench.until(lambda: not bench.phases(), "the CSV to go")
    bench.insist(bench.package, installedCSV=recorded)
    bench.subscribe("newcomer", **own)
    yield from bench.offer(bench.v1)
    yield from bench.finds("plan-stuck", "gone back")
    yield from bench.cure("plan again")
    yield from bench.take(bench.v2)
    yield from bench.whole(bench.v2, "newcomer.v1.1.0")


@scenario()
def dangling(bench):
    bench.subscribe(bench.package, approval="Automatic")
    bench.kubectl(f"annotate subscription {bench.package} olm.generated-by=install-gone")
    bench.group()
    yield from bench.finds("plan-stuck", "olm.generated-by")
    yield from bench.follow("remove the annotation")
    yield from bench.whole(bench.v2)


@scenario()
def withdrawn(bench):
    own = bench.serve(package_blobs(bench.package))
    bench.group()
    bench.subscribe(bench.package, **own)
    yield from bench.offer(bench.v2)
    bench.serve(package_blobs(bench.package, releases=[RELEASES[0], Release("1.1.1", replaces="1.0.0")]))
    yield from bench.finds("plan-outdated", "1.1.1")
    yield from bench.follow("plan again")
    yield from bench.offer(f"{bench.package}.v1.1.1")
    yield from bench.finds("awaiting-approval")
    yield from bench.follow("approve it")
    yield from bench.whole(f"{bench.package}.v1.1.1")
