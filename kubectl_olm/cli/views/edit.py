"""What an apply would change in an object, as a diff that is safe in a CI job's log."""

import json
from collections.abc import Iterator
from typing import Any

from kubectl_olm.cli.views.unified import unified
from kubectl_olm.diagnose.privacy import COPIES, MASK
from kubectl_olm.documents.write import to_yaml
from kubectl_olm.fbc.bundle_properties import listed
from kubectl_olm.model.objects import Manifest, Object, applied_config, dig
from kubectl_olm.plan.edited_data import DATA_FIELDS
from kubectl_olm.plan.edits import Edit, as_declared

_HIDDEN = "***"


def edit_lines(edit: Edit) -> list[str]:
    """Of data, only the keys show. Of the config's variables, only the values that are asked for anew."""
    before = edit.before or {}
    config = dig(before, "spec", "config") or applied_config(Object(before))
    env = dig(config, "env") or dig(config, "inline", "deploymentConfig", "env") or ()
    configured = {dig(variable, "name"): dig(variable, "value") for variable in env}

    def text(manifest: Manifest) -> str:
        shown = json.loads(json.dumps(as_declared(manifest), sort_keys=True))
        annotations = shown["metadata"].get("annotations", {})
        for name in list(filter(COPIES.search, annotations)):
            del annotations[name]
        for variable in _variables(shown):
            if variable["value"] == configured.get(variable["name"]):
                variable["value"] = _HIDDEN
            elif variable["name"] in configured and manifest is before:
                variable["value"] = f"{_HIDDEN} (changed by hand)"
        for field in (field for field in DATA_FIELDS if isinstance(shown.get(field), dict)):
            shown[field] = {
                key: _HIDDEN if value == dig(before, field, key) else f"{_HIDDEN} (new)"
                for key, value in shown[field].items()
            }
        return to_yaml(shown)

    return unified(text(before) if before else "", text(edit.after), str(edit.target))


def _variables(value: Any) -> Iterator[Manifest]:
    """Yield each variable with a value, at any depth, unless a dump has masked that."""
    for variable in listed(value, "env"):
        if "name" in variable and not str(variable.get("value") or MASK).startswith(MASK):
            yield variable
    for item in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _variables(item)
