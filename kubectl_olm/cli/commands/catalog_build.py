import sys
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from kubectl_olm.cli import terminal
from kubectl_olm.cli.flags import BundleData, BundlesFrom, Output
from kubectl_olm.cli.registry_flags import RegistryFlags
from kubectl_olm.cli.views.problems import print_problems, problem_document, tally
from kubectl_olm.documents.document import Document
from kubectl_olm.fbc.fields import field
from kubectl_olm.fbc.output import catalog_text, names_of
from kubectl_olm.model.objects import Manifest
from kubectl_olm.progress import working
from kubectl_olm.resolve.wording import counted
from kubectl_olm.resources import typed_path
from kubectl_olm.workflows.catalog_build import BuildRequest, build, write_catalog

_BUNDLES = "From bundles"


def run(
    paths: Annotated[list[str], Argument(metavar="PATH...")],
    registry: RegistryFlags,
    output_dir: Annotated[
        str | None, Option(metavar="DIR", help="Gets PACKAGE/catalog.yaml for each package. Default: stdout.")
    ] = None,
    form: Annotated[
        Literal["yaml", "json"] | None,
        Option(
            "--format", metavar="FORMAT", help="yaml or json. Default: that of the last build, else yaml."
        ),
    ] = None,
    bundles_from: BundlesFrom = None,
    bundle_data: BundleData = None,
    mode: Annotated[
        str,
        Option(
            "--mode",
            metavar="MODE",
            help="replaces, semver or semver-skippatch. Default: the package's ci.yaml, else replaces.",
            rich_help_panel=_BUNDLES,
        ),
    ] = "",
    image_template: Annotated[
        str,
        Option(
            metavar="IMAGE",
            help="Where the bundles are pushed, with {package} and {version}. Default: manifests go inline.",
            rich_help_panel=_BUNDLES,
        ),
    ] = "",
    skip_invalid: Annotated[
        bool,
        Option("--skip-invalid", help="Leave out bad bundles, and write the rest.", rich_help_panel=_BUNDLES),
    ] = False,
    prune: Annotated[
        bool,
        Option(
            "--prune",
            help="Drop the bundles and channel entries that only the last build had.",
            rich_help_panel=_BUNDLES,
        ),
    ] = False,
    output: Output = "text",
) -> int:
    """Render a catalog template as opm does, or build a catalog from bundles.

    A PATH is a basic, semver or substitutes template, a bundle folder, a tree of
    them, or a bundle image. A package's file is made anew. With any error it
    exits 1, and no file changes.

    Examples:
      # Pull only the images that the catalog lacks
      kubectl olm catalog build template.yaml --bundles-from catalog \\
        --output-dir catalog

      # From bundles that are pushed as images
      kubectl olm catalog build bundles/* --output-dir catalog --mode semver \\
        --image-template 'registry.example/{package}-bundle:v{version}'
    """
    request = BuildRequest(paths, registry.options, bundles_from or (), bundle_data, mode, image_template)
    with working("building the catalog"):
        built = build(request)
    failed = any(problem.severity == "error" for problem in built.problems)
    usable = not failed or (skip_invalid and built.valid)
    if output == "text":
        print_problems(built.problems, terminal.tell, sys.stderr)
    files: dict[str, Path] = {}
    if output_dir and usable:
        files, notices = write_catalog(built, typed_path(output_dir), request, form, prune)
        for notice in notices:
            terminal.warn(notice)
    shown = built.packages if usable or not output_dir else {}
    packages = [_package(name, documents, files.get(name)) for name, documents in shown.items()]
    if output != "text":
        terminal.emit({"packages": packages, "problems": list(map(problem_document, built.problems))}, output)
        return int(failed)
    if not output_dir and (usable or built.templated):  # Like opm, it shows what an invalid template gives.
        sys.stdout.write(catalog_text([blob for blobs in shown.values() for blob in blobs], form or "yaml"))
    for package in packages if files else ():
        sizes = counted(len(package["bundles"]), "bundle"), counted(len(package["channels"]), "channel")
        terminal.out("wrote {}: {} in {}".format(package["file"], *sizes))
    if failed:
        outcome = "each bundle with an error was left out" if usable else "no file was changed"
        terminal.tell(f"{', '.join(tally(built.problems))}: {outcome}", "red")
        if built.valid and built.packages and not usable:
            terminal.labelled("hint", "to build from the other bundles, add --skip-invalid", sys.stderr)
    return int(failed)


def _package(name: str, documents: list[Document], file: Path | None) -> Manifest:
    return {
        "name": name,
        **({"file": str(file)} if file else {"blobs": [document.value for document in documents]}),
        "defaultChannel": str(field(documents[0].value, "defaultChannel") or ""),
        "channels": names_of(documents, "olm.channel"),
        "bundles": names_of(documents, "olm.bundle"),
    }
