"""The bundles that were chosen. Every request goes through a lock; `lock` also writes it down."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from kubectl_olm.model.bundle import Bundle
from kubectl_olm.model.catalog import Catalog, Entry
from kubectl_olm.model.step import Step


@dataclass(frozen=True)
class Locked:
    package: str
    namespace: str
    catalog: Catalog
    channel: str
    hops: tuple[Entry, ...]  # From the oldest version that is remembered to the chosen one.
    requested: bool = False
    needed_by: tuple[str, ...] = ()  # Packages of the same namespace.
    deprecation: str = ""  # Of its package or channel.
    why: tuple[str, ...] = ()  # For `plan`: why this bundle, and what was passed over.
    hop_channels: Mapping[str, str] = field(default_factory=dict)  # Of the hops that are not in `channel`.

    @property
    def bundle(self) -> Bundle:
        return self.hops[-1].bundle


@dataclass(frozen=True)
class Unversioned:
    """An operator whose version nobody knows, since its catalog is only in the cluster."""

    package: str
    namespace: str
    catalog: Catalog
    starting_csv: str = ""  # As it was imported, if no version can be read from it.


@dataclass(frozen=True)
class Lock:
    catalogs: tuple[Catalog, ...] = ()
    operators: tuple[Locked, ...] = ()
    # Out of the file, and perhaps still running. A Subscription that is not pruned needs its package served.
    removed: tuple[Locked, ...] = ()
    # By namespace, the steps that proved the choice just now. A plan need not simulate them again.
    proved_steps: Mapping[str, tuple[Step, ...]] = field(default_factory=dict, compare=False)
    unversioned: tuple[Unversioned, ...] = ()
    # By namespace, what the OperatorGroup that we render watches. Empty: all namespaces.
    scopes: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    # By namespace, the package that the catalogs which we serve there are named after.
    served_for: Mapping[str, str] = field(default_factory=dict)
    manual: frozenset[str] = frozenset()  # The namespaces whose plans needed approval when it was written.
    # The namespaces where a cluster may still follow our copy of a catalog, with nobody to approve.
    on_copies: frozenset[str] = frozenset()

    @property
    def namespaces(self) -> list[str]:
        versioned = {locked.namespace for locked in self.operators}
        return sorted(versioned.union(operator.namespace for operator in self.unversioned))

    def in_namespace(self, namespace: str) -> dict[str, Locked]:
        return {locked.package: locked for locked in self.operators if locked.namespace == namespace}

    def find_unversioned(self, package: str, namespace: str) -> Unversioned | None:
        namesakes = (operator for operator in self.unversioned if operator.package == package)
        return next((operator for operator in namesakes if operator.namespace == namespace), None)

    def find(self, package: str, namespace: str = "") -> Locked | None:
        """Without a namespace, one that was asked for comes before a dependency."""
        found = [locked for locked in self.operators if locked.package == package]
        placed = [locked for locked in found if namespace in ("", locked.namespace)]
        return min(placed, key=lambda locked: not locked.requested, default=None)
