"""What users write into a bundle's ConfigMaps and Secrets, such as a password, which no apply may undo.

Each such object notes a digest of the values that its bundle gave it. Any other value is somebody's edit.
"""

import base64
import hashlib

from kubectl_olm.hints import Hint
from kubectl_olm.model.names import first_few
from kubectl_olm.model.objects import Manifest, Object, dig, filled
from kubectl_olm.model.report import Notice

KINDS = ("ConfigMap", "Secret")
DATA_FIELDS = ("data", "binaryData", "stringData")
SHIPPED_ANNOTATION = "kubectl-olm/shipped"


def shipped_mark(manifest: Manifest) -> dict[str, str]:
    return {SHIPPED_ANNOTATION: ",".join(sorted(_digests(manifest).values()))}


def edited_keys(manifest: Manifest, live: Manifest | None) -> list[str]:
    """Return the manifest's keys whose live value is neither its own nor the one that was shipped before."""
    if not (live and SHIPPED_ANNOTATION in Object(manifest).annotations):
        return []
    wanted = _digests(manifest)
    known = {*wanted.values(), *Object(live).annotations.get(SHIPPED_ANNOTATION, "").split(",")}
    return sorted(key for key, found in _digests(live).items() if key in wanted and found not in known)


def keeping_edits(manifest: Manifest, live: Manifest | None) -> Manifest:
    """Return the manifest with the live values of the edited keys. Left out, one could be deleted."""
    if not (edited := edited_keys(manifest, live)):
        return manifest
    kept = {
        field: {key: value for key, value in (dig(manifest, field) or {}).items() if key not in edited}
        | {key: value for key, value in (dig(live, field) or {}).items() if key in edited}
        for field in DATA_FIELDS
    }
    return {key: value for key, value in manifest.items() if key not in DATA_FIELDS} | filled(**kept)


def kept_notice(found: Object, keys: list[str]) -> Notice:
    message = f"{found} keeps its own {first_few(keys)}, which the bundle has otherwise"
    return Notice("edit-kept", message, Hint("to take the bundle's, delete those keys, and run this again"))


def _digests(manifest: Manifest) -> dict[str, str]:
    digests = {}
    for field in DATA_FIELDS:
        values = dig(manifest, field)
        for key, value in values.items() if isinstance(values, dict) else ():
            text = str(value or "")
            if field == "stringData":  # The server stores it under `data`.
                text = base64.b64encode(text.encode()).decode()
            elif field == "binaryData" or manifest["kind"] == "Secret":  # And base64 on one line.
                text = "".join(text.split())
            digests[key] = hashlib.sha256(f"{key}={text}".encode()).hexdigest()[:12]
    return digests
