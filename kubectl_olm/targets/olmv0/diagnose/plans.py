"""InstallPlans that have failed, or that a Subscription waits for in vain."""

import re
from collections.abc import Iterator
from dataclasses import replace

from kubectl_olm.diagnose import commands, refusals
from kubectl_olm.diagnose.clock import PASSING, RETRYING, last_change
from kubectl_olm.hints import Command, Hint, kubectl, olm
from kubectl_olm.model.objects import Csv, InstallPlan, Object, Subscription, dig
from kubectl_olm.model.report import Finding
from kubectl_olm.targets.olmv0.diagnose import groups
from kubectl_olm.targets.olmv0.diagnose.namespace import (
    GENERATED_BY,
    NamespaceState,
    awaited_plan,
    csv_names,
    listing,
    named,
    wanted_csv,
)
from kubectl_olm.targets.olmv0.diagnose.repairs import disown, replan, resume, start_over
from kubectl_olm.targets.olmv0.diagnose.unpacking import delete_failed_jobs

CRD = "CustomResourceDefinition"
_DROPPED_VERSION = re.compile(r'risk of data loss updating "?([^\s":]+)"?: new CRD removes version (\S+)')
_EXISTING_OBJECTS = re.compile(r"existing CRs against new CRD's schema for \"?([^\s\":]+)")
_INVALID_OBJECT = re.compile(r'Kind=(\w+) "?(?:([^\s"/]+)/)?([^\s"/:]+)')
# Those of Kubernetes' own groups with a dot in which OLM installs a kind.
_BUILT_IN_GROUPS = tuple(
    f"{name}.k8s.io" for name in ("apiextensions", "networking", "rbac.authorization", "scheduling")
)
_MISSING_API = re.compile(
    r"GroupVersionKind (\S+), Kind=(\w+) not found|GVK in discovery|no matches for kind|the requested res"
)
_BAD_MANIFEST = re.compile(
    "is invalid|invalid data|error (parsing|decoding)|[Tt]oo (large|long)|cannot be handled"
)
_RETRYING = "retrying execution due to error: "


def failed_plans(here: NamespaceState) -> Iterator[Finding]:
    for plan in filter(here.matters, here.plans.values()):
        if finding := _examine(here, plan):
            yield replace(finding, failed=plan.name)
    # Where the plan was not read, its Subscriptions repeat what it says.
    unread = {sub.plan_name: sub for sub in here.subscriptions if sub.plan_name not in here.plans}
    for name, sub in unread.items() if not here.state.live else ():
        plan = InstallPlan(named(InstallPlan.KIND, here.namespace, name).manifest)
        pending = sub.condition("InstallPlanPending") or {}
        if failure := sub.condition("InstallPlanFailed"):
            yield _failure(here, plan, failure.get("message") or failure.get("reason") or "", gave_up=True)
        elif pending.get("reason") == "RequiresApproval":
            message = f"InstallPlan {name} waits for approval to install {sub.current_csv}"
            fix = Hint("see what it holds", olm("review", "--pending", "-n", here.namespace))
            yield here.note("warning", "awaiting-approval", plan, message, fix, package=sub.package)
        elif pending.get("message"):
            yield _failure(here, plan, pending["message"], gave_up=False)


def _examine(here: NamespaceState, plan: InstallPlan) -> Finding | None:
    conditions = [c for c in plan.items("status", "conditions") if c.get("status") == "False"]
    lookups = [
        c
        for lookup in plan.lookups
        for c in lookup.get("conditions") or ()
        if c.get("type") == "BundleLookupFailed"
    ]
    reports = [*conditions, *lookups]
    if plan.phase != "Failed" and any(c.get("reason") == "InstallCheckFailed" for c in conditions):
        return None  # The OperatorGroup is at fault.
    said = plan.text("status", "message") or next((c.get("message") or c.get("reason") for c in reports), "")
    if plan.phase == "Failed":
        return _failure(here, plan, said or "", gave_up=True)
    if plan.phase == "Installing" and said and "the object has been modified" not in said:
        return _failure(here, plan, said.removeprefix(_RETRYING), gave_up=False)
    if plan.phase in ("", "Complete"):
        return None
    step = next((step for step in plan.steps if step.get("status") == "WaitingForApi"), None)
    if step and here.overdue(last_change(plan), PASSING * 3):
        crd = named(CRD, "", dig(step, "resource", "name") or "")
        message = f"InstallPlan {plan.name} waits for the CRD {crd.name}, which is not established"
        fix = Hint(
            "see its conditions: another CRD may have taken one of its names", commands.on("describe", crd)
        )
        return here.error("api-missing", crd, message, fix, grace=RETRYING)
    if not here.overdue(last_change(plan), RETRYING * 2):
        return None
    if plan.phase not in ("Installing", "RequiresApproval"):
        return here.unrecognised(plan, plan.phase, said or "")
    if plan.approved and plan.phase == "Installing":
        return here.silent(
            "catalog-operator", plan, f"InstallPlan {plan.name} makes no progress, and OLM gives no reason"
        )
    return None


def _awaits_crd(plan: InstallPlan, group: str) -> bool:
    """Whether the plan has yet to establish a CRD in this API group or, if that is not known, in any."""
    pending = (step for step in plan.steps if step.get("status") not in ("Present", "Created"))
    crds = (str(dig(step, "resource", "name")) for step in pending if dig(step, "resource", "kind") == CRD)
    return any(group in ("", name.partition(".")[2]) for name in crds)


def _failure(here: NamespaceState, plan: InstallPlan, said: str, gave_up: bool) -> Finding:
    """The cause of a step's failure, then the way to go on once that is gone."""
    subject = f"InstallPlan {plan.name}" + (f" ({listing(csv_names(plan))})" if csv_names(plan) else "")
    verdict = "failed, and OLM does not retry it" if gave_up else "keeps failing"
    message = f"{subject} {verdict}: {said or 'it gives no reason'}"
    go_on = [Hint("then run the plan's remaining steps", resume(plan))] if gave_up else []
    anew = [Hint("or let OLM plan again", *start_over(here, plan))] if gave_up and plan.phase else []
    if found := _DROPPED_VERSION.search(said):
        crd, version = found.groups()
        message = f"{subject} drops version {version} of CRD {crd}, in which objects may still be stored"
        text = f"migrate the stored objects to a version that stays, and take {version} out of storedVersions"
        fix = Hint(text, kubectl("edit", "crd", crd, "--subresource=status"))
        return here.error("crd-stored-version", f"{CRD}//{crd}", message, fix, *go_on, *anew)
    if (found := _EXISTING_OBJECTS.search(said)) and "conversion webhook" not in said:
        culprit, fix = _invalid_object(found[1], said)
        return here.error("crd-validation", culprit, message, fix, *go_on, *anew)
    if "conversion webhook" in said:
        fix = Hint("bring back the operator that serves the CRD's spec.conversion webhook")
        return here.error(
            "plan-stuck", plan, message, fix, *go_on, *anew, grace=PASSING if gave_up else RETRYING
        )
    if found := _MISSING_API.search(said):
        group = (found[1] or "").partition("/")[0]
        api = f"{found[2]} {found[1]}" if group else "that API"
        newer = "take a newer version of the operator"
        if group and ("." not in group or group in _BUILT_IN_GROUPS):  # A CRD's group is a domain.
            fix = Hint(f"{newer}, since this Kubernetes does not serve {api}")
        else:
            fix = Hint(f"install the CRD of {api}; if Kubernetes has removed it, {newer}")
        arriving = not gave_up and _awaits_crd(plan, group)
        return here.error(
            "api-missing", plan, message, fix, *go_on, *anew, grace=RETRYING if arriving else PASSING
        )
    if found := refusals.IMMUTABLE.search(said):
        in_the_way = named(
            found[1], "" if found[1] in ("ClusterRoleBinding", "PriorityClass") else here.namespace, found[2]
        )
        fix = Hint(
            f"delete the {found[1]}, so that the plan makes it anew", commands.on("delete", in_the_way)
        )
        return here.error("immutable-field", in_the_way, message, fix, *go_on)
    if refusals.is_refusal(said):
        code, refused, fix = groups.refusal(here, plan, said)
        return here.error(
            code, refused, message, fix, *go_on, grace=PASSING if gave_up else refusals.grace_for(said)
        )
    mended = Hint(
        "then let OLM plan again", *start_over(here, plan) if plan.phase else [commands.on("delete", plan)]
    )
    if _BAD_MANIFEST.search(said):
        kinds = [
            dig(step, "resource", "kind")
            for step in plan.steps
            if step.get("status") == "UnsupportedResource"
        ]
        message += f"; OLM does not install a {kinds[0]}" if kinds else ""
        return here.error(
            "invalid-bundle",
            plan,
            message,
            "take another version, or have its author mend the bundle",
            mended,
        )
    if re.search("CRD owners|claim to own CRD", said):
        fix = Hint("keep one of the CSVs that own the CRD", kubectl("get", "csv", "-n", here.namespace))
        return here.error("api-conflict", plan, message, fix, mended)
    if re.search("unpack|[Bb]undle.*(extract|not yet persisted)|DeadlineExceeded|BackoffLimitExceeded", said):
        jobs = delete_failed_jobs(here, plan)
        fix = Hint("have OLM unpack the bundle and plan again", *jobs, *mended.commands)
        return here.error("unpack-failed", plan, message, fix)
    fix = Hint("this is not a cause that we know, so remove what it names", commands.on("describe", plan))
    return here.error("plan-stuck", plan, message, fix, *go_on, *anew, grace=PASSING if gave_up else RETRYING)


def _invalid_object(crd: str, said: str) -> tuple[str, Hint]:
    text = "correct the object so that the new schema accepts it"
    if not (found := _INVALID_OBJECT.search(said)):
        return f"{CRD}//{crd}", Hint(f"{text}; it is one of", kubectl("get", crd, "-A"))
    kind, namespace, name = found.groups("")
    scope = ["-n", namespace] if namespace else []
    return str(named(kind, namespace, name)), Hint(text, kubectl("edit", crd, name, *scope))


def dead_ends(here: NamespaceState) -> Iterator[Finding]:
    for sub in here.subscriptions:
        plan = here.plans.get(awaited_plan(sub))
        if not plan and not sub.plan_name and awaited_plan(sub):
            yield from here.absence(InstallPlan.KIND, _dangling(here, sub))
        elif not awaited_plan(sub) and sub.current_csv and here.holds_all(Csv.KIND):
            yield from _planless(here, sub)
        elif sub not in here.waiting:
            continue
        elif not plan:
            yield from _lost_plan(here, sub)
        elif not plan.phase:
            yield _captured(here, sub, plan)
        elif plan.phase == "Complete" and wanted_csv(sub) in csv_names(plan):
            yield from here.absence(Csv.KIND, _lost_csv(here, sub, plan))


def refused_plan(here: NamespaceState) -> Iterator[Finding]:
    """OLM reports a plan that it may not create as a failure to unpack."""
    for sub in here.subscriptions:
        failure = sub.condition("BundleUnpackFailed") or {}
        if failure.get("reason") == "EnsureInstallPlanFailed":
            said = failure.get("message") or ""
            fix = (
                "have its author ship it as a bundle image" if "too large" in said else refusals.remedy(said)
            )
            # OLM also says so when it loses a race for the plan, until it has next resolved the namespace.
            grace = RETRYING if "the object has been modified" in said else PASSING
            yield here.error(
                "plan-stuck", sub, f"OLM cannot create its InstallPlan: {said}", fix, grace=grace
            )
            return


def _plan_again(here: NamespaceState, sub: Subscription, *first: Command) -> Hint:
    return Hint("let OLM plan again", *first, *replan(here, sub))


def _dangling(here: NamespaceState, sub: Subscription) -> Finding:
    return here.error(
        "plan-stuck",
        sub,
        f"the annotation {GENERATED_BY} of Subscription {sub.name} names InstallPlan {awaited_plan(sub)}, "
        "which does not exist, so OLM resolves nothing in this namespace",
        Hint("remove the annotation", disown(sub)),
    )


def _lost_plan(here: NamespaceState, sub: Subscription) -> Iterator[Finding]:
    if here.newest_plan and wanted_csv(sub) in csv_names(here.newest_plan):
        return
    message = f"Subscription {sub.name} waits for InstallPlan {sub.plan_name}, which does not exist"
    finding = here.error("plan-stuck", sub, message, _plan_again(here, sub), package=sub.package)
    if sub.condition("InstallPlanMissing"):
        yield finding
    else:
        exists = sub.condition("InstallPlanPending") or sub.condition("InstallPlanFailed")
        yield from here.absence(InstallPlan.KIND, finding, disproved=bool(exists))


def _planless(here: NamespaceState, sub: Subscription) -> Iterator[Finding]:
    if sub.current_csv not in here.csvs:
        message = f"Subscription {sub.name} has no plan, and its CSV {sub.current_csv} does not exist"
        yield here.error("plan-stuck", sub, message, _plan_again(here, sub), package=sub.package)


def _captured(here: NamespaceState, sub: Subscription, plan: Object) -> Finding:
    return here.error(
        "plan-stuck",
        plan,
        f"Subscription {sub.name} waits for InstallPlan {plan.name}, which has no status: "
        "OLM never runs a plan that was applied from a manifest or restored from a backup",
        _plan_again(here, sub, commands.on("delete", plan)),
    )


def _lost_csv(here: NamespaceState, sub: Subscription, plan: Object) -> Finding:
    if original := groups.copied_into(here, wanted_csv(sub)):
        message = f"{original.name} in {original.namespace} watches this namespace, and its copy has the name"
        keep = Hint("keep that one", commands.on("delete", sub))
        apart = "or let the two watch separate namespaces"
        return here.error("api-conflict", sub, message, keep, apart, package=sub.package)
    message = f"InstallPlan {plan.name} is Complete, but its CSV {wanted_csv(sub)} does not exist"
    fix = _plan_again(here, sub, commands.on("delete", plan))
    return here.error("plan-stuck", sub, message, fix, package=sub.package)
