"""What applying objects would change in a cluster, and applying them."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from kubectl_olm.cluster.client import Cluster, ForbiddenError, NotFoundError
from kubectl_olm.cluster.parallel import side_by_side
from kubectl_olm.model.objects import Manifest, Object
from kubectl_olm.model.state import ClusterState
from kubectl_olm.plan.edited_data import edited_keys, keeping_edits, kept_notice
from kubectl_olm.plan.edits import Edit, dropped_config, estimated, patched, without_old_config
from kubectl_olm.runtime.runtime import Runtime


def preview(
    manifests: Sequence[Manifest],
    state: ClusterState,
    runtime: Runtime,
    on_server: bool = True,
    force: bool = False,
    unchecked: Collection[str] = (),
) -> list[Edit]:
    """An edit for each object, in the order of applying. Nothing is written, nor `unchecked` sent."""
    if not runtime.online:
        return [estimated(manifest, _in_dump(Object(manifest), state)) for manifest in manifests]
    cluster = runtime.cluster
    rendered_namespaces = {
        manifest.name for manifest in map(Object, manifests) if manifest.kind == "Namespace"
    }
    rendered_kinds = {Object(manifest).text("spec", "names", "kind") for manifest in manifests}

    def edit_of(manifest: Manifest) -> Edit:
        target = Object(manifest)
        try:
            before = cluster.get(target.kind, target.namespace, target.name)
        except ForbiddenError:
            if on_server or target.kind != "Secret":
                raise
            before = manifest
        # Whoever applied our objects, kubectl or a GitOps tool, did so on our behalf.
        edit = replace(
            estimated(keeping_edits(manifest, before), before), force=force or Object(before or {}).ours
        )
        to_come = target.namespace in rendered_namespaces or target.kind in rendered_kinds
        return _checked(edit, cluster, to_come) if on_server and str(target) not in unchecked else edit

    edits = side_by_side(edit_of, manifests)
    for manifest, edit in zip(manifests, edits, strict=True):
        if keys := edited_keys(manifest, edit.before):
            runtime.warn(kept_notice(edit.target, keys))
    return edits


def _in_dump(target: Object, state: ClusterState) -> Manifest | None:
    """The object as the dump has it. A dump holds no Secret, so one is taken to be as it should."""
    found = target if target.kind == "Secret" else state.find(target.kind, target.namespace, target.name)
    return found.manifest if found else None


def _checked(edit: Edit, cluster: Cluster, home_to_come: bool) -> Edit:
    try:
        after = cluster.apply(edit.manifest, dry_run=True, force=edit.force)
    except NotFoundError:
        if not home_to_come:
            raise
        return edit  # The server has authorised the patch, and can say no more without its namespace or CRD.
    after = without_old_config(after, edit.before, edit.manifest)
    return replace(edit, after=patched(after, dropped_config(edit.manifest, after)))


def apply_whole(manifest: Manifest, cluster: Cluster, force: bool) -> None:
    """Apply the object, and leave no config in it that the manifest lacks."""
    applied = cluster.apply(manifest, force=force)
    if patch := dropped_config(manifest, applied):
        cluster.patch(applied, patch)


def apply_pending(unwritten: list[Edit], cluster: Cluster) -> None:
    """Apply the edits in order, taking each off the list, so that a wait which tries again repeats none."""
    while unwritten:
        apply_whole(unwritten[0].manifest, cluster, unwritten[0].force)
        unwritten.pop(0)
