"""The first mistakes that people make with an OperatorGroup or a Subscription."""

from tests.diagnose.bench import (
    GROUP,
    scenario,
)


@scenario(stand_in=True, install_modes=("OwnNamespace",))
def no_group(bench):
    bench.subscribe(bench.package, approval="Automatic")
    yield from bench.finds("no-operatorgroup")
    yield from bench.follow("create one")
    yield from bench.whole(bench.v2)


@scenario(stand_in=True)
def second_group(bench):
    yield from bench.at_head()
    bench.group("second")
    yield from bench.until(lambda: bench.phases()[bench.v2] == "Failed", "the CSV to fail")
    yield from bench.finds("multiple-operatorgroups")
    yield from bench.follow("keep the oldest")
    yield from bench.whole(bench.v2)


@scenario(stand_in=True, install_modes=("OwnNamespace",))
def wrong_mode(bench):
    bench.add("OperatorGroup", "group", GROUP, spec={"targetNamespaces": ["default"]})
    bench.subscribe(bench.package, approval="Automatic")
    yield from bench.until(lambda: bench.phases().get(bench.v2) == "Failed", "the CSV to fail")
    yield from bench.finds("unsupported-install-mode")
    yield from bench.follow("let it watch")
    yield from bench.whole(bench.v2)


@scenario(stand_in=True)
def wrong_source(bench):
    bench.group()
    bench.subscribe(bench.package, approval="Automatic", sourceNamespace=bench.namespace)
    yield from bench.finds("catalog-missing")
    yield from bench.follow("use olm/examples")
    yield from bench.whole(bench.v2)


@scenario(stand_in=True)
def orphan(bench):
    yield from bench.at_head()
    bench.cluster.delete("Subscription", bench.package, bench.namespace)
    yield from bench.finds("no-subscription")
    bench.subscribe(bench.package, approval="Automatic")
    yield from bench.until(
        lambda: "ResolutionFailed" in str(bench.status("Subscription", bench.package)), "OLM"
    )
    yield from bench.finds("orphan-csv")
    while "orphan-csv" in bench.doctor():  # OLM may overwrite a status from an earlier read.
        yield from bench.follow("adopt it")
        yield
    yield from bench.whole(bench.v2)


@scenario()
def erased_hop(bench):
    yield from bench.behind_head()
    hold = {"type": "Upgradeable", "status": "False", "reason": "Busy", "message": "Not now."}
    bench.patch("OperatorCondition", bench.v1, spec={"overrides": [hold]})
    yield from bench.take(bench.v2)
    yield from bench.until(lambda: bench.phases().get(bench.v2) == "Pending", "the hop to begin")
    yield from bench.rests()
    bench.insist(bench.package, state=None, currentCSV=None, installedCSV=bench.v1)
    yield from bench.cure("finish the upgrade")
    bench.patch("OperatorCondition", bench.v1, spec={"overrides": None})
    yield from bench.whole(bench.v2)


@scenario()
def twin(bench):
    yield from bench.at_head()
    spec = bench.cluster.get("Subscription", bench.package, bench.namespace)["spec"]
    bench.add("Subscription", "second", spec=spec)
    yield from bench.finds("duplicate-subscription")
    yield from bench.follow("keep")
    yield from bench.whole(bench.v2)
