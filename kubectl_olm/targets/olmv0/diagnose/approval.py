"""Plans that wait for approval, and upgrades that the records hold back."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from kubectl_olm.diagnose import commands
from kubectl_olm.diagnose.clock import STARTING
from kubectl_olm.errors import RefusedError
from kubectl_olm.hints import Hint, olm
from kubectl_olm.model.names import package_stem
from kubectl_olm.model.objects import InstallPlan, Subscription, dig
from kubectl_olm.model.report import Finding
from kubectl_olm.targets.olmv0.diagnose.namespace import (
    GENERATED_BY,
    NamespaceState,
    awaited_plan,
    csv_names,
    listing,
    wanted_csv,
)
from kubectl_olm.targets.olmv0.diagnose.repairs import disown, last_installed
from kubectl_olm.targets.olmv0.progress import progress_of
from kubectl_olm.targets.olmv0.record import RECORD_ANNOTATION, record_in_cluster


def pending_approval(here: NamespaceState) -> Iterator[Finding]:
    plan = _pending_plan(here)
    if not plan:
        return
    allowed = _allowed(here)
    names = listing(csv_names(plan))
    owners = [here.subscriber(name) for name in csv_names(plan)]
    package = owners[0].package if len(owners) == 1 and owners[0] else ""
    if reason := _outdated(here, plan):
        message = (
            f"InstallPlan {plan.name} ({names}) waits for approval and blocks newer plans, though {reason}"
        )
        yield here.error("plan-stuck", plan, message, Hint("let OLM plan again", commands.on("delete", plan)))
    elif allowed is None and (sub := next(filter(partial(_goes_back, here), filter(None, owners)), None)):
        lost = last_installed(here, sub)
        message = (
            f"InstallPlan {plan.name} must not be approved: {lost} is gone,"
            f" and OLM has gone back to the startingCSV {sub.starting_csv}"
        )
        onward = commands.patch(sub, spec={"startingCSV": lost})
        again = Hint("let OLM plan again", onward, commands.on("delete", plan))
        yield here.error("plan-stuck", plan, message, again, package=sub.package)
    elif allowed is None and (given_up := _overtaken(here, plan)):
        message = f"InstallPlan {plan.name} must not be approved: a later one took the place of {given_up}"
        # OLM replaces a pending plan by itself. To reset the Subscriptions as well can bring a second one.
        generated = (sub for sub in here.subscriptions if sub.annotations.get(GENERATED_BY) == plan.name)
        again = Hint("let OLM plan again", *map(disown, generated), commands.on("delete", plan))
        yield here.error("plan-stuck", plan, message, again, grace=STARTING)
    elif allowed is not None and csv_names(plan).isdisjoint(allowed):
        message = f"InstallPlan {plan.name} offers {names}, which no record allows"
        yield here.note("info", "held-by-lock", plan, message, _upgrade(here, package), package=package)
    else:
        fix = [
            Hint("approve it", commands.patch(plan, spec={"approved": True}))
            if allowed is None
            else _approve(here)
        ]
        message = f"InstallPlan {plan.name} waits for approval to install {names}"
        if not any(owner and owner.manual for owner in owners):
            manual = listing(sub.name for sub in here.subscriptions if sub.manual)
            message += f", since one Manual Subscription ({manual}) makes every plan in its namespace Manual"
        if allowed is None and any(sub.ours and sub.manual for sub in here.subscriptions):
            message += "; no Subscription here has a record, so that may pass a pin"
            upgrade = olm("upgrade", "PKG@VERSION", "-n", here.namespace)
            fix = [
                Hint("go by the lock", olm("approve", "-f", "operators.yaml")),
                Hint("or name a version", upgrade),
            ]
        yield here.note("warning", "awaiting-approval", plan, message, *fix, package=package)


def held_back(here: NamespaceState) -> Iterator[Finding]:
    """A Subscription whose upgrade was trimmed from a plan stays UpgradePending on that plan."""
    pending = _pending_plan(here)
    allowed = _allowed(here) or set()
    for sub in here.waiting:
        plan, wanted = here.plans.get(sub.plan_name), wanted_csv(sub)
        if not plan or plan.phase != "Complete" or wanted in csv_names(plan):
            continue
        if pending and wanted in csv_names(pending):
            continue
        message = f"{wanted} was left out of InstallPlan {plan.name}"
        if wanted in allowed:
            message += ", and its record now allows it"
            yield here.note("warning", "awaiting-approval", sub, message, _approve(here), package=sub.package)
        else:
            message += f", so {sub.package} stays where it is"
            yield here.note(
                "info", "held-by-lock", sub, message, _upgrade(here, sub.package), package=sub.package
            )


def _goes_back(here: NamespaceState, sub: Subscription) -> bool:
    """Whether OLM wants the version of the first install, over the data of a later one."""
    starts_over = wanted_csv(sub) == sub.starting_csv and sub.starting_csv not in here.csvs
    return starts_over and last_installed(here, sub) not in ("", sub.starting_csv, *here.csvs)


def _allowed(here: NamespaceState) -> set[str] | None:
    """The CSVs that the records allow next, or None if nothing in the namespace has one."""
    allowed: set[str] | None = None
    for subscription in here.subscriptions:
        if RECORD_ANNOTATION in subscription.annotations:
            allowed = allowed or set()
        with suppress(RefusedError):
            if record := record_in_cluster(subscription, here.state):
                running = progress_of(subscription, here.state).name
                allowed = {*(allowed or ()), *(hop.csv for hop in record.ahead_of(running))}
    return allowed


def _pending_plan(here: NamespaceState) -> InstallPlan | None:
    awaited = set(map(awaited_plan, here.waiting))
    pending = [
        plan
        for plan in here.plans.values()
        if plan.phase == "RequiresApproval" and not plan.approved
        if plan is here.newest_plan or plan.name in awaited
    ]
    return max(pending, key=lambda plan: plan.generation, default=None) if here.subscriptions else None


def _outdated(here: NamespaceState, plan: InstallPlan) -> str:
    """Why nobody is going to approve it, or nothing."""
    if not any(sub.manual for sub in here.subscriptions):
        return "every Subscription here is Automatic now"
    catalogs = {
        *plan.items("status", "catalogSources"),
        *(dig(step, "resource", "sourceName") for step in plan.steps),
        *(dig(lookup, "catalogSourceRef", "name") for lookup in plan.lookups),
    } - {None, ""}
    served = [sub for sub in here.subscriptions if wanted_csv(sub) in csv_names(plan)]
    moved = [sub.name for sub in served if sub.catalog not in catalogs]
    if catalogs and (moved or catalogs.isdisjoint(sub.catalog for sub in here.subscriptions)):
        return f"it comes from catalog {listing(catalogs)}, which is no longer the one subscribed to"
    return ""


def _overtaken(here: NamespaceState, plan: InstallPlan) -> str:
    """What it would install beside another version of the same operator."""
    wanted = {package_stem(wanted_csv(sub)): wanted_csv(sub) for sub in here.subscriptions}
    given_up = (name for name in csv_names(plan) if wanted.get(package_stem(name), name) != name)
    return "" if plan is here.newest_plan else listing(given_up)


def _approve(here: NamespaceState) -> Hint:
    return Hint("approve what is allowed", olm("approve", "-n", here.namespace))


def _upgrade(here: NamespaceState, package: str) -> Hint:
    upgrade = olm("upgrade", *filter(None, [package]), "-n", here.namespace)
    return Hint("nothing is wrong; to move on, raise the lock or run", upgrade)
