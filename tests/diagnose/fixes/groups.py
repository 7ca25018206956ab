"""OperatorGroups that OLM cannot work with."""

from tests.diagnose.bench import (
    GROUP,
    scenario,
)


@scenario()
def no_account(bench):
    spec = {"targetNamespaces": [bench.namespace], "serviceAccountName": "installer"}
    bench.add("OperatorGroup", "group", GROUP, spec=spec)
    bench.subscribe(bench.package, approval="Automatic")
    yield from bench.finds("service-account", "does not exist")
    yield from bench.follow("create it")
    yield from bench.finds("service-account", "forbidden")
    account = f"--serviceaccount={bench.namespace}:installer"
    bench.kubectl(f"create clusterrolebinding {bench.namespace} --clusterrole=cluster-admin {account}")
    yield from bench.whole(bench.v2)
    bench.kubectl(f"delete clusterrolebinding {bench.namespace}")


@scenario()
def unwanted_account(bench):
    spec = {"targetNamespaces": [bench.namespace], "serviceAccountName": "installer"}
    bench.add("OperatorGroup", "group", GROUP, spec=spec)
    bench.subscribe(bench.package, approval="Automatic")
    yield from bench.finds("service-account")
    yield from bench.follow("its own rights")
    yield from bench.whole(bench.v2)


@scenario()
def no_targets(bench):
    bench.add("OperatorGroup", "group", GROUP, spec={"selector": {"matchLabels": {"team": bench.namespace}}})
    bench.subscribe(bench.package, approval="Automatic")
    yield from bench.finds("invalid-operatorgroup", "matches no namespace")
    yield from bench.follow("label a namespace", NAME=bench.namespace)
    yield from bench.whole(bench.v2)


@scenario()
def bad_timeout(bench):
    bench.group()
    bench.kubectl("annotate operatorgroup group operatorframework.io/bundle-unpack-timeout=10")
    bench.subscribe(bench.package, approval="Automatic")
    yield from bench.until(lambda: bench.status("Subscription", bench.package), "OLM to see it")
    yield from bench.finds("invalid-operatorgroup", "no duration")
    assert not bench.plans()
    yield from bench.follow("give it a unit")
    yield from bench.whole(bench.v2)


@scenario()
def static_group(bench):
    bench.add(
        "OperatorGroup",
        "group",
        GROUP,
        spec={"targetNamespaces": [bench.namespace], "staticProvidedAPIs": True},
    )
    bench.subscribe(bench.package, approval="Automatic")
    yield from bench.finds("invalid-operatorgroup", "staticProvidedAPIs")
    yield from bench.follow("let OLM keep")
    yield from bench.whole(bench.v2)


@scenario()
def claimed_api(bench):
    other = bench.beside("b")
    other.add(
        "OperatorGroup",
        "group",
        GROUP,
        spec={"targetNamespaces": [bench.namespace], "staticProvidedAPIs": True},
    )
    api = f"{bench.package.title()}.v1.{bench.package}.example.com"
    other.kubectl(f"annotate operatorgroup group olm.providedAPIs={api}")
    yield from bench.until(
        lambda: other.status("OperatorGroup", "group").get("namespaces"), "the other group"
    )
    bench.group()
    bench.subscribe(bench.package, approval="Automatic")
    yield from bench.finds("api-conflict", other.namespace)
    yield from bench.follow("drop the claim")
    yield from bench.whole(bench.v2)
