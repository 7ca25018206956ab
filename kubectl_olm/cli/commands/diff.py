from collections.abc import Sequence
from functools import partial
from typing import Annotated, Any, Literal

from typer import Option

from kubectl_olm.cli import terminal
from kubectl_olm.cli.contexts import Contexts, for_contexts
from kubectl_olm.cli.flags import Output, WatchAll
from kubectl_olm.cli.request import RequestFlags, planning
from kubectl_olm.cli.runtime_flags import RuntimeFlags
from kubectl_olm.cli.several import Layout, Result
from kubectl_olm.cli.views.edit import edit_lines
from kubectl_olm.cli.views.plan import plan_document, plan_lines
from kubectl_olm.cli.views.unified import print_diff
from kubectl_olm.model.objects import PACKAGE_LABEL, Subscription
from kubectl_olm.model.plan import Planned
from kubectl_olm.plan.edits import Edit
from kubectl_olm.runtime.runtime import ClusterUse
from kubectl_olm.workflows.diff import strays
from kubectl_olm.workflows.install import edits_for


def run(
    flags: RequestFlags,
    where: RuntimeFlags,
    all_namespaces: WatchAll = False,
    dry_run: Annotated[
        Literal["client", "server"],
        Option(metavar="[=client|server]", help="With client, it only reads: that takes no right to patch."),
    ] = "server",
    contexts: Contexts = None,
    output: Output = "text",
) -> int:
    """Show what `install` would change, by a dry run on the API server.

    It exits 0 if the cluster is as asked for, and 1 if an object or a version
    differs. With --state it compares with a dump instead.

    Examples:
      # Has the cluster drifted from the lock?
      kubectl olm diff -f operators.yaml

      # What would one more variable change?
      kubectl olm diff cert-manager --env LOG_LEVEL=debug
    """
    flags = flags.watching(all_namespaces)

    def compare(where: RuntimeFlags) -> Result:
        with planning(flags, where, "diff", ClusterUse.ALWAYS, installed=True) as (target, planned):
            every = edits_for(planned, target, on_server=dry_run == "server", take_over=True)
            edits = [edit for edit in every if edit.action != "unchanged" and not edit.is_for_people]
            target.runtime.warn(*strays(planned, target, flags.namespace))
        moves = any(namespace.steps for namespace in planned.plan.namespaces)
        objects = [
            {"object": str(e.target), "action": e.action, "diff": "\n".join(edit_lines(e))} for e in edits
        ]
        document = {"differs": bool(edits or moves), "objects": objects}
        document |= plan_document(planned.plan, target.runtime.notices)
        return Result(document, partial(_show, planned, edits, moves), int(bool(edits or moves)))

    empty = {"differs": False, "objects": [], "namespaces": [], "warnings": []}
    return for_contexts(contexts, where, compare, output, Layout(empty, compares=True))


def _show(planned: Planned[Any], edits: Sequence[Edit], moves: bool) -> None:
    for edit in edits:
        print_diff(edit_lines(edit))
    if moves:
        for line, style in plan_lines(planned.plan):
            terminal.out(line, style)
    elif edits and not any(map(_changes_an_operator, edits)):
        terminal.tell("No operator changes its version, channel or config.")


def _changes_an_operator(edit: Edit) -> bool:
    """Whether more differs than the marks that we put on an object, or the catalog that it draws on."""
    if PACKAGE_LABEL in edit.target.labels:
        return True
    if edit.target.kind == Subscription.KIND:
        old, new = Subscription(edit.before or {}), Subscription(edit.after)
        return (old.channel, old.config) != (new.channel, new.config)
    return edit.target.kind == "ClusterExtension" and (edit.before or {}).get("spec") != edit.after["spec"]
