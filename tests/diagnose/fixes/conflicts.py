"""Two operators, or two CSVs, that want the same thing."""

import json

from scripts.make_examples import Release
from tests.diagnose.bench import (
    CSV,
    GROUP,
    RELEASES,
    package_blobs,
    scenario,
)


def stray_with_the_api_of(package):
    """The blobs of another package, which owns the same CRD."""

    def change(version, manifests):
        manifests[:] = json.loads(as_ours(json.dumps(manifests)))

    def as_ours(text):
        for theirs, ours in ((f"{stray}s", f"{package}s"), (f"{stray}.ex", f"{package}.ex")):
            text = text.replace(theirs, ours)
        return text.replace(stray.title(), package.title())

    stray = f"{package}b"
    return stray, json.loads(as_ours(json.dumps(package_blobs(stray, change))))


def add_stray(bench):
    stray, blobs = stray_with_the_api_of(bench.package)
    bench.csv_by_hand(blobs, f"{stray}.v1.1.0")
    return f"{stray}.v1.1.0"


@scenario()
def stray_came_first(bench):
    bench.group()
    bench.subscribe(bench.package)
    plan = yield from bench.offer(bench.v2)
    yield from bench.runs(add_stray(bench))
    bench.approve(plan)
    yield from bench.cure("delete the one with no Subscription")
    yield from bench.whole(bench.v2)


@scenario()
def stray_came_second(bench):
    yield from bench.at_head()
    add_stray(bench)
    yield from bench.cure("keep one of them")
    yield from bench.whole(bench.v2)


@scenario()
def stray_blocks_resolution(bench):
    bench.group()
    yield from bench.runs(add_stray(bench))
    bench.subscribe(bench.package, approval="Automatic")
    yield from bench.finds("orphan-csv")
    yield from bench.cure("remove it")
    yield from bench.whole(bench.v2)


@scenario()
def orphan_removed(bench):
    yield from bench.at_head()
    bench.cluster.delete("Subscription", bench.package, bench.namespace)
    yield from bench.finds("no-subscription")
    bench.subscribe(bench.package, approval="Automatic")
    yield from bench.finds("orphan-csv")
    yield from bench.cure("or remove it")
    yield from bench.whole(bench.v2)


@scenario()
def two_providers(bench):
    stray, blobs = stray_with_the_api_of(bench.package)
    own = bench.serve(package_blobs(bench.package), blobs)
    yield from bench.at_head(**own)
    bench.subscribe(stray, approval="Automatic", **own)
    yield from bench.finds("api-conflict", "provide the same API")
    yield from bench.cure(f"to drop {stray}")
    yield from bench.whole(bench.v2)


def watch(bench, target):
    bench.add("OperatorGroup", "group", GROUP, spec={"targetNamespaces": [target.namespace]})
    bench.subscribe(bench.package, approval="Automatic")


@scenario()
def same_target(bench):
    first, target = bench.beside("first"), bench.beside("target")
    watch(first, target)
    yield from first.whole(bench.v2)
    watch(bench, target)
    yield from bench.finds("api-conflict", first.namespace)
    yield from bench.cure("keep one operator")
    yield from bench.whole()
    yield from first.whole(bench.v2)


@scenario()
def name_of_a_copy(bench):
    first = bench.beside("first")
    watch(first, bench)
    yield from bench.until(lambda: bench.cluster.get(CSV, bench.v2, bench.namespace), "the copy")
    yield from first.whole(bench.v2)
    watch(bench, bench)
    yield from bench.cure("keep that one")
    yield from bench.until(lambda: bench.doctor().startswith("No "), "a clean bill")
    assert not bench.phases()
    yield from first.whole(bench.v2)


@scenario()
def shared_account(bench):
    other = f"{bench.package}b"
    own = bench.serve(package_blobs(bench.package), package_blobs(other))
    yield from bench.at_head(**own)
    bench.subscribe(other, approval="Automatic", **own)
    yield from bench.whole(bench.v2, f"{other}.v1.1.0")
    owners = bench.cluster.get("ServiceAccount", other, bench.namespace)["metadata"]["ownerReferences"]
    bench.patch("ServiceAccount", bench.package, metadata={"ownerReferences": owners})
    bench.kubectl(f"annotate csv {bench.v2} looked-at=now")
    yield from bench.finds("rbac-missing", "another CSV owns")
    yield from bench.cure("let the two share it")
    yield from bench.whole(bench.v2, f"{other}.v1.1.0")


@scenario(releases=[*RELEASES, Release("1.2.0", replaces="1.1.0")])
def left_behind(bench):
    """OLM keeps the first CSV of a chain of three for ever, once the one in the middle is deleted."""
    head = f"{bench.package}.v1.2.0"
    bench.group()
    bench.subscribe(bench.package, approval="Automatic")
    yield from bench.whole(head)
    bench.csv_by_hand(package_blobs(bench.package), bench.v1)
    yield
    replacing = {"phase": "Replacing", "reason": "BeingReplaced"}
    bench.cluster.patch_status(CSV, bench.v1, bench.namespace, replacing)
    yield from bench.cure("has taken over")
    yield from bench.whole(head)
