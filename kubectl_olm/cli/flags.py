"""Flags that several commands share, and the values that they are read into."""

import re
from dataclasses import dataclass
from typing import Annotated, Literal

from typer import Option

from kubectl_olm.errors import UsageError
from kubectl_olm.model.names import dns_label, is_dns_label

_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "": 1}


def namespace_name(text: str) -> str:
    if text and not is_dns_label(text):
        hint = f"use lower-case letters, digits and dashes, as in {dns_label(text) or 'my-operators'}"
        raise UsageError("usage", f"{text!r} cannot be the name of a namespace", hint)
    return text


def names_in(values: list[str] | None) -> tuple[str, ...]:
    """The names of a repeatable flag, each of whose values may also be a list with commas."""
    names = tuple(name for value in values or () for name in map(str.strip, value.split(",")) if name)
    if values and not names:
        raise UsageError("usage", f"{values[0]!r} holds no name", "if it comes from variables, set them")
    return names


def seconds(duration: str) -> float:
    """A duration as kubectl takes it. A bare number counts seconds."""
    if not re.fullmatch(r"(\d{1,9}(\.\d+)?(ms|s|m|h))+|\d{1,9}", duration, re.ASCII):
        raise UsageError("usage", f"{duration!r} is not a duration", "write it as 90s, 5m or 1h30m")
    return sum(float(number) * _SECONDS[unit] for number, unit in re.findall(r"([\d.]+)([a-z]*)", duration))


Output = Annotated[
    Literal["text", "json", "yaml"], Option("-o", "--output", metavar="FORMAT", help="text, json or yaml.")
]
ListOutput = Annotated[
    Literal["text", "wide", "name", "json", "yaml"],
    Option("-o", "--output", metavar="FORMAT", help="text, wide, name, json or yaml."),
]
Namespace = Annotated[
    str,
    Option("-n", "--namespace", metavar="NAME", callback=namespace_name, help="The operators' namespace."),
]
Viewpoint = Annotated[
    str,
    Option(
        "-n",
        "--namespace",
        metavar="NAME",
        callback=namespace_name,
        help="Read this namespace's catalogs too, beside the cluster's global ones.",
    ),
]
AllNamespaces = Annotated[bool, Option("-A", "--all-namespaces", help="Every namespace.")]
WatchAll = Annotated[bool, Option("-A", "--all-namespaces", help="Have it watch all namespaces.")]
File = Annotated[
    str, Option("-f", "--filename", metavar="FILE", help="An operators.yaml. Its lock is honoured.")
]

BundlesFrom = Annotated[
    list[str] | None,
    Option(
        metavar="CATALOG", help="Take a template's bundles from here, and pull only the rest. Repeatable."
    ),
]
BundleData = Annotated[
    Literal["inline", "metadata"] | None,
    Option(metavar="DATA", help="What a bundle with an image carries: inline (its manifests) or metadata."),
]
DependencyCatalogs = Annotated[
    list[str] | None,
    Option(
        "--catalog",
        metavar="[NAME=]SOURCE",
        help="Another catalog that dependencies may come from. Repeatable.",
        rich_help_panel="Catalogs",
    ),
]

_CHANGING = "Changing the cluster"


@dataclass(frozen=True)
class ChangeFlags:
    yes: Annotated[bool, Option("-y", "--yes", help="Do not ask.", rich_help_panel=_CHANGING)] = False
    dry_run: Annotated[
        Literal["none", "client", "server"],
        Option(
            metavar="[=client|server]",
            help="Only show the change. With server, the API server checks it too.",
            rich_help_panel=_CHANGING,
        ),
    ] = "none"
    timeout: Annotated[
        str, Option(metavar="DURATION", help="How long to wait (default 10m).", rich_help_panel=_CHANGING)
    ] = "10m"

    def __post_init__(self) -> None:
        seconds(self.timeout)  # A mistake in it should show before the question, not after.


Force = Annotated[
    bool,
    Option(
        "--force",
        help="Go on despite a hazard that was named, such as objects that Argo CD or Flux track, or a"
        " CSV that has to be replaced.",
        rich_help_panel=_CHANGING,
    ),
]
ForceConflicts = Annotated[
    bool,
    Option("--force-conflicts", help="Take over fields that others have set.", rich_help_panel=_CHANGING),
]
