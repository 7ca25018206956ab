import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Option

from kubectl_olm.cli import terminal
from kubectl_olm.cli.hints import spelled
from kubectl_olm.cli.request import RequestFlags, planning
from kubectl_olm.cli.runtime_flags import RuntimeFlags
from kubectl_olm.cli.views.unified import print_diff, unified
from kubectl_olm.documents.write import to_yaml
from kubectl_olm.errors import UsageError
from kubectl_olm.hints import Hint, olm
from kubectl_olm.model.lock import Lock
from kubectl_olm.model.objects import ALLOW_LIST
from kubectl_olm.model.plan import Planned
from kubectl_olm.model.report import Notice
from kubectl_olm.plan.notices import approvals_end
from kubectl_olm.render.tree import tree
from kubectl_olm.resources import typed_path
from kubectl_olm.sources.tree_files import FileChange, tree_changes, write_tree
from kubectl_olm.workflows.plan import rendered

_LONGEST_LINE = 200  # An inline manifest is one line of up to a megabyte.


def run(
    flags: RequestFlags,
    where: RuntimeFlags,
    output_dir: Annotated[str | None, Option(metavar="DIR", help="Write a Kustomize tree there.")] = None,
    check: Annotated[
        bool, Option("--check", help="Write nothing; show how the tree differs, and exit 1 if it does.")
    ] = False,
    output: Annotated[
        Literal["yaml", "json"], Option("-o", "--output", metavar="FORMAT", help="yaml or json.")
    ] = "yaml",
) -> int:
    """Print the objects that `install` would apply, or write them as a tree.

    The tree has a folder per namespace. Only files that this command wrote are
    ever replaced or deleted. With a lock, no catalog or cluster is read, and
    bundles are pulled only for plain manifests and OLM v1's installer account.

    Examples:
      # An operator and its dependency, with no cluster
      kubectl olm render bakery --catalog examples

      # For Argo CD, Flux or kubectl apply -k; in CI, add --check
      kubectl olm render -f operators.yaml --output-dir rendered
    """
    if check and not output_dir:
        raise UsageError("usage", "no folder is named for the tree", "add --output-dir DIR")
    with planning(flags, where, "render") as (target, planned):
        target.check_sync(planned, Lock())
        folders = rendered(planned, target)
    manifests = [manifest for folder in folders.values() for manifest in folder]
    target.runtime.warn(*target.sync_notices(planned))
    changes = []
    if output_dir:
        folder = typed_path(output_dir)
        changes = tree_changes(folder, tree(folders))
        if flags.file and flags.namespace and any(not change.new for change in changes):
            message = f"with -n, the other namespaces would leave {folder}, and be pruned from the cluster"
            raise UsageError("usage", message, "drop -n, or take another folder")
        target.runtime.warn(*_ending_approvals(planned, changes))
        if not check:
            write_tree(folder, changes)
        _report(folder, changes, check, output)
    elif output == "json":
        terminal.emit({"apiVersion": "v1", "kind": "List", "items": manifests}, output)
    else:
        sys.stdout.write(to_yaml(*manifests))
    if not check:
        _say_who_approves(planned)
    return int(check and bool(changes))


def _report(folder: Path, changes: list[FileChange], check: bool, output: str) -> None:
    if output == "json":
        files = [{"path": c.path, "action": c.action, "diff": "\n".join(_diff(c))} for c in changes]
        terminal.emit({"differs": bool(changes), "files": files}, output)
    elif not changes:
        terminal.out(f"{folder} is up to date.")
    elif check:
        print_diff(line for change in changes for line in _diff(change))
        terminal.tell(f"{folder} is out of date: run this without --check.")
    else:
        terminal.out("\n".join(f"{change.action} {folder / change.path}" for change in changes))


def _diff(change: FileChange) -> list[str]:
    lines = unified(change.old, change.new, change.path) or [f"{change.path} differs in its last line end"]
    return [line if len(line) <= _LONGEST_LINE else f"{line[:_LONGEST_LINE]}..." for line in lines]


def _ending_approvals(planned: Planned[Any], changes: list[FileChange]) -> Iterator[Notice]:
    """Warn of each namespace that needed approvals, by the lock or the old tree, and no longer does."""
    had_plan = {Path(change.path).parent.name for change in changes if f"name: {ALLOW_LIST}" in change.old}
    for plan in planned.plan.namespaces:
        if not plan.needs_approval and plan.name in had_plan | planned.lock.manual:
            yield approvals_end(plan.name, planned.request)


def _say_who_approves(planned: Planned[Any]) -> None:
    waiting = [namespace.name for namespace in planned.plan.namespaces if namespace.needs_approval]
    if not waiting or planned.request.approver:
        return
    scope = ["-f", planned.request.file] if planned.request.file else ["-n", waiting[0]]
    text = "OLM will wait for approval. Switch to --pin catalog, or run this after each sync"
    terminal.labelled("note", spelled(Hint(text, olm("approve", *scope, "--yes"))), sys.stderr)
