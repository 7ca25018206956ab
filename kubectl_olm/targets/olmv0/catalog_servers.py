"""The catalogs that a cluster serves, read as OLM reads them or else as nearly so as we are allowed to."""

import json
import re
from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from kubectl_olm.cached import fetched_once
from kubectl_olm.cluster.client import Cluster
from kubectl_olm.cluster.failures import ForbiddenError
from kubectl_olm.cluster.parallel import side_by_side
from kubectl_olm.cluster.services import Backend, backend_of, newest_ready
from kubectl_olm.errors import OlmError, UnavailableError
from kubectl_olm.hints import Hint
from kubectl_olm.model.catalog import Catalog
from kubectl_olm.model.objects import CatalogSource, Manifest, Object, dig
from kubectl_olm.model.report import Notice
from kubectl_olm.model.state import ClusterState
from kubectl_olm.sources.catalogs import load_catalog
from kubectl_olm.sources.options import SourceOptions
from kubectl_olm.sources.served_catalog import catalog_of_server
from kubectl_olm.targets.olmv0.served import PORT, read_served

if TYPE_CHECKING:
    from kubectl_olm.sources.grpc_catalog import CatalogServer

_POD_LABEL = "olm.catalogSource"
_OPENSHIFT_INDEXES = {
    "certified-operators": "certified-operator-index",
    "community-operators": "community-operator-index",
    "redhat-marketplace": "redhat-marketplace-index",
    "redhat-operators": "redhat-operator-index",
}

Key = tuple[str, str]  # A catalog's namespace and name.


@contextmanager
def cluster_catalogs(
    cluster: Cluster,
    state: ClusterState,
    namespaces: Sequence[str] | None,
    options: SourceOptions,
    *,
    summaries: bool = False,
    heads_will_do: bool = False,
    but_for: Container[Key] = (),
) -> Iterator[tuple[list[Catalog], list[Notice]]]:
    """Yield the catalogs that the namespaces can see, or all. Their packages load only within the block.

    With `summaries` the listings have display names, summaries and keywords. If `heads_will_do`, a catalog
    that cannot be read whole is a partial one. `but_for` leaves some out.
    """
    seen = [home for namespace in namespaces or () for home in state.catalog_namespaces(namespace)]
    visible = set(seen or state.global_namespaces)
    sources = [
        source
        for source in state.catalog_sources()
        if (namespaces is None or source.namespace in visible)
        and (source.namespace, source.name) not in but_for
    ]
    hidden = {home for home in visible & {*state.global_namespaces} if not state.catalog_sources(home)}
    hidden = hidden if CatalogSource.KIND in state.unread else set()
    heads = _Heads(cluster, sorted(visible - {*state.global_namespaces}), sorted(visible), heads_will_do)
    with ExitStack() as connections:
        readings = [
            _Reading(cluster, state, source, options, summaries, heads, connections) for source in sources
        ]
        catalogs = list(filter(None, side_by_side(_Reading.catalog, readings)))
        notices = [notice for reading in readings for notice in reading.notices]
        for home in sorted(hidden):
            found = [catalog for key, catalog in heads.catalogs.items() if key[0] == home]
            catalogs += [catalog for catalog in found if (home, catalog.name) not in but_for]
            notices.append(_hidden(home, found))
        yield catalogs, notices


def _hidden(namespace: str, found: Sequence[Catalog]) -> Notice:
    message = f"you may not list the catalogs in {namespace}"
    hint = Hint(f"name copies with --catalog {namespace}/NAME=SOURCE")
    if found:
        return Notice("catalog-heads-only", f"{message}, so only their channels' heads are known", hint)
    return Notice("catalog-unreachable", f"{message}, which OLM also uses", hint)


@dataclass
class _Heads:
    """What the cluster's PackageManifests say. Each namespace lists those of the global catalogs too."""

    cluster: Cluster
    own_namespaces: Sequence[str]
    all_namespaces: Sequence[str]
    wanted: bool

    @fetched_once
    def catalogs(self) -> dict[Key, Catalog]:
        from kubectl_olm.targets.olmv0.package_manifests import catalogs_of_heads

        if not self.wanted:
            return {}
        current = self.cluster.transport.endpoint.namespace
        found: dict[Key, Catalog] = {}
        for namespace in filter(None, dict.fromkeys([*self.all_namespaces, current])):
            if not found or namespace in self.own_namespaces:
                with suppress(UnavailableError):
                    found |= catalogs_of_heads(self.cluster.list("PackageManifest", namespace))
        return found


@dataclass
class _Reading:
    """The ways to one CatalogSource's content, tried from the most faithful on."""

    cluster: Cluster
    state: ClusterState
    source: CatalogSource
    options: SourceOptions
    summaries: bool
    heads: _Heads
    connections: ExitStack
    notices: list[Notice] = field(default_factory=list)

    def catalog(self) -> Catalog | None:
        source = self.source
        if ours := read_served(self.state, source):
            return ours
        catalog: Catalog | None
        try:
            catalog = self._from_server()
        except UnavailableError as error:
            if source.connection != "READY" and not isinstance(error, ForbiddenError):
                self._warn_of_outage(error.message)
                return None
            catalog = self._without_server(error.message)
        if source.connection == "TRANSIENT_FAILURE":
            self._warn_of_outage("OLM cannot connect to it")
        return catalog and replace(
            catalog,
            name=source.name,
            namespace=source.namespace,
            priority=source.priority,
            secrets=tuple(source.items("spec", "secrets")),
            source=source.text("spec", "image") or catalog.source.removeprefix("docker://"),
        )

    def _from_server(self) -> Catalog:
        if not self._backend and self._hosted_image:
            raise UnavailableError("catalog-unreachable", "it is served inside a hosted control plane")
        pod = self._backend.pod if self._backend else None
        image = _pinned_image(self.source, pod) if pod else ""
        content = self._content_key(pod) if pod and image else ""
        catalog = catalog_of_server(
            self._connect, content, summaries=self.summaries, refresh=self.options.refresh
        )
        return replace(catalog, image=image)

    @fetched_once
    def _backend(self) -> Backend | None:
        """The pod that serves the catalog. OLM's own is found by its label, which saves a request."""
        source = self.source
        is_olms = source.text("spec", "image") and not source.text("spec", "address")
        if is_olms and (pod := newest_ready(self._labelled_pods())):
            return Backend(pod, PORT)
        return backend_of(self.cluster, _address(source), source.namespace)

    def _labelled_pods(self) -> Iterable[Object]:
        """Return the pods with the catalog's label. `list` and `doctor` have just read them."""
        namespace, name = self.source.namespace, self.source.name
        read = [pod for pod in self.state.of_kind("Pod", namespace) if pod.labels.get(_POD_LABEL) == name]
        return read or map(Object, self.cluster.list("Pod", namespace, f"{_POD_LABEL}={name}"))

    def _connect(self) -> "CatalogServer":
        from kubectl_olm.cluster.portforward import forwarded
        from kubectl_olm.sources.grpc_catalog import CatalogServer

        address = _address(self.source)
        if self._backend:
            pod, port = self._backend
            address = self.connections.enter_context(forwarded(self.cluster, pod.namespace, pod.name, port))
        return self.connections.enter_context(closing(CatalogServer(address, self.source.name)))

    def _content_key(self, pod: Object) -> str:
        """Return what identifies the content of OLM's pod: the digests of its images, and how they are run.

        A pod behind `spec.address` may serve anything, so it has none. The cluster and the user are part of
        the key, since one cluster must not speak for another, nor one user read on with another's rights.
        """
        if self.source.text("spec", "address"):
            return ""
        endpoint = self.cluster.transport.endpoint
        images = [status.get("imageID") for status in _statuses(pod)]
        commands = [[container.get("command"), container.get("args")] for container in _containers(pod)]
        return json.dumps(
            ["served", endpoint.server, endpoint.context, endpoint.user.get("as"), images, commands]
        )

    def _without_server(self, reason: str) -> Catalog | None:
        key = self.source.namespace, self.source.name
        image = self.source.text("spec", "image") or self._hosted_image
        # A search needs no more than the heads, which is not worth pulling an image of a gigabyte for.
        if image and not (self.summaries and key in self.heads.catalogs):
            try:
                return self._from_image(image, reason)
            except OlmError as failure:
                reason = f"{reason}; nor can its image be read: {failure.message}"
        hint = Hint(f"name a copy with --catalog {'/'.join(key)}={image or 'SOURCE'}")
        if catalog := self.heads.catalogs.get(key):
            if not self.summaries:
                self._warn("catalog-heads-only", f"is known only by its channels' heads: {reason}", hint)
            return catalog
        self._warn("catalog-unreachable", f"cannot be read from here: {reason}. OLM still uses it", hint)
        return None

    def _from_image(self, image: str, reason: str) -> Catalog:
        with suppress(UnavailableError):
            image = (self._backend and _pinned_image(self.source, self._backend.pod)) or image
        catalog = load_catalog(f"docker://{image}", self.options)  # Never a local path.
        if "@" not in image:
            self._warn(
                "catalog-from-image", f"was read from {image}, which may be ahead of its pod: {reason}"
            )
        return catalog

    @fetched_once
    def _hosted_image(self) -> str:
        """The usual image of a default catalog that a hosted control plane serves, out of our reach."""
        name, release = self.source.name, self.state.platform.openshift
        if not (release and name in _OPENSHIFT_INDEXES and _address(self.source) == f"{name}:{PORT}"):
            return ""
        major, minor = release.minor_release
        return f"registry.redhat.io/redhat/{_OPENSHIFT_INDEXES[name]}:v{major}.{minor}"

    def _warn_of_outage(self, reason: str) -> None:
        namespace = self.source.namespace
        everywhere = namespace in self.state.global_namespaces
        where = "any namespace that sees the global catalogs" if everywhere else namespace
        effect = f"Until it is back or deleted, OLM installs and upgrades nothing in {where}"
        self._warn("catalog-unreachable", f"is down: {reason}. {effect}")

    def _warn(self, code: str, text: str, hint: Hint | None = None) -> None:
        self.notices.append(
            Notice(code, f"the catalog {self.source.namespace}/{self.source.name} {text}", hint)
        )


def _address(source: CatalogSource) -> str:
    """Return where OLM dials a catalog, or will once it has made the Service."""
    service = dig(source.manifest, "status", "registryService") or {}
    name = service.get("serviceName") or source.name.replace(".", "-")
    namespace, port = service.get("serviceNamespace") or source.namespace, service.get("port") or PORT
    return source.text("spec", "address").removeprefix("dns:///") or f"{name}.{namespace}.svc:{port}"


def _pinned_image(source: CatalogSource, pod: Object) -> str:
    """Return the catalog's image by the digest that the pod pulled. It may be an init container's."""
    image = source.text("spec", "image")
    names = {container["name"] for container in _containers(pod) if container.get("image") == image}
    for status in _statuses(pod):
        _, at, digest = status.get("imageID", "").partition("@")
        if at and status["name"] in names:
            return image if "@" in image else f"{re.sub(r':[^:/]*$', '', image)}@{digest}"
    return ""


def _containers(pod: Object) -> Iterable[Manifest]:
    return *pod.items("spec", "containers"), *pod.items("spec", "initContainers")


def _statuses(pod: Object) -> Iterable[Manifest]:
    return *pod.items("status", "containerStatuses"), *pod.items("status", "initContainerStatuses")
