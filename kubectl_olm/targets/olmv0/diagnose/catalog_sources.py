"""CatalogSources that are missing, out of sight or down, and what the pods behind them say of the cause."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from kubectl_olm.diagnose import commands, refusals
from kubectl_olm.diagnose.clock import PASSING, RETRYING, STARTING, created, last_change
from kubectl_olm.diagnose.pods import Trouble, first_trouble, newest_pods
from kubectl_olm.errors import did_you_mean
from kubectl_olm.hints import Hint, kubectl
from kubectl_olm.model.names import dns_label
from kubectl_olm.model.objects import (
    EXCLUDE_GLOBAL_CATALOGS,
    CatalogSource,
    Manifest,
    Object,
    Subscription,
    dig,
    rolled_out,
)
from kubectl_olm.model.report import Finding
from kubectl_olm.model.state import ClusterState
from kubectl_olm.targets.olmv0.diagnose.namespace import (
    ClusterFacts,
    NamespaceState,
    listing,
    named,
)
from kubectl_olm.targets.olmv0.served import CATALOG_LABEL

KIND = CatalogSource.KIND
_ENFORCE = "pod-security.kubernetes.io/enforce"
# A pod that is restricted in all else. No setting of the CatalogSource adds that.
_ONLY_THE_USER = re.compile(r'violates PodSecurity "[^"]*": runAsNonRoot != true (?!.*seccompProfile)')
# What a catalog's pod says, and the setting of spec.grpcPodConfig that cures it.
_POD_SETTINGS: tuple[tuple[str, str, Manifest], ...] = (
    ("violates PodSecurity", "run its pod restricted", {"securityContextConfig": "restricted"}),
    (
        "permission denied|has runAsNonRoot",
        "let an old image run as its own user",
        {"securityContextConfig": "legacy"},
    ),
    (
        "no command specified|executable file",
        "serve an image that holds only files with OLM's own opm",
        {"extractContent": {"catalogDir": "/configs"}},
    ),
)


def bad_references(here: NamespaceState) -> Iterator[Finding]:
    for sub in here.subscriptions:
        if not _in_sight(here, sub):
            yield _not_visible(here, sub)
        elif not here.state.find(KIND, sub.catalog_namespace, sub.catalog):
            yield from _absent(here, sub)


def _in_sight(here: NamespaceState, sub: Subscription) -> bool:
    # The health list gives away a global namespace of an unusual name.
    listed = not here.isolated and _has_health(sub)
    return listed or sub.catalog_namespace in here.state.catalog_namespaces(here.namespace)


def _has_health(sub: Subscription) -> bool:
    seen = [dig(item, "catalogSourceRef") or {} for item in sub.items("status", "catalogHealth")]
    names = [(item.get("namespace"), item.get("name")) for item in seen]
    return (sub.catalog_namespace, sub.catalog) in names


def _not_visible(here: NamespaceState, sub: Subscription) -> Finding:
    subject = f"Subscription {sub.name} uses CatalogSource {sub.catalog_namespace}/{sub.catalog}"
    if here.isolated and sub.catalog_namespace in here.state.global_namespaces:
        group = next(group for group in here.groups if group.excludes_global_catalogs)
        message = f"{subject}, but OperatorGroup {group.name} shuts out global catalogs"
        fix = Hint("let them in", commands.on("annotate", group, f"{EXCLUDE_GLOBAL_CATALOGS}-"))
        return here.error("catalog-not-visible", group, message, fix)
    places = " or ".join(here.state.catalog_namespaces(here.namespace))
    fix = _repoint(here, sub) or Hint(f"create the CatalogSource in {places}, and set spec.sourceNamespace")
    return here.error("catalog-not-visible", sub, f"{subject}, but OLM looks only in {places}", fix)


def _absent(here: NamespaceState, sub: Subscription) -> Iterator[Finding]:
    name = f"{sub.catalog_namespace}/{sub.catalog}"
    message = f"Subscription {sub.name} uses CatalogSource {name}, which does not exist"
    others = [f"{source.namespace}/{source.name}" for source in here.sources]
    if namesakes := here.cluster.once(_namespaces_by_name).get(sub.catalog):
        message += f"; there is one of that name in {listing(namesakes[:3])}"
    elif others:
        message += f"; this namespace sees {listing(others)}"
    fix = _repoint(here, sub) or Hint("create it, or correct spec.source", commands.on("edit", sub))
    finding = here.error("catalog-missing", sub, message, fix)
    unhealthy = sub.condition("CatalogSourcesUnhealthy") or {}
    olm_says_so = (
        unhealthy.get("reason") == "NoCatalogSourcesFound"
        or f"{name} missing" in (unhealthy.get("message") or "")
        or (f"from catalog {sub.catalog} in namespace" in here.resolution_error and not _has_health(sub))
    )
    if olm_says_so:
        yield finding
    elif here.state.live or namesakes or here.state.of_kind(KIND, sub.catalog_namespace):
        yield from here.absence(KIND, finding, disproved=_has_health(sub))
    elif not _has_health(sub):
        yield here.incomplete(sub, f"the dump leaves out the namespace of CatalogSource {name}")


def _namespaces_by_name(state: ClusterState) -> dict[str, list[str]]:
    namespaces = defaultdict(list)
    for source in state.catalog_sources():
        namespaces[source.name].append(source.namespace)
    return namespaces


def _repoint(here: NamespaceState, sub: Subscription) -> Hint | None:
    """Points it at the visible catalog that was probably meant, if there is just one."""
    meant = [source for source in here.sources if source.name == sub.catalog] or [
        source for source in here.sources if did_you_mean(sub.catalog, [source.name])
    ]
    if len(meant) != 1:
        return None
    spec = {"source": meant[0].name, "sourceNamespace": meant[0].namespace}
    return Hint(f"use {meant[0].namespace}/{meant[0].name}", commands.patch(sub, spec=spec))


class Server(NamedTuple):
    """What the state shows of the pods behind a CatalogSource."""

    pods: list[Object]
    trouble: Trouble | None
    starting: bool


def unreachable(here: NamespaceState) -> Iterator[Finding]:
    """One catalog that is down stops every Subscription that can see it, whichever catalog that uses."""
    said = here.resolution_error
    blamed = re.findall(r"error using catalogsource ([^/\s]+)/([^:\s]+): ([^\n]*)", said)
    errors = {(namespace, name): error for namespace, name, error in blamed}
    sources = {(source.namespace, source.name): source for source in here.sources}
    for sub in here.subscriptions:
        place, unhealthy = (
            (sub.catalog_namespace, sub.catalog),
            sub.condition("CatalogSourcesUnhealthy") or {},
        )
        if place not in sources and (unhealthy.get("message") or "").endswith(" unhealthy"):
            errors.setdefault(place, "OLM calls it unhealthy")
    for namespace, name in errors.keys() - sources.keys():
        deleted = here.state.live and KIND not in here.state.unread
        if not deleted and (namespace == here.namespace or not here.isolated):
            sources[namespace, name] = CatalogSource(named(KIND, namespace, name).manifest)
    for key, source in sorted(sources.items()) if here.subscriptions else ():
        if _is_down(here, source, errors.get(key, ""), said):
            yield _outage(here, source, errors.get(key, ""))
        elif any((sub.catalog_namespace, sub.catalog) == key for sub in here.subscriptions):
            yield from _not_updating(here, source)


def unused_and_down(here: NamespaceState) -> Iterator[Finding]:
    """The namespace's own catalogs that are down, which will stop the first Subscription to see them."""
    for source in here.state.catalog_sources(here.namespace):
        if _is_down(here, source, "", ""):
            trouble = _cause(here, source, "")
            message = f"CatalogSource {source.namespace}/{source.name} is unreachable: {trouble.message}"
            alone = not here.state.operator_namespaces and trouble.grace < STARTING
            yield here.note(
                "error" if alone else "warning", "catalog-unreachable", source, message, *trouble.fix
            )
        else:
            yield from _not_updating(here, source)


def _not_updating(here: NamespaceState, source: CatalogSource) -> Iterator[Finding]:
    """It answers, from content that may be old."""
    start = f"CatalogSource {source.namespace}/{source.name}"
    pods = newest_pods(
        here.state, source.namespace, {"catalogsource.operators.coreos.com/update": source.name}
    )
    if source.text("status", "reason") == "InvalidIntervalError":
        fix = Hint("write its registryPoll.interval as a duration, such as 10m", commands.on("edit", source))
        yield here.note(
            "warning", "catalog-stale", source, f"{start}: {source.text('status', 'message')}", fix
        )
    elif trouble := first_trouble(pods, events=here.state.of_kind("Event", source.namespace)):
        message = f"{start} serves its old content, since its update fails: {trouble.message}"
        yield here.note("warning", "catalog-stale", source, message, *trouble.fix)
    elif source.text("status", "reason"):
        trouble = _reported(here, source)
        yield here.note(
            "warning", "catalog-stale", source, f"{start} answers, but {trouble.message}", *trouble.fix
        )


def not_serving(state: ClusterState, rendered: Iterable[CatalogSource]) -> Iterator[Finding]:
    """Why catalogs that are being set up do not answer yet. Their CatalogSources need not exist."""
    sources = list(rendered)
    cluster = ClusterFacts.of(
        replace(state, objects=(*(source.manifest for source in sources), *state.objects))
    )
    for wanted in sources:
        here = NamespaceState(cluster, wanted.namespace)
        source = CatalogSource((cluster.state.find(KIND, wanted.namespace, wanted.name) or wanted).manifest)
        if source.connection != "READY" or _server_of(here, source).trouble:
            trouble = _cause(here, source, "")
            message = f"the catalog {source.name} does not start: {trouble.message}"
            yield here.error("catalog-unreachable", source, message, *trouble.fix, grace=trouble.grace)


def reload_grace(here: NamespaceState, sub: Subscription) -> float:
    """For how long OLM may still resolve it against the previous content of a catalog that we serve."""
    found = here.state.find(KIND, sub.catalog_namespace, sub.catalog)
    if not found or not (source := CatalogSource(found.manifest)).served_by_us:
        return PASSING
    server, deployment = _server_of(here, source), _deployment(here.state, source)
    if server.starting:
        return STARTING
    first_content = deployment and deployment.text("metadata", "generation") == "1"
    just_rolled = any(here.cluster.now - last_change(pod) < RETRYING for pod in server.pods)
    return RETRYING if just_rolled and not first_content else PASSING


def _is_down(here: NamespaceState, source: CatalogSource, error: str, said: str) -> bool:
    if source.connection == "READY":
        # Our previous pod may still be serving. And OLM's complaint outlives a failure to connect.
        stuck_rollout = source.served_by_us and _server_of(here, source).trouble is not None
        return stuck_rollout or bool(error and not re.search("code = Unavailable|no registry client", error))
    unheard = f"from catalog {source.name} in namespace {source.namespace} " in said
    failing = source.connection in ("TRANSIENT_FAILURE", "SHUTDOWN") or _is_fatal(source)
    never_up = source.connection != "IDLE" and here.overdue(created(source), STARTING)
    return bool(error or unheard or failing or never_up or _server_of(here, source).trouble)


def _outage(here: NamespaceState, source: CatalogSource, error: str) -> Finding:
    key = (source.namespace, source.name)
    used = any((sub.catalog_namespace, sub.catalog) == key for sub in here.subscriptions)
    trouble = _cause(here, source, error)
    verdict = "does not serve what it should" if source.connection == "READY" else "is unreachable"
    message = f"CatalogSource {source.namespace}/{source.name} {verdict}: {trouble.message}"
    fix = trouble.fix
    if not used:
        message += f". Nothing in {here.namespace} uses it, yet OLM resolves nothing there without it"
        fix += (_way_around(here, source),)
    if not (used or error) and all(sub.current_csv for sub in here.subscriptions):
        return here.note("warning", "catalog-unreachable", source, message, *fix)
    code = "invalid-channel" if "channel head" in trouble.said + error else "catalog-unreachable"
    return here.error(code, source, message, *fix, grace=trouble.grace)


def _way_around(here: NamespaceState, source: CatalogSource) -> Hint:
    local = all(sub.catalog_namespace == here.namespace for sub in here.subscriptions)
    if local and here.groups and source.namespace != here.namespace:
        exclude = commands.on("annotate", here.groups[0], f"{EXCLUDE_GLOBAL_CATALOGS}=true", "--overwrite")
        return Hint("or keep global catalogs out", exclude)
    if source.annotations.get("operatorframework.io/managed-by") == "marketplace-operator":
        text = "or disable it in spec.sources, since OpenShift makes a deleted one again"
        return Hint(text, kubectl("edit", "operatorhub", "cluster"))
    return Hint("or remove it if nobody needs it", commands.on("delete", source))


def _is_fatal(source: CatalogSource) -> bool:
    return source.text("status", "reason") not in ("", "InvalidIntervalError")


def _cause(here: NamespaceState, source: CatalogSource, error: str) -> Trouble:
    """Why it is down."""
    server = _server_of(here, source)
    watch = kubectl("get", "pods", "-n", source.namespace, "-l", "=".join(_pod_label(source)))
    if server.trouble:
        return _with_setting(here, source, server.trouble)
    if server.starting:
        return Trouble("its pod is still starting", (Hint("wait for it", watch),), STARTING)
    if _is_fatal(source):
        return _reported(here, source)
    said = error or f"its connection is {source.connection or 'not made'}"
    if source.text("spec", "address") and not (source.served_by_us or source.text("spec", "image")):
        text = f"start the server at {source.text('spec', 'address')}, or correct that"
        return Trouble(said, (Hint(text, commands.on("edit", source)),))
    # OLM's connection backs off while a pod starts, and may take as long again to notice it.
    changed = max([created(source), *map(last_change, server.pods)])
    grace = STARTING if here.cluster.now - changed < STARTING else PASSING
    if server.pods:
        fix = Hint(
            "check its Service, the cluster's DNS and proxy, and that no NetworkPolicy keeps OLM out", watch
        )
        return Trouble(f"its pod is ready, but {said}", (fix,), grace)
    if source.served_by_us and here.holds_all("Deployment") and not _deployment(here.state, source):
        fix = Hint("apply the rendered manifests again, or repeat the install")
        return Trouble(f"its Deployment {_server_name(source)} does not exist", (fix,))
    if created(source) and not source.manifest.get("status"):
        return Trouble("OLM has never reconciled it", (here.controller_log("catalog-operator"),), grace)
    return Trouble(said, (Hint("look at its pod", watch),), grace)


def _reported(here: NamespaceState, source: CatalogSource) -> Trouble:
    """What OLM says in the CatalogSource's own status."""
    reason, said = source.text("status", "reason"), source.text("status", "message")
    edit = commands.on("edit", source)
    if reason == "SpecInvalidError":
        return Trouble(
            said, (Hint("give it a sourceType with the image, address or configMap that this takes", edit),)
        )
    if reason == "ConfigMapError":
        return Trouble(
            said, (Hint("create the ConfigMap of spec.configMap beside it, or correct that", edit),)
        )
    if reason == "RegistryServerError" and refusals.is_refusal(said):
        return _with_setting(
            here, source, Trouble(said, (refusals.remedy(said),), refusals.grace_for(said), said)
        )
    describe = Hint("this is not a cause that we know, so read it in full", commands.on("describe", source))
    return Trouble(f"OLM reports {reason}: {said}", (describe,), RETRYING)


def _with_setting(here: NamespaceState, source: CatalogSource, trouble: Trouble) -> Trouble:
    """The trouble with the setting of the CatalogSource that cures it, where OLM makes the pod."""
    if source.served_by_us:
        return trouble
    if _ONLY_THE_USER.search(trouble.said):
        flag = Hint(
            "start OLM's catalog-operator with --set-workload-user-id=true, so that its pods have a user"
        )
        return _led_by(flag, trouble)
    for pattern, text, setting in _POD_SETTINGS:
        ((key, value),) = setting.items()
        if re.search(pattern, trouble.said) and dig(source.manifest, "spec", "grpcPodConfig", key) != value:
            cure = Hint(text, commands.patch(source, spec={"grpcPodConfig": setting}))
            return _led_by(_past_pod_security(here, source, cure) if value == "legacy" else cure, trouble)
    if "cache requires rebuild" in trouble.said:
        return trouble._replace(fix=(Hint("build the image's cache again, with the opm that serves it"),))
    if trouble.pulling or trouble.tunable:
        where = (
            "its image and pull secrets are spec.image and spec.secrets"
            if trouble.pulling
            else "set that in spec.grpcPodConfig"
        )
        return trouble._replace(fix=(*trouble.fix, Hint(where, commands.on("edit", source))))
    return trouble


def _led_by(cure: Hint, trouble: Trouble) -> Trouble:
    return trouble._replace(fix=(cure, *(Hint(f"or {hint.text}", *hint.commands) for hint in trouble.fix)))


def _past_pod_security(here: NamespaceState, source: CatalogSource, cure: Hint) -> Hint:
    """Return the fix with the label that it needs, since a restricted namespace refuses a legacy pod."""
    namespace = here.state.find("Namespace", "", source.namespace)
    if not namespace or namespace.labels.get(_ENFORCE) != "restricted":
        return cure
    lower = commands.on("label", namespace, f"{_ENFORCE}=baseline", "--overwrite")
    text = f"if you trust it, lower the Pod Security of all of {source.namespace}, and {cure.text}"
    return Hint(text, lower, *cure.commands)


def _pod_label(source: CatalogSource) -> tuple[str, str]:
    return (
        (CATALOG_LABEL, dns_label(source.name)) if source.served_by_us else ("olm.catalogSource", source.name)
    )


def _server_name(source: CatalogSource) -> str:
    return source.text("spec", "address").partition(".")[0]


def _deployment(state: ClusterState, source: CatalogSource) -> Object | None:
    return state.find("Deployment", source.namespace, _server_name(source)) if source.served_by_us else None


def _server_of(here: NamespaceState, source: CatalogSource) -> Server:
    return here.cluster.once(_server, source.namespace, source.name)


def _server(state: ClusterState, namespace: str, name: str) -> Server:
    found = state.find(KIND, namespace, name)
    if not found:
        return Server([], None, starting=False)
    source = CatalogSource(found.manifest)
    pods, deployment = newest_pods(state, namespace, dict([_pod_label(source)])), _deployment(state, source)
    starting = any(not pod.condition("Ready") and pod.phase != "Failed" for pod in pods) or bool(
        deployment and not rolled_out(deployment)
    )
    return Server(pods, first_trouble(pods, deployment, state.of_kind("Event", namespace)), starting)
