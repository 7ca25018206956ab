"""Small file-based catalogs, as blobs and as loaded."""

import base64
import io
import json

from kubectl_olm.documents.read import CATALOG, read_past_errors
from kubectl_olm.documents.write import to_yaml
from kubectl_olm.fbc.load import load


def package(name, *entries):
    """A package with one channel. Each entry is a version, or a version and its edges to other versions."""
    entries = [(entry, {}) if isinstance(entry, str) else entry for entry in entries]
    return [
        {"schema": "olm.package", "name": name, "defaultChannel": "stable"},
        {
            "schema": "olm.channel",
            "name": "stable",
            "package": name,
            "entries": [_entry(name, version, **edges) for version, edges in entries],
        },
        *(_bundle(name, version) for version, _ in entries),
    ]


def _entry(name, version, replaces="", skips=(), **rest):
    edges = {"replaces": replaces and f"{name}.v{replaces}", "skips": [f"{name}.v{each}" for each in skips]}
    return {"name": f"{name}.v{version}", **{key: edge for key, edge in edges.items() if edge}, **rest}


def _bundle(name, version):
    return {
        "schema": "olm.bundle",
        "name": f"{name}.v{version}",
        "package": name,
        "image": f"registry.example/{name}:{version}",
        "properties": [{"type": "olm.package", "value": {"packageName": name, "version": version}}],
    }


def with_properties(blobs, *properties):
    """Add (type, value) pairs to the last bundle."""
    blobs[-1]["properties"] += [{"type": kind, "value": value} for kind, value in properties]
    return blobs


def inline(manifest):
    return "olm.bundle.object", {"data": base64.b64encode(json.dumps(manifest).encode()).decode()}


def loaded(blobs, lint=True, with_metadata=True):
    text = blobs if isinstance(blobs, str) else to_yaml(*blobs)
    return load(read_past_errors(io.BytesIO(text.encode()), "catalog.yaml", CATALOG), lint, with_metadata)
