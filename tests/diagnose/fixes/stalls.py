"""OLM stops short, and does not take the work up again by itself."""

from tests.diagnose.bench import (
    CSV,
    RELEASES,
    scenario,
    with_cluster_rights,
)

# OLM and kubectl have one user here, but only kubectl says how a deletion propagates.
BY_KUBECTL = "has(request.options.propagationPolicy)"


@scenario(change=with_cluster_rights)
def olm_gone(bench):
    """Policies keep OLM from cleaning up, as its absence would."""

    def leftovers():
        kinds = ("ClusterRole", "ClusterRoleBinding")
        return [obj for kind in kinds for obj in bench.cluster.list(kind, labels=f"olm.owner={bench.v2}")]

    yield from bench.at_head()
    allowed = f"{BY_KUBECTL} || !oldObject.metadata.name.startsWith('{bench.package}')"
    patched = f"has(request.options.fieldManager) || request.name != '{bench.v2}'"
    with (
        bench.refusing("DELETE", ["clusterroles", "clusterrolebindings"], allowed),
        bench.refusing("UPDATE", ["clusterserviceversions"], patched),
    ):
        yield from bench.rests(3)
        bench.kubectl(f"delete subscription/{bench.package} csv/{bench.v2} --wait=false")
        yield from bench.finds("deletion-stuck", "csv-cleanup")
        assert len(leftovers()) == 2
        yield from bench.follow("if OLM is gone")
        yield from bench.until(lambda: not bench.cluster.list("Deployment", bench.namespace), "it to stop")
        yield from bench.whole()
        assert not leftovers()


@scenario()
def never_deleted(bench):
    with bench.refusing(
        "DELETE", ["clusterserviceversions"], f"{BY_KUBECTL} || request.name != '{bench.v1}'"
    ):
        yield from bench.behind_head()
        yield from bench.take(bench.v2)
        yield from bench.finds("deletion-stuck", "has been replaced")
        yield from bench.follow("delete it")
        yield from bench.whole(bench.v2)


@scenario()
def old_verdict(bench):
    yield from bench.at_head()
    bench.group("second")
    yield from bench.until(lambda: bench.phases()[bench.v2] == "Failed", "the CSV to fail")
    elsewhere = f"request.namespace != '{bench.namespace}'"
    with bench.refusing("UPDATE", ["clusterserviceversions/status"], elsewhere):
        yield from bench.rests(3)
        bench.cluster.delete("OperatorGroup", "second", bench.namespace)
        yield from bench.rests()
    yield from bench.cure("make OLM look again")
    yield from bench.whole(bench.v2)


@scenario()
def old_failure(bench):
    """OLM misses the end of the cause only now and then. Policies make sure that it does."""
    bench.subscribe("misspelt", approval="Automatic")
    bench.subscribe(bench.package, approval="Automatic")
    bench.group()
    yield from bench.finds("unknown-package")
    yield from bench.until(
        lambda: "ResolutionFailed" in str(bench.status("Subscription", bench.package)), "OLM to fail at both"
    )
    elsewhere = f"request.namespace != '{bench.namespace}'"
    with (
        bench.refusing("UPDATE", ["subscriptions/status"], elsewhere),
        bench.refusing("CREATE", ["installplans"], elsewhere),
    ):
        yield from bench.rests(3)
        bench.cluster.delete("Subscription", "misspelt", bench.namespace)
        yield from bench.rests(100)  # A busy OLM takes that long over its eight tries.
    yield from bench.finds("plan-stuck", "since the cause of its failure went")
    yield from bench.follow("make it try again")
    yield from bench.whole(bench.v2)


@scenario(releases=RELEASES[:1], channels={"next": RELEASES[1:]})
def bad_properties(bench):
    bench.group()
    bench.subscribe(bench.package, approval="Automatic")
    yield from bench.whole(bench.v1)
    bench.kubectl(f"annotate csv {bench.v1} operatorframework.io/properties=damaged --overwrite")
    yield
    bench.patch("Subscription", bench.package, spec={"channel": "next"})
    yield from bench.finds("unsatisfiable", "cannot read the properties")
    yield from bench.cure("correct that annotation")
    yield from bench.whole(bench.v2)


@scenario()
def restored_plan(bench):
    spec = {"approval": "Automatic", "approved": True, "clusterServiceVersionNames": [bench.v2]}
    bench.add("InstallPlan", "install-old", spec=spec)
    bench.subscribe(bench.package, "1.1.0", "Automatic")
    bench.kubectl(f"annotate subscription {bench.package} olm.generated-by=install-old")
    bench.group()
    yield from bench.finds("plan-stuck", "has no status")
    yield from bench.cure("plan again")
    yield from bench.whole(bench.v2)


@scenario()
def paused(bench):
    yield from bench.at_head()
    bench.kubectl(f"rollout pause deployment {bench.package}")
    yield from bench.finds("deployment-unready", "is paused")
    yield from bench.follow("resume it")
    yield from bench.whole(bench.v2)


@scenario(alone=True)
def stopped_controller(bench):
    """The OLM that runs is not this Deployment's pod, so this shows only that the command starts that."""
    yield from bench.at_head()
    home = bench.beside("olm")
    home.kubectl("create deployment olm-operator --image=registry.k8s.io/pause:3.10 --replicas=0")
    yield from bench.finds("controller-silent", "scaled to 0")
    yield from bench.follow("start it")
    yield from bench.whole(bench.v2)


@scenario()
def lost_plan(bench):
    yield from bench.at_head()
    yield from bench.whole(bench.v2)
    bench.kubectl("delete installplans --all")
    bench.cluster.delete(CSV, bench.v2, bench.namespace)
    yield from bench.finds("plan-stuck", "does not exist")
    yield from bench.cure("plan again")
    yield from bench.whole(bench.v2)
