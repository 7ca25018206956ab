"""The commands that get OLM moving again. OLM repeats no step of a plan by itself."""

import json
from collections.abc import Collection

from kubectl_olm.diagnose import commands
from kubectl_olm.hints import Command, Hint
from kubectl_olm.model.objects import Csv, InstallPlan, Object, Subscription, dig
from kubectl_olm.targets.olmv0.diagnose.namespace import (
    GENERATED_BY,
    NamespaceState,
    csv_names,
    unfinished,
    wanted_csv,
)
from kubectl_olm.targets.olmv0.install_plans import bundles_in

_RUNNING = {"phase": "Installing", "startTime": None, "conditions": None, "message": None}


def resume(plan: Object) -> Command:
    """Run the steps that a failed plan has left. It deletes nothing, and changes no version."""
    return commands.patch(plan, status=_RUNNING)


def restore(here: NamespaceState, csv: Csv, kinds: Collection[str], name: str = "") -> Hint:
    """Make the CSV's objects of these kinds again: by its plan or, if that is gone, by a new one."""
    for plan in sorted(here.plans.values(), key=lambda plan: -plan.generation):
        steps = [
            {"op": "replace", "path": f"/status/plan/{position}/status", "value": "Unknown"}
            for position, step in enumerate(plan.steps)
            if step.get("resolving") == csv.name and dig(step, "resource", "kind") in kinds
            if name in ("", dig(step, "resource", "name"))
        ]
        if steps and plan.phase == "Complete":
            steps += [{"op": "replace", "path": "/status/phase", "value": "Installing"}]
            patch = json.dumps(steps, separators=(",", ":"))
            again = commands.on("patch", plan, "--subresource=status", "--type=json", "-p", patch)
            return Hint("have OLM run those steps of its plan again", again)
    if not (sub := here.subscriber(csv.name)):
        return Hint("apply that from its bundle again", commands.on("describe", csv))
    steps_again = [commands.on("delete", csv), *replan(here, sub, gone={csv.name})]
    return Hint("have OLM install it again, which restarts it and keeps its data", *steps_again)


def start_over(here: NamespaceState, plan: InstallPlan) -> list[Command]:
    """Delete the plan and the CSVs that it has half installed, so that OLM makes a new one."""
    made = (csv for name, csv in here.csvs.items() if name in csv_names(plan))
    half_made = {csv.name: csv for csv in made if csv.phase != "Succeeded" or csv.name in unfinished(plan)}
    steps = [commands.on("delete", obj) for obj in (plan, *half_made.values())]
    for sub in here.subscriptions:
        if sub.plan_name == plan.name or wanted_csv(sub) in half_made:
            steps += replan(here, sub, gone=half_made)
    return steps


def replan(here: NamespaceState, sub: Subscription, gone: Collection[str] = ()) -> list[Command]:
    """Make a Subscription forget its plan and the CSVs that are gone. OLM plans nothing that it names."""
    own = (csv.name for csv in here.csvs.values() if here.package_of(csv) == sub.package)
    kept = next((name for name in (sub.installed_csv, *own) if name in here.csvs and name not in gone), None)
    status: dict[str, str | None] = dict.fromkeys(["installPlanRef", "installplan", "state"])
    status |= dict.fromkeys(["currentCSV", "installedCSV"], kept)
    steps = [disown(sub)] if GENERATED_BY in sub.annotations else []
    if not kept and (last := last_installed(here, sub)) and sub.starting_csv not in ("", last):
        # Or OLM would go back to the version of the first install.
        steps.append(commands.patch(sub, spec={"startingCSV": last}))
    return [*steps, commands.patch(sub, status=status)]


def last_installed(here: NamespaceState, sub: Subscription) -> str:
    """The CSV that the Subscription had last. One that went before OLM recorded it shows only in its plan."""
    run = (bundles_in(plan).values() for plan in here.plans.values() if plan.phase == "Complete")
    successors = {planned.replaces: planned.name for bundles in run for planned in bundles}
    return sub.installed_csv and successors.get(sub.installed_csv, sub.installed_csv)


def disown(sub: Subscription) -> Command:
    return commands.on("annotate", sub, f"{GENERATED_BY}-")
