"""The catalogs that OLM v1's catalogd serves."""

import io
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from urllib.parse import urlsplit

import urllib3

from kubectl_olm.cluster.client import Cluster
from kubectl_olm.cluster.portforward import forwarded
from kubectl_olm.cluster.services import backend_of
from kubectl_olm.cluster.transport import CONNECT_TIMEOUT
from kubectl_olm.documents.read import CATALOG, read_past_errors
from kubectl_olm.errors import OlmError, UnavailableError
from kubectl_olm.model.catalog import Catalog
from kubectl_olm.model.report import Notice
from kubectl_olm.progress import working
from kubectl_olm.sources import stored
from kubectl_olm.sources.catalogs import load_catalog, source_changed
from kubectl_olm.sources.options import SourceOptions
from kubectl_olm.targets.olmv1.objects import SERVED, ClusterCatalog

_TIMEOUT = urllib3.Timeout(connect=CONNECT_TIMEOUT, read=60)


def cluster_catalogs(
    cluster: Cluster, sources: Iterable[ClusterCatalog], options: SourceOptions
) -> tuple[list[Catalog], list[Notice]]:
    """Those that can be read, and why the others cannot."""
    catalogs, notices = [], []
    for source in sources:
        try:
            catalogs += [] if source.switched_off else [_served_catalog(cluster, source, options)]
        except UnavailableError as error:
            advice = f"name a copy with --catalog {SERVED}/{source.name}=SOURCE"
            notices.append(
                Notice(error.code, f"the catalog {source.name} cannot be read: {error.message}; {advice}")
            )
    return catalogs, notices


def _served_catalog(cluster: Cluster, source: ClusterCatalog, options: SourceOptions) -> Catalog:
    """From the cache, else from catalogd, else from the image that catalogd has unpacked."""
    if not (source.serving and source.served_image):
        raise UnavailableError("catalog-unreachable", "catalogd does not serve it")
    key = f"catalogd {cluster.transport.endpoint.server} {source.served_image}"

    def read() -> Catalog:
        try:
            with working(f"reading the catalog {source.name}"):
                catalog = _download(cluster, source)
        except UnavailableError as failure:
            return _from_image(source, options, failure)
        _require_same_image(cluster, source)
        stored.store(key, catalog)
        return catalog

    return replace(
        (None if options.refresh else stored.fetch(key, read)) or read(),
        name=source.name,
        namespace=SERVED,
        priority=source.priority,
        source=source.image,
        image=source.served_image,
        digest=source.served_image.partition("@")[2],
    )


def _require_same_image(cluster: Cluster, source: ClusterCatalog) -> None:
    """Raise if catalogd has moved on to another image, whose content must not pass for this one's."""
    now = map(ClusterCatalog, cluster.list(source.kind, None, fields=f"metadata.name={source.name}"))
    if [catalog.served_image for catalog in now] != [source.served_image]:
        raise source_changed(f"the catalog {source.name}")


def _download(cluster: Cluster, source: ClusterCatalog) -> Catalog:
    from kubectl_olm.fbc.load import load

    url = f"{source.text('status', 'urls', 'base')}/api/v1/all"
    try:
        with _connected(cluster, url) as pool:
            headers = {"Accept-Encoding": "gzip"}
            answer = pool.request(
                "GET", urlsplit(url).path, headers=headers, preload_content=False, retries=False
            )
            if answer.status != 200:
                raise UnavailableError("catalog-unreachable", f"{url} answers with HTTP {answer.status}")
            answer.auto_close = False  # type: ignore[attr-defined]
            return load(read_past_errors(io.BufferedReader(answer), source.name, CATALOG))[0]
    except (urllib3.exceptions.HTTPError, OSError, ValueError) as error:
        raise UnavailableError("catalog-unreachable", f"{url} cannot be read: {error}") from None


@contextmanager
def _connected(cluster: Cluster, url: str) -> Iterator[urllib3.HTTPConnectionPool]:
    """A port-forward ends in the pod itself, so the API server vouches for it, and not its private CA."""
    parts, trust = urlsplit(url), {}
    with ExitStack() as cleanup:
        if backend := backend_of(cluster, parts.netloc, "default"):
            pod, port = backend
            address = cleanup.enter_context(forwarded(cluster, pod.namespace, pod.name, port))
            url = f"{parts.scheme}://{address}"
            trust = {"cert_reqs": "CERT_NONE"} if parts.scheme == "https" else {}
            urllib3.disable_warnings(urllib3.exceptions.InsecureRequestWarning)
        yield cleanup.enter_context(urllib3.connection_from_url(url, timeout=_TIMEOUT, **trust))


def _from_image(source: ClusterCatalog, options: SourceOptions, failure: OlmError) -> Catalog:
    try:
        return load_catalog(f"docker://{source.served_image}", options)  # Never a local path.
    except OlmError as second:
        message = f"{failure.message}; nor can its image be read: {second.message}"
        raise UnavailableError("catalog-unreachable", message) from None
