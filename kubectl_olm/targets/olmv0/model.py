"""OLM v0's part of a plan: the Subscriptions, catalogs and group that ask for the locked bundles."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from kubectl_olm.model.bundle import Bundle
from kubectl_olm.model.catalog import Package
from kubectl_olm.model.lock import Locked
from kubectl_olm.model.objects import Csv, Manifest
from kubectl_olm.model.plan import NamespacePlan, Plan
from kubectl_olm.model.request import NamespaceSpec, OperatorRequest, Pin
from kubectl_olm.plan.placement import watching
from kubectl_olm.targets.olmv0.csv_config import secret_data
from kubectl_olm.targets.olmv0.record import Content, Record, record_for


@dataclass(frozen=True)
class Operator:
    """A locked operator, with the Subscription that asks for it."""

    locked: Locked
    pin: Pin
    source: str
    source_namespace: str
    subscription: str  # Empty: not ours to write, since OLM or somebody else does.
    starting_csv: str
    config: Manifest
    served: bool  # From a catalog of ours that ends at the locked version.
    labels: Mapping[str, str] = field(default_factory=dict)  # The user's, for the Subscription.
    annotations: Mapping[str, str] = field(default_factory=dict)

    @property
    def record(self) -> Record:
        """The record that allows its locked hops. A catalog that we serve has them all in one channel."""
        record = record_for(self.locked)
        if not self.served:
            return record
        return replace(record, hops=tuple(hop._replace(channel=self.locked.channel) for hop in record.hops))

    @property
    def on_a_copy(self) -> bool:
        """Whether we serve it although OLM could read its own catalog."""
        return self.served and bool(self.locked.catalog.namespace or self.locked.catalog.image)

    @property
    def env_by_reference(self) -> bool:
        """Whether its served CSVs refer to a Secret with its variables, since nobody holds OLM for it."""
        inline = self.served and not self.locked.bundle.image
        return inline and self.pin is not Pin.PLAN and bool(secret_data(self.config))

    @property
    def left_to_olm(self) -> bool:
        """OLM picks it, and subscribes to it, by itself."""
        return self.pin is Pin.NONE and not self.locked.requested


@dataclass(frozen=True)
class Follower:
    """An operator with no locked version: its Subscription is all that we know of it."""

    wanted: OperatorRequest
    source_namespace: str
    starting_csv: str


@dataclass(frozen=True)
class Source:
    """A CatalogSource that we render: of an image, or of packages that we serve."""

    name: str
    priority: int = 0
    secrets: tuple[str, ...] = ()
    image: str = ""
    packages: tuple[Package, ...] = ()
    pod: Manifest = field(default_factory=dict)
    catalog_dir: str = ""  # Where OLM is to take the catalog from an image that has no server.
    secrets_from: str = ""  # The namespace of the CatalogSource whose secrets it names, if any.

    @property
    def has_bundle_images(self) -> bool:
        """Whether we serve a bundle that OLM has to pull and unpack."""
        return any(bundle.image for package in self.packages for bundle in package.bundles.values())


@dataclass(frozen=True)
class Group:
    """The OperatorGroup of a namespace."""

    name: str
    targets: tuple[str, ...] | None  # Empty: all namespaces. None: a selector decides.
    rendered: bool
    excludes_global_catalogs: bool = False
    labels: Mapping[str, str] = field(default_factory=dict)
    annotations: Mapping[str, str] = field(default_factory=dict)
    spec: Manifest = field(default_factory=dict)  # If it is rendered.


@dataclass(frozen=True)
class Setup:
    """What OLM is told in one namespace."""

    namespace: str
    operators: tuple[Operator, ...] = ()  # Dependencies first.
    sources: tuple[Source, ...] = ()
    manual: bool = False  # One Manual Subscription, ours or not, makes all plans there wait for approval.
    followers: tuple[Follower, ...] = ()


class Outdated(NamedTuple):
    """A CSV that runs with other content than is locked under its name."""

    csv: Csv
    content: Content


@dataclass(frozen=True)
class SubscriptionsPlan(NamespacePlan):
    setup: Setup
    group: Group
    namespace: NamespaceSpec | None = None  # If the Namespace is rendered.
    allowed: tuple[str, ...] = ()  # What our InstallPlan lists for people to read, where plans need approval.
    neighbours_needed: tuple[Bundle, ...] = ()
    # The rest are by package.
    records: Mapping[str, Record] = field(default_factory=dict)
    outdated: Mapping[str, Outdated] = field(default_factory=dict)
    config_in_csvs: Mapping[str, Csv] = field(default_factory=dict)

    @property
    def has_repairs(self) -> bool:
        return bool(self.config_in_csvs)

    @property
    def bundles(self) -> list[Bundle]:
        return [operator.locked.bundle for operator in self.setup.operators]

    @property
    def unversioned(self) -> list[str]:
        return [follower.wanted.package for follower in self.setup.followers]

    @property
    def watched(self) -> str:
        return watching(self.group.targets)

    @property
    def scope(self) -> tuple[str, ...] | None:
        by_selector = "selector" in self.group.spec and "targetNamespaces" not in self.group.spec
        return self.group.targets if self.group.rendered and not by_selector else None

    @property
    def served(self) -> set[str]:
        return {operator.locked.package for operator in self.setup.operators if operator.served}

    @property
    def has_copies(self) -> bool:
        return any(operator.on_a_copy for operator in self.setup.operators)

    @property
    def needs_approval(self) -> bool:
        return bool(self.allowed)

    @property
    def relied_on(self) -> tuple[Bundle, ...]:
        return self.neighbours_needed


@dataclass(frozen=True)
class OlmV0Plan(Plan):
    namespaces: tuple[SubscriptionsPlan, ...]
