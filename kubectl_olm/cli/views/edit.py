"""What an apply would change in an object, as a diff that is safe in a CI job's log."""

import json
from collections.abc import Sequence
from typing import Any

from kubectl_olm.cli.views.unified import unified
from kubectl_olm.diagnose.privacy import MASK
from kubectl_olm.documents.write import to_yaml
from kubectl_olm.model.objects import CONFIG_ANNOTATION, Manifest, Object, applied_config, dig
from kubectl_olm.plan.edited_data import DATA_FIELDS
from kubectl_olm.plan.edits import Edit, as_declared

_HIDDEN = "***"


def edit_lines(edit: Edit) -> list[str]:
    """Of data, only the keys show. Of the config's variables, only the values that are asked for anew."""
    before = edit.before or {}
    config = dig(before, "spec", "config") or applied_config(Object(before))
    env = dig(config, "env") or dig(config, "inline", "deploymentConfig", "env") or ()
    variables = [found for found in env if not str(dig(found, "value") or MASK).startswith(MASK)]

    def text(manifest: Manifest) -> str:
        shown = _without_values(as_declared(manifest), variables)
        for field in (field for field in DATA_FIELDS if isinstance(shown.get(field), dict)):
            shown[field] = {
                key: _HIDDEN if value == dig(before, field, key) else f"{_HIDDEN} (new)"
                for key, value in manifest[field].items()
            }
        return to_yaml(json.loads(json.dumps(shown, sort_keys=True)))

    return unified(text(before) if before else "", text(edit.after), str(edit.target))


def _without_values(value: Any, variables: Sequence[Manifest]) -> Any:
    if isinstance(value, list):
        return [_without_values(item, variables) for item in value]
    if not isinstance(value, dict):
        return value
    if value in variables:
        return value | {"value": _HIDDEN}
    shown = {key: _without_values(item, variables) for key, item in value.items()}
    if CONFIG_ANNOTATION in shown:
        config = applied_config(Object({"metadata": {"annotations": value}}))
        shown[CONFIG_ANNOTATION] = json.dumps(_without_values(config, variables), sort_keys=True)
    return shown
