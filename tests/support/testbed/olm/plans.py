"""InstallPlans: made in two writes, run from their status, and collected above five."""

import time

from tests.support.testbed.api import ApiError
from tests.support.testbed.olm.objects import (
    V1ALPHA1,
    annotations_of,
    name_of,
    owner,
    set_condition,
    status_of,
)
from tests.support.testbed.olm.steps import CSV, manifest_of

KEPT = 5
WRITE_GAP = 0.2  # Seconds between OLM's writes, for a client to look in between.
RETRY_SECONDS = 3  # OLM retries a failing step for a minute.


class StepError(Exception):
    pass


def generation_of(plan):
    return plan["spec"].get("generation", 0)


def create(view, generation, subscriptions, steps, lookups):
    manual = any(sub["spec"].get("installPlanApproval") == "Manual" for sub in subscriptions)
    resources = [step["resource"] for step in steps]
    metadata = {
        "generateName": "install-",
        "namespace": view.namespace,
        "ownerReferences": [owner(sub) for sub in subscriptions],
    }
    spec = {
        "approval": "Manual" if manual else "Automatic",
        "approved": not manual,
        "clusterServiceVersionNames": [resource["name"] for resource in resources if resource["kind"] == CSV],
        "generation": generation,
    }
    plan = view.api.create(
        {"apiVersion": V1ALPHA1, "kind": "InstallPlan", "metadata": metadata, "spec": spec}
    )
    time.sleep(WRITE_GAP)
    status = {
        "phase": "RequiresApproval" if manual else "Installing",
        "catalogSources": sorted({resource["sourceName"] for resource in resources}),
        "plan": steps,
        "bundleLookups": lookups or None,
    }
    plan = view.api.patch_status("InstallPlan", name_of(plan), view.namespace, status)
    time.sleep(WRITE_GAP)
    return plan


def collect(view):
    plans = sorted(
        view.list("InstallPlan"),
        key=lambda plan: (generation_of(plan), plan["metadata"]["creationTimestamp"]),
    )
    for plan in plans[:-KEPT]:
        view.api.delete("InstallPlan", name_of(plan), view.namespace)


def sync(view):
    for plan in view.list("InstallPlan"):
        phase = status_of(plan).get("phase")
        if phase == "RequiresApproval" and plan["spec"]["approved"]:
            view.save_status(plan, phase="Installing")
        elif phase == "Installing":
            _run(view, plan)


def _run(view, plan):
    try:
        for step in status_of(plan).get("plan") or []:
            if step["status"] == "Unknown":
                step["status"] = _install(view, plan, step)
    except StepError as error:
        if view.waited(plan["metadata"]["uid"], RETRY_SECONDS):
            set_condition(plan, "Installed", "InstallComponentFailed", str(error), status="False")
            view.save_status(plan, phase="Failed", message=str(error))
        else:
            view.save_status(plan, message=f"retrying execution due to error: {error}")
    else:
        view.save_status(plan, phase="Complete", conditions=[{"type": "Installed", "status": "True"}])


def _install(view, plan, step):
    manifest = manifest_of(view.api, step)
    kind, metadata = manifest["kind"], manifest["metadata"]
    existing = view.api.get(kind, name_of(manifest), view.namespace)
    manifest.pop("status", None)
    _, _, namespaced = view.api.resource(kind)
    if namespaced:
        metadata["namespace"] = view.namespace
    if kind in (CSV, "Subscription") and existing:
        return "Present"
    if kind == "Subscription":
        metadata["annotations"] = annotations_of(manifest) | {"olm.generated-by": name_of(plan)}
    elif kind == "CustomResourceDefinition" and existing:
        _keep_stored_versions(existing, manifest)
    elif kind != CSV and namespaced and (csv := view.api.get(CSV, step["resolving"], view.namespace)):
        metadata["ownerReferences"] = [owner(csv)]
    elif kind in ("ClusterRole", "ClusterRoleBinding"):
        metadata["labels"] = (metadata.get("labels") or {}) | {"olm.managed": "true"}
    try:
        view.api.apply(manifest, manager="catalog")
    except ApiError as error:
        if error.status in (400, 422):
            raise StepError(error) from error
        raise
    return "Present" if existing else "Created"


def _keep_stored_versions(old, new):
    kept = {version["name"] for version in new["spec"]["versions"]}
    if dropped := sorted(set(old["status"]["storedVersions"]) - kept):
        raise StepError(
            f'risk of data loss updating "{name_of(old)}": new CRD removes version {dropped[0]} '
            "that is listed as a stored version on the existing CRD"
        )
