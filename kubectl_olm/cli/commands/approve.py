import signal
import sys
from collections.abc import Sequence
from typing import Annotated

from typer import Option

from kubectl_olm.cli import terminal
from kubectl_olm.cli.changing import ask, waiter_for
from kubectl_olm.cli.flags import (
    AllNamespaces,
    ChangeFlags,
    File,
    Namespace,
    Output,
    names_in,
    namespace_name,
)
from kubectl_olm.cli.request import RequestFlags
from kubectl_olm.cli.runtime_flags import RuntimeFlags
from kubectl_olm.cli.views.review import print_reviews, review_document
from kubectl_olm.diagnose.clock import timestamp_now
from kubectl_olm.errors import UsageError
from kubectl_olm.model.objects import Manifest
from kubectl_olm.runtime.runtime import ClusterUse
from kubectl_olm.targets import target_of
from kubectl_olm.workflows.approve import approval_for, approve_forever


def run(
    change: ChangeFlags,
    where: RuntimeFlags,
    file: File = "",
    namespace: Namespace = "",
    all_namespaces: AllNamespaces = False,
    watch: Annotated[
        bool, Option("--watch", help="Go on approving by the records until stopped, and never ask.")
    ] = False,
    namespaces: Annotated[
        str, Option(metavar="A,B", help="With --watch: just these, so that a Role in each will do.")
    ] = "",
    health_port: Annotated[
        int, Option(metavar="PORT", min=0, max=65535, help="With --watch: answer health checks there.")
    ] = 0,
    force: Annotated[
        bool,
        Option("--force", help="Go on even if existing objects would be overwritten, or fail a later hop."),
    ] = False,
    output: Output = "text",
) -> None:
    """Approve OLM's plans as far as the records allow, through every hop.

    It shows all that a pending plan holds, trims what is not allowed from it,
    approves the rest, and waits until the operators run. Each Subscription's own
    record says what is allowed; with -f, the lock has to agree. With no -n it
    covers every namespace. An operator that is stuck stops no other.

    Examples:
      # After each sync of a repository
      kubectl olm approve -f operators.yaml --yes

      # What is pending, and what would be approved?
      kubectl olm approve -n shop --dry-run

      # As the approver that `approver:` renders does it
      kubectl olm approve --watch --namespaces shop,depot
    """
    if watch and (file or force or change.dry_run != "none" or output != "text"):
        raise UsageError(
            "usage", "--watch does not go with -f, --force, --dry-run or -o", "it goes by the records alone"
        )
    if not watch and (namespaces or health_port):
        raise UsageError("usage", "--namespaces and --health-port need --watch", "add it, or use -n")
    if watch:
        named = names_in(list(filter(None, [namespace, namespaces])))
        _watch(where, list(map(namespace_name, named)), health_port)
        return
    request = RequestFlags(file=file).request(where, "approve") if file else None
    with where.open(ClusterUse.ALWAYS, request) as runtime:
        target = target_of(runtime)
        approval = approval_for(request, target, namespace)
        if not approval:
            terminal.tell(
                f"There is nothing to approve: --target {target.name} holds its versions without approvals."
            )
        pending = approval.pending if approval else []
        _show(pending, output)
        reviews = approval.reviews(runtime) if approval else []
        print_reviews(reviews, to_stdout=output == "text", then_gap=True)
        if approval and not force:
            approval = approval.without_doomed(reviews)
            if change.dry_run != "none" and runtime.online:
                approval.check_pending(runtime)
        approved: list[str] = []
        if approval and approval.is_due and change.dry_run == "none":
            ask(runtime, change)
            approved = approval.carry_out(runtime, waiter_for(target, change), force)
    if output != "text":
        document = {"plans": pending, "review": list(map(review_document, reviews)), "approved": approved}
        terminal.emit(document | {"dryRun": change.dry_run != "none"}, output)
    elif change.dry_run != "none":
        terminal.out("Nothing was changed (dry run).")
    else:
        terminal.out(
            "\n".join(f"approved {name}" for name in approved) or "Nothing allowed is left to approve."
        )


def _watch(where: RuntimeFlags, namespaces: list[str], health_port: int) -> None:
    def log(news: str) -> None:
        terminal.tell(f"{timestamp_now()} {news}")

    # As a container's first process, it would ignore the signal that stops the pod.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    with where.open(ClusterUse.ALWAYS) as runtime:
        target = target_of(runtime)
        log(f"approving in {', '.join(namespaces) or 'all namespaces'} of context {runtime.cluster.context}")
        approve_forever(target, namespaces, health_port, log)
    raise UsageError(
        "usage", f"--target {target.name} holds its versions without approvals", "do without an approver"
    )


def _show(plans: Sequence[Manifest], output: str) -> None:
    say = terminal.out if output == "text" else terminal.tell
    for plan in plans:
        say(f"InstallPlan {plan['namespace']}/{plan['name']}", "bold")
        for bundle in plan["bundles"]:
            replacing = f", replacing {bundle['replaces']}" if "replaces" in bundle else ""
            if bundle["allowed"]:
                say(f"  approve {bundle['name']}{replacing}", "green")
            else:
                say(f"  hold {bundle['name']}: not allowed", "yellow")
            for kind, count in bundle["objects"].items():
                say(f"    {count} {kind}", "dim")
        say()
