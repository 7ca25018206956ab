"""One namespace's objects, and what every check needs to know about them."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self, TypeVar, cast

from kubectl_olm.diagnose import commands
from kubectl_olm.diagnose.clock import PASSING, RETRYING, created, last_change, latest
from kubectl_olm.errors import RefusedError
from kubectl_olm.fbc.csv import installed_bundle
from kubectl_olm.hints import Command, Hint, as_hint, kubectl, olm
from kubectl_olm.model.catalog import Catalog, Package
from kubectl_olm.model.names import package_stem
from kubectl_olm.model.objects import CatalogSource, Csv, InstallPlan, Object, OperatorGroup, Subscription
from kubectl_olm.model.report import Finding, Severity
from kubectl_olm.model.state import ClusterState

GENERATED_BY = "olm.generated-by"
UNPACKING = ("BundleUnpacking", "BundleUnpackFailed")
_DUMPED_KINDS = "subscriptions.operators.coreos.com,csv,installplans,operatorgroups,catalogsources"
# To OLM's resolver the installed CSVs are a catalog too.
_BLAMES_NO_CATALOG = re.compile(r"error using catalogsource \S+/@existing: (?=failed to retrieve properties)")

Fact = TypeVar("Fact")


@dataclass(frozen=True, eq=False)
class ClusterFacts:
    """What all namespaces share."""

    state: ClusterState
    catalogs: Mapping[tuple[str, str], Catalog]  # By namespace and name.
    _facts: dict[Hashable, object] = field(default_factory=dict)

    @classmethod
    def of(cls, state: ClusterState, catalogs: Iterable[Catalog] = ()) -> Self:
        return cls(state, {(catalog.namespace, catalog.name): catalog for catalog in catalogs})

    @cached_property
    def now(self) -> float:
        return max(self.state.time, latest(map(Object, self.state.objects)))

    def once(self, work_out: Callable[..., Fact], *arguments: Hashable) -> Fact:
        """`work_out(state, *arguments)`, remembered so that no namespace searches the whole cluster again."""
        key = (work_out, arguments)
        if key not in self._facts:
            self._facts[key] = work_out(self.state, *arguments)
        return cast("Fact", self._facts[key])


@dataclass(frozen=True, eq=False)
class NamespaceState:
    cluster: ClusterFacts
    namespace: str

    @property
    def state(self) -> ClusterState:
        return self.cluster.state

    @cached_property
    def subscriptions(self) -> list[Subscription]:
        return self.state.subscriptions(self.namespace)

    @cached_property
    def groups(self) -> list[OperatorGroup]:
        return self.state.groups(self.namespace)

    @property
    def group(self) -> OperatorGroup | None:
        """The one that OLM goes by. It goes by none of several."""
        return self.groups[0] if len(self.groups) == 1 else None

    @property
    def isolated(self) -> bool:
        """Whether global catalogs are shut out."""
        return any(group.excludes_global_catalogs for group in self.groups)

    @property
    def fails_forward(self) -> bool:
        """Whether OLM moves on from a Failed CSV or plan when the catalog has a later version."""
        return any("FailForward" in group.text("spec", "upgradeStrategy") for group in self.groups)

    @property
    def unpacking(self) -> bool:
        """Whether OLM has got as far as unpacking, which comes after resolving."""
        return any(sub.condition(kind) for sub in self.subscriptions for kind in UNPACKING)

    @cached_property
    def sources(self) -> list[CatalogSource]:
        """The CatalogSources that OLM consults here."""
        namespaces = self.state.catalog_namespaces(self.namespace)
        return [source for namespace in namespaces for source in self.state.catalog_sources(namespace)]

    @cached_property
    def csvs(self) -> dict[str, Csv]:
        return {csv.name: csv for csv in self.state.csvs(self.namespace)}

    @cached_property
    def plans(self) -> dict[str, InstallPlan]:
        return {plan.name: plan for plan in self.state.install_plans(self.namespace)}

    @cached_property
    def newest_plan(self) -> InstallPlan | None:
        newest = self.state.newest_plan(self.namespace)
        return self.plans[newest.name] if newest else None

    @cached_property
    def running_plans(self) -> list[InstallPlan]:
        unfinished = ("RequiresApproval", "Installing")
        return [plan for plan in self.plans.values() if plan.approved and plan.phase in unfinished]

    @cached_property
    def waiting(self) -> list[Subscription]:
        """Those that look to a plan for a CSV that is not there yet."""
        planned = filter(awaited_plan, self.subscriptions)
        if self.holds_all(Csv.KIND):
            return [sub for sub in planned if wanted_csv(sub) not in self.csvs]
        return [sub for sub in planned if parked(sub) or sub.installed_csv != wanted_csv(sub)]

    @cached_property
    def leaving(self) -> set[str]:
        """The CSVs that are being replaced or deleted."""
        replaced = {csv.text("spec", "replaces") for csv in self.csvs.values()} & self.csvs.keys()
        return replaced | {
            csv.name
            for csv in self.csvs.values()
            if csv.phase in ("Replacing", "Deleting") or csv.text("metadata", "deletionTimestamp")
        }

    @cached_property
    def resolution_error(self) -> str:
        """The message of ResolutionFailed, unless the objects show that it is out of date."""
        if all(map(parked, self.subscriptions)):
            return ""  # OLM does not resolve then, so it clears no condition either.
        messages = [*map(_from_condition, self.subscriptions)]
        if not any(messages):
            messages = [_from_event(self)]
        said = next((message for message in messages if message and not _passing(self, message)), "")
        return _BLAMES_NO_CATALOG.sub("", said)

    def matters(self, plan: InstallPlan) -> bool:
        """Whether the plan is more than the record of something that has been overcome."""
        running = {name for name, csv in self.csvs.items() if csv.phase == "Succeeded"}
        followers = [sub for sub in self.subscriptions if sub.plan_name == plan.name]
        if plan is self.newest_plan and (followers or plan.phase == "Installing"):
            return True
        later = (other for other in self.plans.values() if other.generation > plan.generation)
        half_made = unfinished(plan).difference(*map(csv_names, later)) & self.csvs.keys()
        return bool(half_made) or any(wanted_csv(sub) not in running for sub in followers)

    def overdue(self, since: float, seconds: float) -> bool:
        """Whether so long has surely passed since a time, which is 0 if it is not known."""
        return bool(since) and self.cluster.now - since > seconds

    def package_of(self, csv: Csv) -> str:
        if subscriber := self.subscriber(csv.name):
            return subscriber.package
        with suppress(RefusedError):
            return installed_bundle(csv.manifest).package or package_stem(csv.name)
        return package_stem(csv.name)

    def subscriber(self, csv_name: str) -> Subscription | None:
        return next((s for s in self.subscriptions if csv_name in (s.installed_csv, wanted_csv(s))), None)

    def catalog(self, namespace: str, name: str) -> Catalog | None:
        """The content of a CatalogSource, if it is at hand. Those that we serve differ under one name."""
        return self.cluster.catalogs.get((namespace, name)) or self.cluster.catalogs.get(("", name))

    def package(self, subscription: Subscription) -> Package | None:
        """The subscribed package, if its catalog is at hand and has it."""
        catalog = self.catalog(subscription.catalog_namespace, subscription.catalog)
        return catalog.packages.get(subscription.package) if catalog else None

    def holds_all(self, kind: str) -> bool:
        """Whether an object of the kind that is not here is really absent."""
        if kind in self.state.unread or self.namespace in self.state.glimpsed:
            return False
        return self.state.live or self.cluster.once(_has_any, kind)

    def events(self, about: Object) -> list[Object]:
        """The warnings about an object, but not those about an earlier one of its name."""
        uid = about.text("metadata", "uid")
        found = self.cluster.once(_warnings).get((about.kind, about.namespace, about.name), [])
        return [event for event in found if not uid or event.text("involvedObject", "uid") in ("", uid)]

    def error(
        self,
        code: str,
        culprit: object,
        message: str,
        *fix: Hint | str,
        package: str = "",
        grace: float = PASSING,
    ) -> Finding:
        return Finding(
            "error", code, str(culprit), message, tuple(map(as_hint, fix)), self.namespace, package, grace
        )

    def note(
        self,
        severity: Severity,
        code: str,
        subject: object,
        message: str,
        *fix: Hint | str,
        package: str = "",
    ) -> Finding:
        return Finding(
            severity, code, str(subject), message, tuple(map(as_hint, fix)), self.namespace, package
        )

    def silent(self, controller: str, subject: Object, message: str, package: str = "") -> Finding:
        fix = self.controller_log(controller)
        return self.error("controller-silent", subject, message, fix, package=package, grace=RETRYING)

    def unrecognised(self, subject: Object, what: str, said: str) -> Finding:
        message = f"{subject.name} reports {what}, which we do not recognise: {said or 'no message'}"
        fix = Hint("read it in full", commands.on("describe", subject))
        return self.error("unrecognised", subject, message, fix, grace=RETRYING)

    def invalid_bundle(self, csv: Csv, message: str) -> Finding:
        fix = Hint(
            "the bundle is at fault: tell its author, and uninstall it to take another version",
            self.uninstall(csv),
        )
        return self.error("invalid-bundle", csv, message, fix)

    def uninstall(self, csv: Csv) -> Command:
        return olm("uninstall", self.package_of(csv), "-n", self.namespace)

    def controller_log(self, controller: str) -> Hint:
        openshift = self.state.platform.openshift or self.state.global_namespaces == (
            "openshift-marketplace",
        )
        home = "openshift-operator-lifecycle-manager" if openshift else self.state.global_namespaces[0]
        logs = kubectl("logs", f"deployment/{controller}", "-n", home, "--tail=100")
        return Hint(f"check that OLM's {controller} runs, and read its log", logs)

    def absence(self, kind: str, finding: Finding, disproved: bool = False) -> Iterator[Finding]:
        """A finding that rests on there being no such object, as far as the state can vouch for that.

        `disproved` says that some status shows it to exist. Only a cluster's own answer outranks that.
        """
        kinds = (Subscription, Csv, InstallPlan, OperatorGroup, CatalogSource)
        if kind in self.state.unread:
            message = f"{kind}s may not be listed, so they were not checked"
            yield self.note(
                "warning", "incomplete-state", finding.object, message, f"get list rights on {kind}s"
            )
        elif self.holds_all(kind) and (self.state.live or not disproved):
            yield finding
        elif disproved:
            return
        elif sum(bool(self.state.of_kind(view.KIND)) for view in kinds) > 1:
            yield finding
            yield self.incomplete(
                finding.object, f"the dump holds no {kind}, which counts as there being none"
            )
        else:
            message = f"the dump holds no {kind}; if the cluster has none either, {finding.message}"
            yield self.incomplete(finding.object, message)

    def incomplete(self, subject: object, message: str) -> Finding:
        fix = kubectl("get", _DUMPED_KINDS, "-A", "-o", "yaml")
        return self.note("warning", "incomplete-state", subject, message, Hint("dump every kind", fix))


def awaited_plan(subscription: Subscription) -> str:
    """OLM takes the plan from the annotation until the status names one."""
    return subscription.plan_name or subscription.annotations.get(GENERATED_BY, "")


def wanted_csv(subscription: Subscription) -> str:
    """The CSV that the Subscription has, or adopts as soon as it exists."""
    adopted = subscription.starting_csv if GENERATED_BY in subscription.annotations else ""
    return subscription.current_csv or subscription.installed_csv or adopted


def parked(subscription: Subscription) -> bool:
    """Whether OLM has resolved and unpacked for it, and now leaves it to its plan."""
    return subscription.text("status", "state") == "UpgradePending" and bool(subscription.plan_name)


def source_of(subscription: Subscription) -> str:
    return f"CatalogSource/{subscription.catalog_namespace}/{subscription.catalog}"


def csv_names(plan: InstallPlan) -> set[str]:
    return plan.installs or set(plan.listed)


def listing(names: Iterable[str]) -> str:
    return ", ".join(sorted(set(names)))


def named(kind: str, namespace: str, name: str) -> Object:
    """An object of which only the name is known."""
    return Object({"kind": kind, "metadata": {"namespace": namespace, "name": name}})


def unfinished(plan: InstallPlan) -> set[str]:
    """The CSVs for which a plan that has started has steps left."""
    left = (
        step for step in plan.steps if step.get("status") not in (None, "Present", "Created", "NotCreated")
    )
    return {step.get("resolving", "") for step in left} if plan.phase in ("Installing", "Failed") else set()


def unreferenced(message: str) -> list[str]:
    return re.findall(r"clusterserviceversion (\S+) exists and is not referenced", message)


def _from_condition(subscription: Subscription) -> str:
    # OLM appends conditions, and keeps ResolutionFailed until the bundles of a later success are unpacked.
    for condition in reversed(subscription.items("status", "conditions")):
        if condition.get("status") == "True" and condition.get("type") in UNPACKING:
            break
        if condition.get("status") == "True" and condition.get("type") == "ResolutionFailed":
            return str(condition.get("message") or condition.get("reason") or "")
    return ""


def _from_event(here: NamespaceState) -> str:
    """The Event comes first, and stays while OLM's loops overwrite the condition."""
    unresolved = [sub for sub in here.subscriptions if not sub.current_csv]
    if not unresolved or here.unpacking:
        return ""
    namespace = Object({"kind": "Namespace", "metadata": {"name": here.namespace}})
    failures = [event for event in here.events(namespace) if event.text("reason") == "ResolutionFailed"]
    event = max(failures, key=last_change, default=None)
    if not event or any(created(sub) > last_change(event) for sub in here.subscriptions):
        return ""
    resolved_since = any(
        plan.generation and created(plan) >= last_change(event) for plan in here.plans.values()
    )
    return "" if resolved_since else event.text("message")


def _passing(here: NamespaceState, message: str) -> bool:
    """Whether it only reflects a CSV on its way in or out, or an object that has gone since."""
    installed = re.findall(r"@existing/[^/\s]+//([^\s,]+)", message)
    installed += re.findall(r'properties of csv "([^"]+)"', message)
    subscribed = re.findall(r"subscription (\S+) exists", message)
    arriving = {name for plan in here.running_plans for name in csv_names(plan)}
    return (
        'in channel ""' in message  # Installed CSVs have no channel.
        or "lister caches incoherent" in message
        or any(name in here.leaving | arriving or here.subscriber(name) for name in unreferenced(message))
        or (here.holds_all("ClusterServiceVersion") and not here.csvs.keys() >= set(installed))
        or not {sub.name for sub in here.subscriptions} >= set(subscribed)
    )


def _has_any(state: ClusterState, kind: str) -> bool:
    return bool(state.csvs() if kind == Csv.KIND else state.of_kind(kind))


def _warnings(state: ClusterState) -> dict[tuple[str, ...], list[Object]]:
    found = defaultdict(list)
    for event in state.of_kind("Event"):
        if event.text("type") == "Warning":
            about = tuple(event.text("involvedObject", key) for key in ("kind", "namespace", "name"))
            found[about].append(event)
    return found
