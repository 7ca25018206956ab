"""What uninstalling takes away, what it leaves, and whom it would hurt."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from kubectl_olm.errors import RefusedError
from kubectl_olm.fbc.csv import installed_bundle
from kubectl_olm.hints import Hint, olm
from kubectl_olm.model.bundle import Bundle
from kubectl_olm.model.objects import (
    ALLOW_LIST,
    NEEDS_ANNOTATION,
    CatalogSource,
    Csv,
    InstallPlan,
    Object,
    Subscription,
)
from kubectl_olm.model.state import ClusterState
from kubectl_olm.resolve.wording import listed
from kubectl_olm.targets.olmv0.csv_config import env_secret_stub, secret_data, secret_name
from kubectl_olm.targets.olmv0.record import kin_of
from kubectl_olm.targets.olmv0.served import CONFIG_MAP_ANNOTATION


@dataclass(frozen=True)
class Removal:
    namespace: str
    subscriptions: tuple[Object, ...]  # With the pending plans that would bring an operator back.
    csvs: tuple[Csv, ...]
    catalogs: tuple[CatalogSource, ...]
    unneeded: tuple[Object, ...]  # Our allow-list and group, once the last operator goes.
    still_allowed: tuple[str, ...] | None  # If the allow-list stays, and gets shorter.
    dependencies: tuple[Bundle, ...]  # They stay.

    @property
    def objects(self) -> list[Object]:
        return [*self.subscriptions, *self.csvs, *self.catalogs, *self.unneeded]

    @property
    def crds(self) -> list[str]:
        return sorted({name for csv in self.csvs for name in csv.crds("owned")})


def running(state: ClusterState, namespace: str) -> dict[Csv, Bundle]:
    """Each CSV with its package, which an old one knows only from its Subscription."""
    subscribed = {
        n: s.package for s in state.subscriptions(namespace) for n in (s.installed_csv, s.current_csv)
    }
    return {csv: _bundle(csv, subscribed.get(csv.name, "")) for csv in state.csvs(namespace)}


def removal_of(packages: Collection[str], state: ClusterState, namespace: str) -> Removal:
    subscriptions = [
        subscription for subscription in state.subscriptions(namespace) if subscription.package in packages
    ]
    bundles = running(state, namespace)
    csvs = [csv for csv, bundle in bundles.items() if bundle.package in packages]
    names = {csv.name for csv in csvs} | {n for s in subscriptions for n in (s.current_csv, s.starting_csv)}
    plans = [p for p in state.install_plans(namespace) if not p.approved and (names - {""}) & p.installs]

    gone = {str(obj) for obj in (*subscriptions, *csvs)}
    after = replace(
        state, objects=tuple(manifest for manifest in state.objects if str(Object(manifest)) not in gone)
    )
    staying = [bundle for bundle in bundles.values() if bundle.package not in packages]
    leaving = [bundles[csv] for csv in csvs]
    _refuse_to_break(staying, leaving, state, namespace)

    last = not (after.subscriptions(namespace) or staying)
    allow_list = state.find(InstallPlan.KIND, namespace, ALLOW_LIST)
    ours = [obj for obj in (allow_list, *state.groups(namespace)) if obj and obj.ours and not obj.tracked_by]
    allowed = state.allow_list(namespace) or []
    dropped = {name for own in names for name in kin_of(own, allowed)}
    shorter = dropped and allow_list in ours and not last
    return Removal(
        namespace,
        (*subscriptions, *plans),
        tuple(csvs),
        tuple(unused_catalogs(after, namespace)),
        (*_env_secrets(subscriptions, csvs), *(ours if last else ())),
        tuple(name for name in allowed if name not in dropped) if shorter else None,
        tuple(
            other
            for other in staying
            if any(_needs(bundle, other, (), state, namespace) for bundle in leaving)
        ),
    )


def refuse_shared_crds(removal: Removal, state: ClusterState) -> None:
    """A CRD is one for the whole cluster, whatever the number of operators that serve or use it."""
    if Csv.KIND in state.unread:
        message = "cannot tell who else uses its CRDs, since you may not list CSVs in all namespaces"
        raise RefusedError("crd-in-use", message, "leave out --delete-crds, or ask an administrator")
    own = set(map(str, removal.csvs))
    for csv in (csv for csv in state.csvs() if str(csv) not in own):
        if shared := sorted({*csv.crds("owned"), *csv.crds("required")}.intersection(removal.crds)):
            message = f"{csv.name} in namespace {csv.namespace} uses the CRD {shared[0]} too"
            raise RefusedError("crd-in-use", message, "uninstall that first, or leave out --delete-crds")


def _env_secrets(subscriptions: Sequence[Subscription], csvs: Sequence[Csv]) -> list[Object]:
    """The Secrets from which these CSVs get their variables."""
    referred_to = str([csv.manifest.get("spec") for csv in csvs])
    with_env = (found for found in subscriptions if not found.manual and secret_data(found.config))
    return [Object(env_secret_stub(found)) for found in with_env if secret_name(found.package) in referred_to]


def _refuse_to_break(
    staying: Sequence[Bundle], leaving: Sequence[Bundle], state: ClusterState, namespace: str
) -> None:
    for needed in leaving:
        if dependents := [bundle for bundle in staying if _needs(bundle, needed, staying, state, namespace)]:
            together = dict.fromkeys(bundle.package for bundle in (*dependents, *leaving))
            raise RefusedError(
                "still-needed",
                f"cannot uninstall {needed.package}: it is needed by {listed(map(str, dependents))}",
                Hint("uninstall them together", olm("uninstall", *together, "-n", namespace)),
                facts={"dependents": [bundle.package for bundle in dependents]},
            )


def _needs(
    dependent: Bundle, needed: Bundle, others: Sequence[Bundle], state: ClusterState, namespace: str
) -> bool:
    """Under `pin: catalog`, only its Subscription remembers."""
    noted = [s for s in state.subscriptions(namespace) if s.package == dependent.package]
    if any(
        needed.package in subscription.annotations.get(NEEDS_ANNOTATION, "").split(",")
        for subscription in noted
    ):
        return True
    try:
        requirements = dependent.requirements
    except ValueError:
        return False
    return any(needed.meets(api) and not any(other.meets(api) for other in others) for api in requirements)


def _bundle(csv: Csv, package: str) -> Bundle:
    """A CSV whose properties are damaged, or that has none, must be removable too."""
    bundle = installed_bundle({"metadata": {"name": csv.name}, "spec": csv.manifest.get("spec")})
    with suppress(RefusedError):
        bundle = installed_bundle(csv.manifest)
    return replace(bundle, package=bundle.package or package or csv.name.partition(".v")[0])


def unused_catalogs(state: ClusterState, namespace: str) -> list[CatalogSource]:
    """A global one may have followers that we do not see."""
    if namespace in state.global_namespaces:
        return []
    used = {
        subscription.catalog
        for subscription in state.subscriptions(namespace)
        if subscription.catalog_namespace == namespace
    }
    ours = [source for source in state.catalog_sources(namespace) if source.ours and not source.tracked_by]
    return [source for source in ours if source.name not in used]


def outdated_config_maps(state: ClusterState, source: CatalogSource) -> list[Object]:
    """Their names differ from the current one's only in the hash."""
    current = source.annotations.get(CONFIG_MAP_ANNOTATION, "")
    return [
        config_map
        for config_map in state.of_kind("ConfigMap", source.namespace)
        if config_map.ours and not config_map.tracked_by and config_map.name != current
        if config_map.name.rpartition("-")[0] == current.rpartition("-")[0]
    ]
