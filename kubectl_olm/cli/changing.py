"""What `install` and `upgrade` do with their plan: show it, ask, carry it out, and report."""

import sys
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from kubectl_olm.cli import terminal
from kubectl_olm.cli.flags import ChangeFlags, seconds
from kubectl_olm.cli.views.plan import plan_document, plan_lines
from kubectl_olm.cli.views.review import print_reviews, review_document
from kubectl_olm.model.plan import Planned
from kubectl_olm.plan.edits import Edit
from kubectl_olm.review.compare import Review
from kubectl_olm.runtime.reviews import refuse_obstacles
from kubectl_olm.runtime.runtime import Runtime
from kubectl_olm.runtime.waiting import Waiter
from kubectl_olm.targets import AnyTarget
from kubectl_olm.workflows.install import check_needs_force, edits_for, now_running


def change_cluster(
    planned: Planned[Any],
    target: AnyTarget,
    change: ChangeFlags,
    output: str,
    *,
    force: bool,
    take_over: bool,
) -> None:
    planned = replace(planned, forced=force, dry_run=change.dry_run != "none")
    edits = edits_for(planned, target, on_server=change.dry_run != "client", take_over=take_over)
    _show(planned, edits, output)
    upgrades = any(step.replaces for step in planned.plan.changes)
    reviews = target.reviews(planned, "") if upgrades else []
    print_reviews(reviews, to_stdout=output == "text", then_gap=True)
    if not force:
        check_needs_force(planned, edits, target)
        refuse_obstacles(reviews)
    if change.dry_run != "client":
        target.check_cluster(planned)
    if change.dry_run == "none":
        if planned.plan.has_work or any(edit.action != "unchanged" for edit in edits):
            ask(target.runtime, change)
        target.apply(planned, edits, waiter_for(target, change))
    _report(planned, edits, reviews, target, change, output)


def ask(runtime: Runtime, change: ChangeFlags) -> None:
    terminal.confirm(f"Do this in context {runtime.cluster.context}?", change.yes)
    if change.yes:
        terminal.tell(f"In context {runtime.cluster.context}:")


def waiter_for(target: AnyTarget, change: ChangeFlags) -> Waiter:
    start = time.monotonic()

    def tell(news: str) -> None:
        line = f"{time.monotonic() - start:5.0f}s  {news}"
        terminal.tell(terminal.wrapped(line, sys.stderr, " " * 10), "dim")

    return Waiter(target.runtime, target.read, seconds(change.timeout), tell)


def _show(planned: Planned[Any], edits: Sequence[Edit], output: str) -> None:
    say, stream = (terminal.out, sys.stdout) if output == "text" else (terminal.tell, sys.stderr)
    for line, style in plan_lines(planned.plan):
        say(terminal.wrapped(line, stream), style)
    verbs = {"created": "create", "configured": "update"}
    lines = [f"  {verbs[edit.action]} {edit.target}" for edit in edits if edit.action in verbs]
    if lines := lines + [f"  delete {name}" for name in planned.plan.deletes]:
        say("objects", "bold")
        say("\n".join(lines))
    say()


def _report(
    planned: Planned[Any],
    edits: Sequence[Edit],
    reviews: Sequence[Review],
    target: AnyTarget,
    change: ChangeFlags,
    output: str,
) -> None:
    if output != "text":
        objects = [{"object": str(edit.target), "action": edit.action} for edit in edits]
        objects += [{"object": name, "action": "deleted"} for name in planned.plan.deletes]
        result = {
            "objects": objects,
            "review": list(map(review_document, reviews)),
            "dryRun": change.dry_run != "none",
        }
        terminal.emit(plan_document(planned.plan, target.runtime.notices) | result, output)
    elif change.dry_run != "none":
        terminal.out(f"Nothing was changed ({change.dry_run} dry run).")
    else:
        for namespace, bundle in now_running(planned, target):
            terminal.out(f"{bundle} is running in namespace {namespace}", "green")
