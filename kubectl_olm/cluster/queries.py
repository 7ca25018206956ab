"""Answers queries for objects, side by side."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from kubectl_olm.cluster.client import Cluster
from kubectl_olm.cluster.failures import ForbiddenError
from kubectl_olm.cluster.parallel import side_by_side
from kubectl_olm.model.objects import Manifest, Object, dig, is_copied_csv
from kubectl_olm.model.platform import Platform, release
from kubectl_olm.model.state import ClusterState, Query

Answers = Callable[[Sequence[Query]], list[list[Manifest] | None]]


def extended(state: ClusterState, queries: Iterable[Query], answers: Answers) -> ClusterState:
    """Return the state with what these queries find."""
    queries = list(dict.fromkeys(queries))
    answered = answers(queries)
    found = {
        str(Object(manifest)): manifest
        for manifests in answered
        for manifest in manifests or ()
        if not is_copied_csv(manifest)
    }
    unread = {query.kind for query, manifests in zip(queries, answered, strict=True) if manifests is None}
    return replace(state, objects=(*state.objects, *found.values()), unread=state.unread | unread)


def answers_now(cluster: Cluster, queries: Sequence[Query]) -> list[list[Manifest] | None]:
    return side_by_side(partial(answer, cluster), queries)


def answer(cluster: Cluster, query: Query) -> list[Manifest] | None:
    """Return the objects that the query finds, or None if we may not read them."""
    try:
        if query.name:
            return list(filter(None, [cluster.get(query.kind, query.namespace, query.name)]))
        return cluster.list(query.kind, query.namespace, query.labels, fields=query.fields)
    except ForbiddenError:
        if query.essential:
            raise
        return None


def platform_of(cluster: Cluster) -> Platform:
    """Return the versions of Kubernetes and OpenShift, as far as we may read them."""
    kubernetes, versions = None, None
    with suppress(ForbiddenError):
        kubernetes = release(cluster.version())
        if cluster.serves("ClusterVersion"):
            versions = answer(cluster, Query("ClusterVersion", None, name="version"))
    return Platform(kubernetes, release(dig(versions and versions[0], "status", "desired", "version") or ""))
