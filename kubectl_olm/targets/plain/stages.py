"""One version of an operator as the objects that we apply, each marked as ours."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace

from kubectl_olm.fbc.csv import metadata_from_csv
from kubectl_olm.model.bundle import Bundle
from kubectl_olm.model.certificates import Certificates
from kubectl_olm.model.contents import CRD_KIND, BundleContents
from kubectl_olm.model.names import dns_label
from kubectl_olm.model.objects import (
    CONFIG_ANNOTATION,
    PACKAGE_LABEL,
    Manifest,
    Object,
    applied_config,
    filled,
)
from kubectl_olm.model.report import Notice
from kubectl_olm.model.request import Request
from kubectl_olm.model.state import ClusterState
from kubectl_olm.plan import edited_data
from kubectl_olm.plan.config import config_of
from kubectl_olm.plan.marks import ARGO_OPTIONS, ARGO_WAVE, Marks
from kubectl_olm.render.bundle.objects import bundle_objects
from kubectl_olm.render.bundle.rbac import owned_api_services
from kubectl_olm.render.bundle.serving import webhooks_of
from kubectl_olm.render.bundle.settings import Settings
from kubectl_olm.render.common import never_pruned
from kubectl_olm.targets.plain.inventory import Inventory, Ref, fingerprint
from kubectl_olm.targets.plain.model import Route, Stage
from kubectl_olm.targets.plain.routes import refuse_mode


@dataclass(frozen=True)
class Stager:
    request: Request
    state: ClusterState
    certificates: Certificates  # The cluster's, for an operator that has none yet.
    warn: Callable[[Notice], None]

    def stage(self, route: Route, bundle: Bundle, contents: BundleContents) -> Stage:
        locked, before = route.locked, route.before
        wanted = self.request.operator(locked.package, locked.namespace)
        config = config_of(wanted, kept_config(route, self.state))
        marks = Marks(wanted.labels, wanted.annotations) if wanted else Marks({}, {})
        certificates = self.request.certificates or (before and before.certificates) or self.certificates
        rendered = bundle_objects(
            contents, Settings(locked.package, locked.namespace, route.watch, config, certificates)
        )
        modes = metadata_from_csv(contents.csv.manifest).install_modes or ()
        refuse_mode(bundle, modes, route.watch, locked.namespace)
        for notice in rendered.notices if bundle is route.bundles[-1] else ():
            self.warn(notice)
        objects = tuple(_marked(manifest, locked.package, config) for manifest in rendered.objects)
        inventory = Inventory(
            route.key,
            replace(bundle, digest="" if "@" in bundle.image else contents.digest),
            {Ref.of(manifest): fingerprint(manifest) for manifest in objects},
            channel=locked.channel,
            catalog=locked.catalog.name,
            source=locked.catalog.source,
            watch=route.watch,
            has_config=bool(config),
            no_deps=route.no_deps,
            marks=before.marks if before and not self.request.declarative else marks,
        )
        serves_tls = (
            webhooks_of(contents.csv) or owned_api_services(contents.csv) or inventory.of_kind("Issuer")
        )
        return Stage(replace(inventory, certificates=certificates if serves_tls else None), objects)


def kept_config(route: Route, state: ClusterState) -> Manifest:
    """Return the config that the operator runs with, which its Deployments hold."""
    deployments = (state.find(*ref) for ref in (route.before.of_kind("Deployment") if route.before else ()))
    return next(filter(None, map(applied_config, filter(None, deployments))), {})


def in_wave(stage: Stage, depth: int) -> Stage:
    """Return the stage in the sync wave that the file gives, or else in the one after its dependencies."""
    labels, annotations = stage.inventory.marks
    if not (depth or ARGO_WAVE in annotations):
        return stage
    wave = {ARGO_WAVE: annotations.get(ARGO_WAVE, str(depth))}
    return replace(
        stage,
        inventory=replace(stage.inventory, marks=Marks(labels, {**annotations, **wave})),
        objects=tuple(_with_marks(manifest, {}, wave) for manifest in stage.objects),
    )


def _with_marks(manifest: Manifest, labels: dict[str, str], annotations: dict[str, str]) -> Manifest:
    found = Object(manifest)
    marks = filled(labels=found.labels | labels, annotations=found.annotations | annotations)
    return manifest | {"metadata": filled(name=found.name, namespace=found.namespace) | marks}


def _marked(manifest: Manifest, package: str, config: Manifest) -> Manifest:
    """The bundle's own `managed-by` label stays as it is, since its selectors may name it."""
    annotations = {}
    if manifest["kind"] == CRD_KIND:  # Many are too large for a client-side apply.
        annotations = never_pruned({ARGO_OPTIONS: "ServerSideApply=true"})
    elif manifest["kind"] == "Deployment" and config:
        annotations = {CONFIG_ANNOTATION: json.dumps(config, sort_keys=True)}
    elif manifest["kind"] in edited_data.KINDS:
        annotations = edited_data.shipped_mark(manifest)
    return _with_marks(manifest, {PACKAGE_LABEL: dns_label(package)}, annotations)
