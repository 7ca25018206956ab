"""Removes ClusterExtensions without their CRDs.

An extension owns all that it installed, so a plain delete would take its CRDs and every object of them.
Orphaning is not enough, since an upgrade that is under way writes the owner references back. So a finalizer
of ours holds the extension until v1 has stopped, and until no CRD names it as an owner. As the extension goes
last, a second run finds all that a first one has left.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from kubectl_olm.cluster.client import Cluster, Resource
from kubectl_olm.cluster.kinds import OLM_V1, Kind
from kubectl_olm.cluster.parallel import side_by_side
from kubectl_olm.errors import RefusedError, UsageError
from kubectl_olm.model.names import is_dns_name
from kubectl_olm.model.objects import Object
from kubectl_olm.model.report import Wait
from kubectl_olm.model.state import ClusterState
from kubectl_olm.runtime.custom_resources import empty_crds, resources_of
from kubectl_olm.runtime.runtime import Runtime
from kubectl_olm.runtime.waiting import Waiter
from kubectl_olm.targets.olmv1.diagnose import unnoticed
from kubectl_olm.targets.olmv1.objects import (
    INSTALLER_OF,
    OWNER_KIND,
    OWNER_NAME,
    UNINSTALLING,
    ClusterExtension,
    admin_binding,
    catalogs_in,
    cut_off,
    extensions_in,
)
from kubectl_olm.targets.olmv1.read import ExtensionReader, extension_named

_CRD = "CustomResourceDefinition"
# Under the alpha Boxcutter runtime, the extension owns these, and they own what it installed.
_REVISIONS = (
    Resource(f"{OLM_V1}/v1", "clusterobjectsets", "ClusterObjectSet", namespaced=False),
    Resource(f"{OLM_V1}/v1", "clusterextensionrevisions", "ClusterExtensionRevision", namespaced=False),
)
# What a bundle may hold or v1 makes for it. Webhooks go first: without their pods they would block requests.
_INSTALLED = (
    *("MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"),
    *("Deployment", "Service", "ConfigMap", "NetworkPolicy"),
    *("RoleBinding", "Role", "ClusterRoleBinding", "ClusterRole", "ServiceAccount"),
    *("PodDisruptionBudget", "PriorityClass", "VerticalPodAutoscaler", "Certificate", "Issuer"),
    *("PodMonitor", "PrometheusRule", "ServiceMonitor"),
    *(f"Console{kind}" for kind in ("CLIDownload", "Link", "Plugin", "QuickStart", "YAMLSample")),
)
_SECRET = Resource("v1", "secrets", "Secret")
_RELEASE_RECORD = "type=operatorframework.io/index.v1"


@dataclass(frozen=True)
class ExtensionUninstall:
    names: tuple[str, ...]
    owners: tuple[Object, ...]  # The extensions, then their revisions.
    parts: tuple[Object, ...]
    unneeded: tuple[Object, ...]  # Our roles for them; our catalogs and accounts that no other uses.
    crds: tuple[Object, ...]
    resources: tuple[Object, ...] | None  # Of those CRDs. None: they all stay.
    collected: tuple[Object, ...] = ()

    @property
    def objects(self) -> list[Object]:
        crds = () if self.resources is None else self.crds
        return [*(self.resources or ()), *self.owners, *self.parts, *crds, *self.unneeded]

    @property
    def kept(self) -> dict[str, str]:
        """Each object that stays, with a remark."""
        crds = dict.fromkeys(map(str, self.crds), " and its objects") if self.resources is None else {}
        homes = [ClusterExtension(owner.manifest).home for owner in self.owners]
        return crds | {f"Namespace/{home}": "" for home in homes if home}

    def carry_out(self, runtime: Runtime, waiter: Waiter) -> None:
        cluster, crds = runtime.cluster, () if self.resources is None else self.crds
        empty_crds(crds, cluster, waiter)
        extensions = [owner for owner in self.owners if owner.kind == ClusterExtension.KIND]
        _stop(extensions, cluster, waiter)
        # From here on we read afresh, since an upgrade that was under way may have added objects.
        revisions = _labelled(self.names, _REVISIONS, cluster)
        _stop(revisions, cluster, waiter)
        owners = [*revisions, *extensions]
        waiter.until(lambda _: _disown_crds(self.names, owners, cluster))
        for obj in (*_parts(self.names, cluster), *crds, *self.unneeded):
            cluster.delete(obj.manifest)
        waiter.until(lambda _: [wait for owner in owners for wait in _release(owner, cluster)])


def plan_uninstall(
    words: Sequence[str], reader: ExtensionReader, namespace: str, with_crds: bool
) -> ExtensionUninstall | None:
    """None if they are all gone already."""
    if not reader.runtime.online:
        message = "a dump does not hold all that a ClusterExtension has installed"
        raise UsageError("usage", message, "drop --state: with --dry-run, the cluster is only read")
    state, cluster = reader.read([]), reader.runtime.cluster
    names = tuple(dict.fromkeys(_name_of(word, state, namespace, cluster) for word in words))
    extensions = [extension for extension in extensions_in(state) if extension.name in names]
    crds = _labelled(names, [_CRD], cluster)
    uninstall = ExtensionUninstall(
        names,
        (*extensions, *_labelled(names, _REVISIONS, cluster)),
        tuple(_parts(names, cluster)),
        tuple(_unneeded(names, state, cluster)),
        tuple(crds),
        tuple(resources_of(crds, cluster)) if with_crds else None,
    )
    if extensions:  # A denial after the deletion would leave them held.
        cluster.require("patch", ClusterExtension.KIND, None)
        cluster.require("patch", _CRD, None)
    return uninstall if uninstall.objects else None


def _name_of(word: str, state: ClusterState, namespace: str, cluster: Cluster) -> str:
    """Of its extension, which may be gone: what that left tells a second run from a misspelling."""
    try:
        return extension_named(word, state, namespace).name
    except RefusedError:
        may_be_gone = is_dns_name(word) and len(word) < 64 and not state.find(ClusterExtension.KIND, "", word)
        if may_be_gone and (_labelled([word], [_CRD, *_REVISIONS], cluster) or _parts([word], cluster)):
            return word
        raise


def _labelled(names: Sequence[str], kinds: Sequence[Kind], cluster: Cluster) -> list[Object]:
    def of_kind(kind: Kind) -> list[Object]:
        if kind in _REVISIONS and not cluster.serves(kind):
            return []
        return list(map(Object, cluster.list(kind, None, f"{OWNER_NAME} in ({','.join(names)})")))

    found = [obj for objects in side_by_side(of_kind, kinds) for obj in objects]
    return [obj for obj in found if obj.labels.get(OWNER_KIND) in (None, ClusterExtension.KIND)]


def _parts(names: Sequence[str], cluster: Cluster) -> list[Object]:
    """With Helm's records, by which a later install under the same name would count as an upgrade."""
    records = cluster.list(_SECRET, None, f"name in ({','.join(names)})", fields=_RELEASE_RECORD)
    return [*_labelled(names, [*_INSTALLED, _SECRET], cluster), *map(Object, records)]


def _unneeded(names: Sequence[str], state: ClusterState, cluster: Cluster) -> Iterator[Object]:
    leaving = [extension for extension in extensions_in(state) if extension.name in names]
    staying = [extension for extension in extensions_in(state) if extension.name not in names]
    for name, catalog in catalogs_in(state).items():
        was_used, is_used = (any(e.selects(name, state) for e in group) for group in (leaving, staying))
        if catalog.ours and was_used and not is_used:
            yield catalog
    used, left = (
        {(e.service_account, e.home) for e in group if e.service_account} for group in (leaving, staying)
    )
    found = [
        manifest
        for kind in ("RoleBinding", "Role", "ClusterRoleBinding", "ClusterRole")
        for manifest in cluster.list(kind, None, f"{INSTALLER_OF} in ({','.join(names)})")
    ]
    for account, home in sorted(used - left):
        found += filter(None, [cluster.get("ClusterRoleBinding", None, admin_binding(account, home))])
        found += filter(None, [cluster.get("ServiceAccount", home, account)])
    yield from (obj for obj in map(Object, found) if obj.ours)


def _stop(owners: Sequence[Object], cluster: Cluster, waiter: Waiter) -> None:
    """Delete the owners with orphaning, and wait until v1 and the garbage collector are done with them.

    v1 takes its finalizers off only between two reconciles. OpenShift 4.18 and 4.19 then go on to reconcile
    the deleted extension, and would put back the owner references and all that we delete. So it is first cut
    off from the catalogs: with no bundle to resolve, v1 writes nothing.
    """
    orphaning: set[str] = set()

    def advance(owner: Object) -> list[Wait]:
        if not (found := _current(owner, cluster)):
            return []
        hold = cut_off(True) if owner.kind == ClusterExtension.KIND and not found.is_cut_off else {}
        if not (found.deleted or found.uninstalling):
            hold |= {"metadata": {"finalizers": [*found.finalizers, UNINSTALLING]}}
        if hold:
            found = ClusterExtension(cluster.patch(found.manifest, hold))
        if not found.deleted or owner.name not in orphaning:
            # Guarded, since v1 may write back a list of finalizers that it read before ours was there.
            cluster.delete(found.manifest, orphan=True, guarded=not found.deleted)
            orphaning.add(owner.name)
            return [Wait("")]
        busy = any(name == "orphan" or name.startswith(f"{OLM_V1}/") for name in found.finalizers)
        return [Wait(f"OLM v1 to let go of {owner}", unnoticed(owner))] if busy else []

    waiter.until(lambda _: [wait for owner in owners for wait in advance(owner)])


def _disown_crds(names: Sequence[str], owners: Sequence[Object], cluster: Cluster) -> list[Wait]:
    leaving = {owner.text("metadata", "uid") for owner in owners}
    for crd in _labelled(names, [_CRD], cluster):
        references = crd.items("metadata", "ownerReferences")
        staying = [reference for reference in references if reference["uid"] not in leaving]
        if staying != references:
            cluster.patch(crd.manifest, {"metadata": {"ownerReferences": staying}})
    return []


def _release(owner: Object, cluster: Cluster) -> list[Wait]:
    if not (found := _current(owner, cluster)):
        return []
    others = [name for name in found.finalizers if name != UNINSTALLING]
    if found.uninstalling:
        cluster.patch(found.manifest, {"metadata": {"finalizers": others}})
    return [Wait(f"the finalizer {name} of {owner}") for name in others]


def _current(owner: Object, cluster: Cluster) -> ClusterExtension | None:
    """Read it again. A revision is viewed as an extension too, for its finalizers."""
    found = ClusterExtension(cluster.get(_kind_of(owner), None, owner.name) or {})
    return found if found.text("metadata", "uid") == owner.text("metadata", "uid") else None


def _kind_of(owner: Object) -> Kind:
    return next((resource for resource in _REVISIONS if resource.kind == owner.kind), owner.kind)
