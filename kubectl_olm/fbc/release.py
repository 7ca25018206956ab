"""Where a new bundle goes in a package's channels, and by which edges."""

from typing import NamedTuple

from kubectl_olm.errors import RefusedError
from kubectl_olm.fbc.blobs import Blob, bundle_blob
from kubectl_olm.fbc.bundle_folder import BundleFolder
from kubectl_olm.fbc.templates import release_order
from kubectl_olm.graph.channel import channel_order
from kubectl_olm.model.catalog import Entry, Package
from kubectl_olm.model.objects import Csv, filled


class Edges(NamedTuple):
    """The edges that were asked for. Each one that is given overrules the CSV's."""

    replaces: str = ""
    skips: tuple[str, ...] = ()
    skip_range: str = ""

    def are_those_of(self, entry: Entry) -> bool:
        return (
            self.replaces in ("", entry.replaces)
            and set(self.skips) <= set(entry.skips)
            and self.skip_range in ("", entry.skip_range and entry.skip_range.text)
        )


def head_entry(bundle: BundleFolder, package: Package | None, channel: str, asked: Edges) -> Blob:
    """The entry that makes the bundle the channel's head.

    It replaces the present head or, if it skips that, the newest entry that it does not skip. In a new
    channel it replaces what its CSV does, or else the default channel's head, so that users can switch.
    """
    csv = Csv(bundle.csv.value)
    declared = csv.text("spec", "replaces")
    skips = [name for name in asked.skips or csv.items("spec", "skips") if name]
    skip_range = asked.skip_range or csv.annotations.get("olm.skipRange")
    replaces = asked.replaces or declared
    if package and (existing := package.channels.get(channel)):
        order = channel_order(existing)
        if not _is_later(bundle, order[0]):
            message = f"{bundle.name} is no higher than {order[0].name}, the head of channel {channel}"
            hint = "give it a higher version, or name the channel of its own line with --channel"
            raise RefusedError("not-a-new-head", message, hint)
        replaces = asked.replaces or next(
            (entry.name for entry in order if entry.name not in skips), declared
        )
        if declared and declared != replaces and declared not in existing.entries:
            skips.append(declared)  # Whoever runs it can still upgrade, as the CSV promises.
    elif package and not replaces:
        head = channel_order(package.channels[package.default_channel])[0]
        replaces = head.name if _is_later(bundle, head) and head.name not in skips else ""
    return filled(name=bundle.name, replaces=replaces, skips=list(dict.fromkeys(skips)), skipRange=skip_range)


def _is_later(bundle: BundleFolder, entry: Entry) -> bool:
    try:
        return release_order(bundle.blob()) > release_order(bundle_blob(entry.bundle))
    except ValueError as error:
        message = f"the release of {bundle.name} cannot be read: {error}"
        raise RefusedError("invalid-bundle", message, "write it as 1, or 1.2") from None
