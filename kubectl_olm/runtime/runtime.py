"""Where a command gets its facts: a cluster, a dump of one or neither, and the catalogs."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import cached_property, partial
from typing import TYPE_CHECKING

from kubectl_olm.cached import fetched_once
from kubectl_olm.cluster.connection import Connection, has_kubeconfig
from kubectl_olm.errors import UsageError
from kubectl_olm.hints import Hint, olm
from kubectl_olm.model.catalog import Catalog
from kubectl_olm.model.names import first_few
from kubectl_olm.model.platform import Platform
from kubectl_olm.model.report import Notice
from kubectl_olm.model.request import CatalogSpec, Request, TargetName
from kubectl_olm.model.state import ClusterState, Query
from kubectl_olm.sources.catalogs import open_catalog
from kubectl_olm.sources.options import SourceOptions

if TYPE_CHECKING:
    from kubectl_olm.cluster.client import Cluster
    from kubectl_olm.cluster.watches import Watches


_EXAMPLES = CatalogSpec("examples", "examples")


class ClusterUse(Enum):
    """When a command turns to a cluster. With `--state`, none does."""

    ALWAYS = auto()
    IF_NEEDED = auto()  # For its catalogs, where none are given.
    NEVER = auto()


@dataclass(frozen=True)
class Inputs:
    catalogs: tuple[CatalogSpec, ...] = ()
    states: tuple[str, ...] = ()
    target: TargetName | None = None
    global_namespace: str = ""
    platform: Platform = field(default_factory=Platform)
    source_options: SourceOptions = field(default_factory=SourceOptions)
    connection: Connection = field(default_factory=Connection)


class Runtime(ExitStack):
    """What a command runs against. It is a context manager.

    The packages of a cluster's catalogs load on first use, and so only while it is open.
    """

    def __init__(self, inputs: Inputs, cluster_use: ClusterUse, warn: Callable[[Notice], None]) -> None:
        super().__init__()
        self.inputs = inputs
        self.notices: list[Notice] = []
        self._watches: Watches | None = None
        self._waiting = False
        self._cluster_use, self._warn = cluster_use, warn

    def warn(self, *notices: Notice) -> None:
        for notice in notices:
            if notice not in self.notices:
                self.notices.append(notice)
                self._warn(notice)

    @cached_property
    def online(self) -> bool:
        if self.inputs.states or self._cluster_use is ClusterUse.NEVER:
            return False
        incomplete = not self.inputs.catalogs or bool(self.only_in_cluster)
        return self._cluster_use is ClusterUse.ALWAYS or (
            incomplete and has_kubeconfig(self.inputs.connection)
        )

    @cached_property
    def only_in_cluster(self) -> set[tuple[str, str]]:
        """The namespaces and names of the catalogs that a file names by `servedAs` alone."""
        return {(spec.namespace, spec.name) for spec in self.inputs.catalogs if not spec.source}

    @property
    def has_state(self) -> bool:
        """Whether there is a cluster or a dump to read."""
        return self.online or bool(self.inputs.states)

    @fetched_once
    def cluster(self) -> "Cluster":
        if not self.online:
            message = "--state stands in for a cluster only where nothing is sent to one"
            raise UsageError("usage", message, "drop --state, or add --dry-run=client")
        from kubectl_olm.cluster.client import Cluster

        return Cluster(self.inputs.connection)

    def serves(self, *kinds: str) -> bool:
        """Whether the cluster serves one of these kinds, or the dump holds an object of one."""
        return any(map(self.cluster.serves if self.online else self._dump.of_kind, kinds))

    def read(
        self, queries: Iterable[Query] = (), onto: ClusterState | None = None, once: bool = False
    ) -> ClusterState:
        """What the queries find now, added to an earlier state if one is given. A dump comes whole.

        What is read just `once` gets no watch, even during a wait.
        """
        if not self.online:
            return onto or replace(self._dump, platform=self.inputs.platform.or_else(self._dump.platform))
        from kubectl_olm.cluster.queries import answers_now, extended

        answers = partial(answers_now, self.cluster)
        if self._watches and not once:
            answers = partial(self._watches.answers, start=self._waiting)
        return extended(onto or ClusterState((), self._platform, live=True), queries, answers)

    @contextmanager
    def watching(self, lifetime: int) -> Iterator["Watches"]:
        """Keep all that is read within this block current by watches, which later reads use too."""
        from kubectl_olm.cluster.watches import Watches

        if not self._watches:
            self._watches = self.enter_context(closing(Watches(self.cluster, lifetime)))
        was_waiting, self._waiting = self._waiting, True
        try:
            yield self._watches
        finally:
            self._waiting = was_waiting

    @fetched_once
    def _platform(self) -> Platform:
        from kubectl_olm.cluster.queries import platform_of

        return self.inputs.platform.or_else(platform_of(self.cluster))

    @fetched_once
    def given_catalogs(self) -> list[Catalog]:
        """Those that the user named. With no cluster and no dump either, the examples."""
        specs = self.inputs.catalogs
        if not (specs or self.has_state):
            self.warn(
                Notice("examples", "no catalog is given and there is no kubeconfig: using the examples")
            )
            specs = (_EXAMPLES,)
        return [self.load(spec) for spec in specs if spec.source]

    def load(self, spec: CatalogSpec) -> Catalog:
        def warn_of_defects(whole: Catalog) -> None:
            if whole.defects and not spec.namespace:
                self.warn(_set_aside(spec, whole))

        catalog = open_catalog(spec.source, self.inputs.source_options, spec.base, warn_of_defects)
        return replace(catalog, name=spec.name, namespace=spec.namespace, priority=spec.priority or 0)

    @cached_property
    def _dump(self) -> ClusterState:
        from kubectl_olm.sources.state import load_state

        return load_state(self.inputs.states, self.inputs.global_namespace, self.warn)


def _set_aside(spec: CatalogSpec, catalog: Catalog) -> Notice:
    unusable = sorted({defect.package for defect in catalog.defects} - {"", *catalog.listings})
    effect = f", so {first_few(unusable)} is set aside" if unusable else ""
    message = f"{spec.name} is invalid{effect}: {catalog.defects[0]}"
    return Notice("invalid-catalog", message, Hint("see every problem", olm("validate", spec.source)))


def require_catalogs(runtime: Runtime, catalogs: Sequence[Catalog], request: Request) -> None:
    """Raise UsageError if a catalog that the request names could not be read, or there is none at all."""
    for namespace, name in sorted(runtime.only_in_cluster - {(c.namespace, c.name) for c in catalogs}):
        problem = (
            "cannot be read from the cluster" if runtime.online else "there is no cluster to read it from"
        )
        message = f"the catalog {namespace}/{name} has no source, and {problem}"
        raise UsageError("no-catalog", message, f"add `source:` with its image or a copy to {request.file}")
    if not (catalogs or runtime.online):
        raise UsageError("no-catalog", "a dump holds no catalog to choose from", "name one with --catalog")
