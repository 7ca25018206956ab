import sys
from typing import Annotated

from typer import Argument, Option

from kubectl_olm.cli import terminal
from kubectl_olm.cli.flags import BundleData, BundlesFrom, Output, names_in
from kubectl_olm.cli.registry_flags import RegistryFlags
from kubectl_olm.cli.views.problems import print_problems, problem_document
from kubectl_olm.cli.views.unified import print_diff, unified
from kubectl_olm.fbc.release import Edges
from kubectl_olm.model.catalog import Entry
from kubectl_olm.model.names import first_few
from kubectl_olm.model.objects import Manifest, filled
from kubectl_olm.model.report import Notice
from kubectl_olm.resources import typed_path
from kubectl_olm.workflows.catalog_add import Addition, AddRequest, plan_addition

_EDGES = "Edges"


def run(
    source: Annotated[str, Argument(metavar="BUNDLE")],
    to: Annotated[str, Option(metavar="PATH", help="A catalog's folder or file, or a template.")],
    registry: RegistryFlags,
    channel: Annotated[
        list[str] | None, Option(metavar="NAME", help="Repeatable. Default: those that the bundle names.")
    ] = None,
    image: Annotated[str, Option("--image", metavar="IMAGE", help="Where a bundle's folder is pushed.")] = "",
    bundles_from: BundlesFrom = None,
    bundle_data: BundleData = None,
    replaces: Annotated[
        str, Option(metavar="CSV", help="Default: the channel's head.", rich_help_panel=_EDGES)
    ] = "",
    skips: Annotated[
        list[str] | None,
        Option(metavar="CSV", help="Repeatable. Default: the CSV's.", rich_help_panel=_EDGES),
    ] = None,
    skip_range: Annotated[
        str, Option(metavar="RANGE", help="Default: the CSV's olm.skipRange.", rich_help_panel=_EDGES)
    ] = "",
    dry_run: Annotated[bool, Option("--dry-run", help="Show the edit as a diff, and write nothing.")] = False,
    output: Output = "text",
) -> int:
    """Add a release to a catalog or a template, as the head of its channels.

    BUNDLE is a bundle's image or folder. The files are edited in place: lines are
    added, and comments, order and layout stay. If the bundle or the result is
    invalid, no file changes.

    Examples:
      kubectl olm catalog add registry.example/anvil-bundle:v1.1.0 --to catalog

      # Promote it, and pull none of the template's other images
      kubectl olm catalog add registry.example/anvil-bundle:v1.1.0 \\
        --to template.yaml --channel stable --bundles-from catalog
    """
    channels, edges = names_in(channel), Edges(replaces, names_in(skips), skip_range)
    target = typed_path(to)
    addition = plan_addition(
        AddRequest(source, target, registry.options, channels, image, edges, bundles_from or (), bundle_data)
    )
    if not dry_run:
        addition.write()
    bundle, package = addition.bundle, addition.package
    if addition.texts and bundle.default_channel in package.channels.keys() - {package.default_channel}:
        message = f"the default channel stays {package.default_channel}, not {bundle.default_channel}"
        terminal.warn(Notice("default-channel-kept", message))
    entries = {
        name: found.entries[bundle.name]
        for name, found in package.channels.items()
        if bundle.name in found.entries
    }
    if output != "text":
        terminal.emit(_document(addition, entries), output)
        return 0
    print_problems(addition.warnings, terminal.tell, sys.stderr)
    for name, entry in entries.items():
        terminal.out(f"{bundle.name} is in {name}{_edges(entry)}")
    for path, (old, new) in addition.texts.items():
        if dry_run:
            print_diff(unified(old, new, str(path)))
        else:
            terminal.out(f"{'updated' if old else 'created'} {path}")
    if not addition.texts:
        terminal.out("Nothing to add.")
    return 0


def _edges(entry: Entry) -> str:
    said = filled(replaces=entry.replaces, skips=first_few(list(entry.skips)), skipRange=entry.skip_range)
    return (": " if said else "") + "; ".join(f"{key} {value}" for key, value in said.items())


def _document(addition: Addition, entries: dict[str, Entry]) -> Manifest:
    channels = [
        filled(name=name, replaces=replaces, skips=list(skips), skipRange=skip_range and skip_range.text)
        for name, (_, replaces, skips, skip_range) in entries.items()
    ]
    return {
        **filled(package=addition.bundle.package, bundle=addition.bundle.name, image=addition.bundle.image),
        "channels": channels,
        "files": list(map(str, addition.texts)),
        "problems": list(map(problem_document, addition.warnings)),
    }
