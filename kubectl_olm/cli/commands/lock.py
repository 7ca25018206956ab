from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from kubectl_olm.cli import terminal
from kubectl_olm.cli.hints import notice_document
from kubectl_olm.cli.package_word import parse_request
from kubectl_olm.cli.request import RequestFlags
from kubectl_olm.cli.runtime_flags import RuntimeFlags
from kubectl_olm.cli.several import Layout, Result, for_files
from kubectl_olm.cli.views.lock import as_markdown, change_document, print_changes
from kubectl_olm.cli.views.review import print_reviews, review_document, review_markdown
from kubectl_olm.errors import UsageError
from kubectl_olm.model.request import OperatorRequest
from kubectl_olm.resolve.wording import counted
from kubectl_olm.sources.lock_file import lock_path, lock_text, read_lock, read_other_lock
from kubectl_olm.sources.writing import write_file
from kubectl_olm.targets import target_of
from kubectl_olm.workflows.lock import LockOptions, Relocked, relock, upgrades_by_file
from kubectl_olm.workflows.review import review_lock_changes


def run(
    where: RuntimeFlags,
    files: Annotated[
        list[str] | None,
        Option("-f", "--filename", metavar="FILE", help="Default: operators.yaml. Repeatable."),
    ] = None,
    upgrade: Annotated[
        list[str] | None,
        Option(metavar="PKG[@VERSION]", help="Move it there, or as far as the file allows. Repeatable."),
    ] = None,
    upgrade_all: Annotated[bool, Option("--upgrade-all", help="Move every operator.")] = False,
    versions_from: Annotated[
        Path | None, Option(metavar="LOCK", help="Take the versions that another lock has.")
    ] = None,
    forget_history: Annotated[
        bool, Option("--forget-history", help="Drop what only a cluster that is behind needs.")
    ] = False,
    check: Annotated[bool, Option("--check", help="Write nothing; exit 1 if the lock would change.")] = False,
    review: Annotated[bool, Option("--review", help="Add what each new version changes.")] = False,
    output: Annotated[
        Literal["text", "json", "yaml", "markdown"],
        Option("-o", "--output", metavar="FORMAT", help="text, json, yaml or markdown."),
    ] = "text",
) -> int:
    """Pin the operators of an operators.yaml, in a lock beside it.

    The lock moves only on request, when the file no longer fits it, or when a
    catalog withdraws a locked bundle. A catalog that grows does not move it.

    Examples:
      kubectl olm lock -f operators.yaml

      # A bump, with a report for the pull request
      kubectl olm lock -f operators.yaml --upgrade bakery --review -o markdown

      # To one version, in each of the files that have the package
      kubectl olm lock -f dev.yaml -f staging.yaml --upgrade bakery@1.1.0

      # Production takes what staging runs
      kubectl olm lock -f prod.yaml --versions-from staging.lock
    """
    if versions_from and (upgrade or upgrade_all):
        raise UsageError("usage", "--versions-from does not go with --upgrade", "run one after the other")
    names = [file or "operators.yaml" for file in files or [""]]
    upgrades = upgrades_by_file(names, list(map(_upgrade, upgrade or ())))

    def lock(file: str) -> Result:
        request = RequestFlags(file=file).request(where, "lock")
        path = lock_path(Path(file))
        other = read_other_lock(versions_from, path.parent) if versions_from else None
        options = LockOptions(upgrades[file], upgrade_all, other, forget_history)
        with where.open(request=request) as runtime:
            result = relock(request, target_of(runtime), read_lock(path), options)
            reviews = review_lock_changes(result.changes, runtime) if review else []
        if result.differs and not check:
            write_file(path, lock_text(result.lock))

        def show() -> None:
            if output == "markdown":
                moves = as_markdown(result.changes, result.reasons, runtime.notices)
                terminal.out("\n".join([*moves, "", *review_markdown(reviews)]).rstrip())
            else:
                print_changes(result.changes)
                print_reviews(reviews, then_gap=True)
                terminal.out(_verdict(result, path, check))

        document = {
            "changes": list(map(change_document, result.changes)),
            "differs": result.differs,
            "reasons": [*result.reasons, *result.jumps],
            "warnings": list(map(notice_document, runtime.notices)),
        } | ({"review": list(map(review_document, reviews))} if review else {})
        return Result(document, show, int(check and (result.differs or bool(result.jumps))))

    empty = {"changes": [], "differs": False, "reasons": [], "warnings": []}
    return for_files(names, lock, output, Layout(empty, compares=check))


def _upgrade(word: str) -> OperatorRequest:
    wanted = parse_request(word)
    if wanted.catalog:
        raise UsageError("usage", f"--upgrade takes no catalog: {word}", "write `catalog:` in the file")
    return wanted


def _verdict(result: Relocked, path: Path, check: bool) -> str:
    if result.jumps and not result.differs:
        return f"{path} fits its file, but a cluster that is behind cannot reach it."
    if not result.differs:
        return f"{path} is up to date."
    reasons = [f"  {reason}" for reason in result.reasons]
    if not check:
        count = len(result.lock.operators) + len(result.lock.unversioned)
        return "\n".join(
            [f"Wrote {path} with {counted(count, 'operator')}.", *([] if result.changes else reasons)]
        )
    return "\n".join([f"{path} is out of date: run this without --check.", *reasons])
