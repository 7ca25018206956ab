# ruff: noqa: N999  A command's file has its name.
from pathlib import Path
from typing import Annotated

from typer import Option

from kubectl_olm.cli import terminal
from kubectl_olm.cli.flags import AllNamespaces, Namespace, Output
from kubectl_olm.cli.hints import notice_document
from kubectl_olm.cli.runtime_flags import RuntimeFlags
from kubectl_olm.model.lock import Lock
from kubectl_olm.model.objects import Manifest
from kubectl_olm.model.request import OperatorRequest, Pin
from kubectl_olm.resolve.wording import listed
from kubectl_olm.resources import typed_path
from kubectl_olm.runtime.runtime import ClusterUse
from kubectl_olm.targets import target_of
from kubectl_olm.workflows.import_ import import_into

_COLUMNS = ("namespace", "package", "version", "channel", "pin")


def run(
    where: RuntimeFlags,
    output_dir: Annotated[Path, Option(metavar="DIR", help="Where the two files go.")],
    namespace: Namespace = "",
    all_namespaces: AllNamespaces = False,
    pin: Annotated[
        Pin | None,
        Option(metavar="MODE", help="plan, catalog or none. Default: plan where approval is Manual."),
    ] = None,
    output: Output = "text",
) -> None:
    """Write an operators.yaml and its lock from what runs.

    Subscriptions, OperatorGroups and Namespaces keep their fields, so that
    applying the result restarts and upgrades nothing. Other objects are listed.
    It reads every namespace unless -n names one, and overwrites no file.

    Examples:
      # From the cluster; then see what adopting it would change
      kubectl olm import --output-dir prod
      kubectl olm diff -f prod/operators.yaml

      # From a repository's own manifests
      kubectl kustomize base | kubectl olm import --state - --output-dir prod
    """
    with where.open(ClusterUse.ALWAYS) as runtime:
        adoption, files, left_out = import_into(
            typed_path(output_dir), target_of(runtime), "" if all_namespaces else namespace, pin
        )
    operators = [_document(wanted, adoption.lock) for wanted in adoption.request.operators]
    if output == "text":
        rows = ([operator[column] or "-" for column in _COLUMNS] for operator in operators)
        terminal.table([column.upper() for column in _COLUMNS], rows)
        if left_out:
            terminal.out("\nNot taken over. Keep whatever applies these, or a sync may prune them:")
            terminal.out("\n".join(f"  {obj}" for obj in left_out))
        terminal.out(f"\nWrote {listed(map(str, files))}.")
    else:
        warnings = list(map(notice_document, runtime.notices))
        document = {"operators": operators, "notTakenOver": list(map(str, left_out))}
        terminal.emit(document | {"files": list(map(str, files)), "warnings": warnings}, output)


def _document(wanted: OperatorRequest, lock: Lock) -> Manifest:
    locked = lock.find(wanted.package, wanted.namespace)
    version = locked and locked.bundle.version.text
    values = (wanted.namespace, wanted.package, version, wanted.channel, str(wanted.pin))
    return dict(zip(_COLUMNS, values, strict=True))
