"""Subscriptions: their status, and the resolution of their namespace into one plan."""

import copy

from tests.support.testbed.olm import csvs, plans, steps
from tests.support.testbed.olm.objects import (
    annotations_of,
    drop_conditions,
    name_of,
    now,
    reference,
    set_condition,
    status_of,
)
from tests.support.testbed.olm.resolver import ResolutionError, resolve

PROGRESS = ("state", "currentCSV", "installedCSV")
UNPACK_SECONDS = 0.5
PULL_FAILED = (
    "Bundle image pull failed. "
    "Common causes: Missing ICSP (ppc64le/s390x/arm64), auth failure, invalid image."
)


class Subscriptions:
    def __init__(self, catalogs):
        self.catalogs = catalogs
        self.overwrites = 1  # How many of a client's status patches each Subscription loses.
        self.erasures = 0  # How many hops are lost to the late write of a resolution, as under load.
        self._written = {}
        self._lost = []

    def overwrite_patches(self, view):
        """OLM writes a whole status from an earlier read, whatever a client has put there since."""
        for sub in view.list("Subscription"):
            uid = sub["metadata"]["uid"]
            earlier = self._written.get(uid)
            patched = earlier and any(earlier.get(key) != status_of(sub).get(key) for key in PROGRESS)
            if patched and self._lost.count(uid) < self.overwrites:
                sub["status"] = copy.deepcopy(earlier)
                self._save(view, sub)
                self._lost.append(uid)

    def sync(self, view):
        subscriptions, groups = view.list("Subscription"), view.list("OperatorGroup")
        for sub in subscriptions:
            self._report_catalogs(view, sub)
            _follow_plan(view, sub)
            self._save(view, sub)
        if not subscriptions or len(groups) != 1:
            return
        if not all(_adopt(view, sub) for sub in subscriptions):
            return
        for sub in subscriptions:
            self._erase_hop(view, sub)
            _follow_csv(view, sub)
        changed = [self._save(view, sub) for sub in subscriptions]
        if not any(changed) and not all(map(_pending, subscriptions)):
            self._resolve(view, subscriptions, groups[0])

    def _erase_hop(self, view, sub):
        """Write back the status from before the offer, once the offered CSV has been made."""
        status = status_of(sub)
        is_hop = status.get("installedCSV") not in (None, status.get("currentCSV"))
        if self.erasures and is_hop and view.get(steps.CSV, status.get("currentCSV")):
            self.erasures -= 1
            for key in ("installPlanRef", "currentCSV", "state"):
                status.pop(key, None)

    def _resolve(self, view, subscriptions, group):
        try:
            chosen = resolve(subscriptions, view.list(steps.CSV), self.catalogs.offered(view, group))
        except ResolutionError as error:
            self._report(view, subscriptions, "ResolutionFailed", error.reason, str(error))
            return
        packed = [entry.image for entry in chosen if entry.image]
        if any(image not in self.catalogs.images for image in packed):
            self._report(view, subscriptions, "BundleUnpacking", "UnpackingInProgress", PULL_FAILED)
            return
        if packed and not view.waited((view.namespace, *sorted(packed)), UNPACK_SECONDS):
            self._report(view, subscriptions, "BundleUnpacking", "UnpackingInProgress")
            return
        moving = {
            name_of(sub): entry.name
            for entry in chosen
            for sub in subscriptions
            if _follows(sub, entry) and status_of(sub).get("currentCSV") != entry.name
        }
        plan = moving and self._plan(view, subscriptions, chosen)
        for sub in subscriptions:
            drop_conditions(sub, "ResolutionFailed", "BundleUnpacking")
            if name_of(sub) in moving:
                _point_at(sub, plan, moving[name_of(sub)])
                status_of(sub)["installPlanGeneration"] = plans.generation_of(plan)
            self._save(view, sub, force=bool(plan))

    def _plan(self, view, subscriptions, chosen):
        planned, lookups = [], []
        for entry, replaces in chosen.items():
            if entry.image:
                lookup, unpacked = steps.unpack(view.api, entry, replaces, self.catalogs.images[entry.image])
                lookups.append(lookup)
                planned += unpacked
            else:
                planned += steps.inline_steps(entry, replaces)
            if not any(_follows(sub, entry) for sub in subscriptions):
                planned.append(steps.subscription_step(entry))
        generations = [status_of(sub).get("installPlanGeneration", 0) for sub in subscriptions]
        generations += map(plans.generation_of, view.list("InstallPlan"))
        return plans.create(view, max(generations) + 1, subscriptions, steps.in_order(planned), lookups)

    def _report_catalogs(self, view, sub):
        visible = [
            (source["metadata"]["namespace"], name_of(source)) for source in self.catalogs.visible(view)
        ]
        wanted = sub["spec"]["sourceNamespace"], sub["spec"]["source"]
        if not visible:
            verdict = "NoCatalogSourcesFound", "dependency resolution requires at least one catalogsource"
        elif wanted not in visible:
            verdict = "UnhealthyCatalogSourceFound", f"targeted catalogsource {'/'.join(wanted)} missing"
        else:
            verdict = "AllCatalogSourcesHealthy", "all available catalogsources are healthy", "False"
        set_condition(sub, "CatalogSourcesUnhealthy", *verdict)

    def _report(self, view, subscriptions, *condition):
        for sub in subscriptions:
            set_condition(sub, *condition)
            self._save(view, sub)

    def _save(self, view, sub, force=False):
        """With `force`, a write that a client has made since our read is lost, as it is with OLM."""
        if changed := view.changed(sub):
            if force:
                latest = view.api.get("Subscription", name_of(sub), view.namespace) or sub
                sub["metadata"] = latest["metadata"]
            view.save_status(sub, lastUpdated=now())
        self._written[sub["metadata"]["uid"]] = copy.deepcopy(status_of(sub))
        return changed


def _follows(sub, entry):
    spec = sub["spec"]
    same_channel = spec.get("channel", "") in ("", entry.channel)
    return same_channel and (spec["name"], spec["source"], spec["sourceNamespace"]) == (
        entry.package,
        *entry.source,
    )


def _pending(sub):
    return "installPlanRef" in status_of(sub) and status_of(sub).get("state") == "UpgradePending"


def _point_at(sub, plan, csv):
    status_of(sub).update(state="UpgradePending", currentCSV=csv, installPlanRef=reference(plan))


def _adopt(view, sub):
    """A generated Subscription waits for the plan that made it. Without that plan the namespace stalls."""
    maker = annotations_of(sub).get("olm.generated-by")
    if not maker or "installPlanRef" in status_of(sub):
        return True
    if plan := view.get("InstallPlan", maker):
        _point_at(sub, plan, sub["spec"].get("startingCSV", ""))
    return bool(plan)


def _follow_plan(view, sub):
    status = status_of(sub)
    if "installPlanRef" not in status:
        return
    plan = view.get("InstallPlan", status["installPlanRef"]["name"])
    phase, condition = plan and status_of(plan).get("phase"), None
    if not plan and not _pending(sub):
        condition = "InstallPlanMissing", "ReferencedInstallPlanNotFound"
    elif phase == "Failed":
        condition = "InstallPlanFailed", "InstallComponentFailed", plan["status"].get("message", "")
    elif plan and phase != "Complete":
        condition = "InstallPlanPending", phase or "InstallPlanNotYetReconciled"
    before = list(status.get("conditions", []))
    drop_conditions(
        sub, *{"InstallPlanMissing", "InstallPlanFailed", "InstallPlanPending"} - set(condition or ())
    )
    if condition:
        set_condition(sub, *condition)
    # OLM forgets a deleted plan only in a write that also changes a condition, so not one that was Complete.
    elif not plan and before != status.get("conditions", []):
        for key in ("installPlanRef", "currentCSV", "state"):
            status.pop(key, None)


def _follow_csv(view, sub):
    status = status_of(sub)
    if not status.get("currentCSV"):
        return
    csv = view.get(steps.CSV, status["currentCSV"])
    if not csv:
        status["state"] = "UpgradePending"
    # OLM races the Deployment here and mostly loses. The stand-in always does.
    elif status.get("state") != "AtLatestKnown" and not csvs.about_to_deploy(view, csv):
        status.update(state="AtLatestKnown", installedCSV=status["currentCSV"])
