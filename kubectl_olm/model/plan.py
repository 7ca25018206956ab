"""What is to happen in a cluster. Each target extends these with what only it needs."""

from dataclasses import dataclass, field
from typing import Generic, TypeVar

from kubectl_olm.model.bundle import Bundle
from kubectl_olm.model.lock import Lock
from kubectl_olm.model.report import Notice
from kubectl_olm.model.request import Request
from kubectl_olm.model.state import ClusterState
from kubectl_olm.model.step import Change, Step


@dataclass(frozen=True)
class NamespacePlan:
    name: str
    steps: tuple[Step, ...]

    @property
    def changes(self) -> list[Change]:
        return [change for step in self.steps for change in step]

    @property
    def bundles(self) -> list[Bundle]:
        """The bundles that are locked here."""
        return []

    @property
    def unversioned(self) -> list[str]:
        """The packages that are asked for here at no known version."""
        return []

    @property
    def watched(self) -> str:
        """In words, what all operators here watch, where they share that."""
        return ""

    @property
    def scope(self) -> tuple[str, ...] | None:
        """The namespaces that all operators here watch, if we render that. Empty: all of them."""
        return None

    @property
    def served(self) -> set[str]:
        """The packages that come from a catalog which we serve ourselves."""
        return set()

    @property
    def has_copies(self) -> bool:
        """Whether we serve a copy of a catalog that OLM could also read by itself."""
        return False

    @property
    def needs_approval(self) -> bool:
        """Whether nothing happens until somebody runs `approve`."""
        return False

    @property
    def has_repairs(self) -> bool:
        """Whether applying it writes more than its objects and its steps."""
        return False

    @property
    def relied_on(self) -> tuple[Bundle, ...]:
        """The bundles that are installed already, and that the locked ones need."""
        return ()


@dataclass(frozen=True)
class Plan:
    namespaces: tuple[NamespacePlan, ...]
    warnings: tuple[Notice, ...] = ()
    deletes: tuple[str, ...] = field(default=(), kw_only=True)  # Objects that the new versions drop.
    # Objects that the target changes or deletes before it applies them, so that a dry run would mislead.
    prepared: frozenset[str] = field(default=frozenset(), kw_only=True)

    @property
    def applies_bundles(self) -> bool:
        """Whether we apply the bundles' own objects. The plan has then checked whose each of them is."""
        return False

    @property
    def changes(self) -> list[Change]:
        return [change for namespace in self.namespaces for change in namespace.changes]

    @property
    def has_work(self) -> bool:
        """Whether there is anything to do even if every object is as it should be."""
        return any(namespace.steps or namespace.has_repairs for namespace in self.namespaces)


TargetPlan = TypeVar("TargetPlan", bound=Plan)


@dataclass(frozen=True)
class Planned(Generic[TargetPlan]):
    """A plan, with all that it was made from."""

    request: Request
    lock: Lock
    state: ClusterState
    plan: TargetPlan
    forced: bool = False  # Whether it is to be carried out despite hazards.
    dry_run: bool = False  # Whether it is only to be checked.
