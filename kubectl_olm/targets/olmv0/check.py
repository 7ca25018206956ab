"""Reasons not to carry out a plan that is sound in itself."""

from contextlib import suppress

from kubectl_olm.cluster.client import Cluster, ForbiddenError
from kubectl_olm.errors import OlmError, RefusedError, did_you_mean
from kubectl_olm.hints import Hint, kubectl
from kubectl_olm.model.objects import CatalogSource, Csv, Subscription
from kubectl_olm.model.plan import Planned
from kubectl_olm.model.state import ClusterState
from kubectl_olm.plan.edits import Edit
from kubectl_olm.plan.notices import LOST_INSTALL_MODE
from kubectl_olm.runtime.runtime import Runtime
from kubectl_olm.sources.contents import read_all_contents
from kubectl_olm.targets.olmv0.foreign import (
    Arrival,
    Cargo,
    copy_refusal,
    kinds_at_risk,
    may_exist,
    unchecked,
)
from kubectl_olm.targets.olmv0.install_plans import installing_plan
from kubectl_olm.targets.olmv0.model import OlmV0Plan, Source
from kubectl_olm.targets.olmv0.progress import progress_of
from kubectl_olm.targets.olmv0.record import Content, readable_record, running_other_content
from kubectl_olm.targets.olmv0.review import overwrite_refusal


def refuse_lost_modes(plan: OlmV0Plan) -> None:
    if lost := next((notice for notice in plan.warnings if notice.code == LOST_INSTALL_MODE), None):
        hint = "stop at the version before it and change the OperatorGroup first, or go on with --force"
        raise RefusedError(lost.code, lost.message, hint)


def refuse_other_content(plan: OlmV0Plan, forced: bool) -> None:
    """Refuse to replace a running CSV, unless that is forced and the locked content is sure to come."""
    for namespace in plan.namespaces:
        for operator in (op for op in namespace.setup.operators if op.locked.package in namespace.outdated):
            outdated, catalog = namespace.outdated[operator.locked.package], operator.locked.catalog
            error = running_other_content(outdated.csv, outdated.content, Content.of(operator.locked.bundle))
            if forced and not operator.served and catalog.in_cluster and catalog.partial:
                error.hints = (
                    Hint("the cluster's catalog may lack the locked content: serve it with --pin catalog"),
                )
            elif forced:
                continue
            raise error


def refuse_missing_catalogs(plan: OlmV0Plan, state: ClusterState) -> None:
    known = [f"{source.namespace}/{source.name}" for source in state.catalog_sources()]
    known += [
        f"{namespace_plan.name}/{source.name}"
        for namespace_plan in plan.namespaces
        for source in namespace_plan.setup.sources
    ]
    for operator in (
        operator for namespace_plan in plan.namespaces for operator in namespace_plan.setup.operators
    ):
        source = f"{operator.source_namespace}/{operator.source}"
        if source not in known and CatalogSource.KIND not in state.unread:
            raise RefusedError(
                "catalog-missing",
                f"the cluster has no CatalogSource {source}",
                *did_you_mean(source, known),
                f"to have it served for you, leave out `{operator.source_namespace}/` or `servedAs`",
            )


def require_approval_rights(planned: Planned[OlmV0Plan], cluster: Cluster) -> None:
    """Or we would find out with the Subscriptions applied and nothing to approve them."""
    for plan in planned.plan.namespaces:
        if plan.allowed and plan.steps:
            cluster.require("patch", "InstallPlan", plan.name)
            if any(operator.config for operator in plan.setup.operators):
                cluster.require("patch", "Subscription", plan.name, "status")
            configured = {operator.locked.package for operator in plan.setup.operators if operator.config}
            if any(change.replaces and change.bundle.package in configured for change in plan.changes):
                cluster.require("patch", "OperatorCondition", plan.name)


def refuse_copied_csvs(planned: Planned[OlmV0Plan], cluster: Cluster) -> None:
    arriving = [(plan.name, change.bundle) for plan in planned.plan.namespaces for change in plan.changes]
    elsewhere = {csv.name for csv in planned.state.csvs()}
    for namespace, bundle in arriving:
        found = bundle.name in elsewhere and cluster.get(Csv.KIND, namespace, bundle.name)
        if found and (error := copy_refusal(Csv(found))):
            raise error


def refuse_overwrites(planned: Planned[OlmV0Plan], runtime: Runtime) -> None:
    """Refuse bundles for which OLM would overwrite somebody's objects.

    Where this run approves, it checks again with what OLM has unpacked. There an image may be out of our
    reach and, for a namespace that is yet to be made, is not worth a pull.
    """
    state = planned.state
    checked_again = {
        plan.name for plan in planned.plan.namespaces if plan.setup.manual and not planned.dry_run
    }
    arriving = [
        (plan.name, change.bundle)
        for plan in planned.plan.namespaces
        for change in plan.changes
        if may_exist(plan.name, state) or not (plan.name in checked_again and change.bundle.image)
    ]
    contents = read_all_contents([bundle for _, bundle in arriving], runtime.inputs.source_options)
    for (namespace, bundle), found in zip(arriving, contents, strict=True):
        if not isinstance(found, OlmError):
            arrival = Arrival(Cargo.of(found), namespace, state)
            if error := overwrite_refusal(arrival, kinds_at_risk(namespace, state), runtime):
                raise error
        elif namespace not in checked_again:
            runtime.warn(unchecked("objects", bundle.name, namespace, found.message))


def refuse_missing_secrets(plan: OlmV0Plan, cluster: Cluster) -> None:
    """Raise RefusedError if something is to be pulled with a secret that its namespace lacks.

    OLM unpacks bundles beside their catalog. We never copy a secret there, since that would show a registry's
    login to the users of another namespace.
    """
    for namespace in (namespace for namespace in plan.namespaces if namespace.steps):
        for source in namespace.setup.sources:
            for secret in source.secrets:
                with suppress(ForbiddenError):
                    if not cluster.get("Secret", namespace.name, secret):
                        is_new = not cluster.get("Namespace", None, namespace.name)
                        raise _missing_secret(secret, source, namespace.name, is_new)


def _missing_secret(secret: str, source: Source, namespace: str, is_new: bool) -> RefusedError:
    login = "--type=kubernetes.io/dockerconfigjson", "--from-file=.dockerconfigjson=FILE"
    commands = [kubectl("create", "namespace", namespace)] * is_new
    commands.append(kubectl("create", "secret", "generic", secret, "-n", namespace, *login))
    hints: list[Hint] = [Hint("create it", *commands)]
    if source.secrets_from:
        hints.append(Hint(f"or have OLM pull in {source.secrets_from}, which has it", flag="--pin plan"))
    return RefusedError(
        "pull-secret-missing",
        f"the catalog {source.name} pulls with the secret {secret}, which namespace {namespace} lacks",
        *hints,
        Hint("or go on, if the nodes can pull without it", flag="--force"),
    )


def refuse_overtaken(edit: Edit, planned: ClusterState, now: ClusterState) -> None:
    """Refuse to write a Subscription that another run has pinned or moved since our plan was made."""
    target = Subscription(edit.manifest)
    found = (state.find(target.kind, target.namespace, target.name) for state in (planned, now))
    before, live = (Subscription(subscription.manifest if subscription else {}) for subscription in found)
    ours, theirs = readable_record(target), readable_record(live)
    if not (ours and theirs):
        return
    repinned = theirs != readable_record(before) and not theirs.hops[-1].is_same(ours.hops[-1])
    plan = installing_plan(now, live.namespace, live.current_csv)
    underway = live.current_csv if plan else progress_of(live, now).name
    if repinned or (
        live.manual and underway not in ("", progress_of(before, planned).name) and not ours.hop(underway)
    ):
        message = (
            f"another run has taken {target.package} towards {theirs.hops[-1].csv} since this plan was made"
        )
        raise RefusedError("record-differs", message, "let that run finish, and then run this again")
