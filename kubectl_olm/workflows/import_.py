"""From a cluster, or files that stand in for one, to an operators.yaml and its lock."""

import os
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from kubectl_olm.documents.write import to_yaml
from kubectl_olm.errors import RefusedError
from kubectl_olm.fbc.blobs import package_blobs
from kubectl_olm.lock.adoption import Adoption, file_document
from kubectl_olm.lock.losses import changed_fields, env_notices, not_taken_over
from kubectl_olm.model.lock import Lock
from kubectl_olm.model.objects import Object
from kubectl_olm.model.report import Notice
from kubectl_olm.model.request import Pin
from kubectl_olm.sources.lock_file import lock_path, lock_text
from kubectl_olm.sources.operators_file import read_request
from kubectl_olm.sources.origins import rebased
from kubectl_olm.sources.writing import write_files
from kubectl_olm.targets import AnyTarget
from kubectl_olm.workflows.lock import rendering
from kubectl_olm.workflows.plan import lock_beside


class Imported(NamedTuple):
    adoption: Adoption
    files: list[Path]
    left_out: list[Object]  # What was read, and is not rendered.


def import_into(folder: Path, target: AnyTarget, namespace: str, pin: Pin | None) -> Imported:
    file = folder / "operators.yaml"
    _require_absent(file, lock_path(file))
    runtime = target.runtime
    given = [
        replace(catalog, source=rebased(catalog.source, Path(), folder)) for catalog in runtime.given_catalogs
    ]
    adoption = target.adopt(namespace, pin, given)
    texts = {
        folder / catalog.source / "catalog.yaml": to_yaml(
            *(blob for package in catalog.packages.values() for blob in package_blobs(package))
        )
        for catalog in adoption.lock.catalogs
        if catalog.partial
    }
    _require_absent(*texts)
    texts |= {lock_path(file): lock_text(adoption.lock), file: to_yaml(file_document(adoption.request))}
    write_files(texts.items())
    runtime.warn(*adoption.notices, *env_notices(adoption.request))
    return Imported(adoption, list(texts)[::-1], _check_rendering(file, adoption, target, pin))


def _require_absent(*paths: Path) -> None:
    for path in filter(os.path.lexists, paths):
        raise RefusedError(
            "file-exists", f"{path} exists already", "import into another folder, or delete it"
        )


def _check_rendering(file: Path, adoption: Adoption, target: AnyTarget, pin: Pin | None) -> list[Object]:
    """Render the new files, warn of fields that do not come back, and return the objects that do not.

    A refusal is only a warning: what runs may be unsound, and the files are still the place to mend it.
    """
    try:
        request = read_request(file)
        plan, manifests, _ = rendering(request, lock_beside(request) or Lock(), target)
    except RefusedError as refusal:
        if refusal.code != "lock-outdated":  # Each operator that is not locked has had its warning.
            message = f"`render` will refuse {file} as it is: {refusal.message}"
            target.runtime.warn(Notice(refusal.code, message))
        return [
            obj for obj in adoption.read if obj.kind not in ("Namespace", "OperatorGroup", "Subscription")
        ]
    target.runtime.warn(*(notice for notice in plan.warnings if notice.code == "version-unknown"))
    target.runtime.warn(*changed_fields(adoption.read, manifests, repinned=bool(pin)))
    return not_taken_over(adoption.read, manifests)
