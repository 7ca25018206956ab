"""Reading and trimming one of OLM's InstallPlans. OLM runs its status, whatever its spec says."""

import json
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property

from kubectl_olm.diagnose.privacy import MASK
from kubectl_olm.fbc.contents import plan_properties
from kubectl_olm.fbc.csv import PROPERTIES_ANNOTATION, installed_bundle
from kubectl_olm.model.bundle import Bundle
from kubectl_olm.model.objects import Csv, InstallPlan, Manifest, Subscription, dig
from kubectl_olm.model.state import ClusterState
from kubectl_olm.targets.olmv0.content import manifests_digest
from kubectl_olm.targets.olmv0.record import Content


@dataclass(frozen=True, eq=False)
class PlannedBundle:
    """A bundle in a plan."""

    name: str
    resources: tuple[Manifest, ...]  # Of its steps.
    image: str  # Empty if its manifests are inline.

    @property
    def kinds(self) -> list[str]:
        return [resource.get("kind", "") for resource in self.resources]

    @property
    def subscribes(self) -> bool:
        """Whether OLM would also add a Subscription for it."""
        return Subscription.KIND in self.kinds

    @property
    def catalog(self) -> tuple[str, str]:
        """The namespace and the name of its CatalogSource."""
        return self._own.get("sourceNamespace", ""), self._own.get("sourceName", "")

    @cached_property
    def csv(self) -> Manifest | None:
        """Its CSV, unless the step only refers to the ConfigMap into which OLM unpacked an image."""
        manifest = step_manifest(self._own)
        return manifest if manifest.get("kind") == Csv.KIND else None

    @property
    def is_unpacked(self) -> bool:
        return "catalogSourceName" in step_manifest(self._own)

    @property
    def replaces(self) -> str:
        return str(dig(self.csv, "spec", "replaces") or step_manifest(self._own).get("replaces") or "")

    @cached_property
    def bundle(self) -> Bundle:
        """The bundle as OLM's resolver will see it. Of an image, only the properties tell the version."""
        if self.csv:
            return installed_bundle(self.csv)
        properties = step_manifest(self._own).get("properties") or "{}"
        versions = [
            dig(value, "version") for kind, value in plan_properties(properties) if kind == "olm.package"
        ]
        metadata = {"name": self.name, "annotations": {PROPERTIES_ANNOTATION: properties}}
        return installed_bundle({"metadata": metadata, "spec": {"version": next(iter(versions), "")}})

    @cached_property
    def content(self) -> Content:
        if (
            self.image
            or not self.csv
            or any(MASK in resource.get("manifest", "") for resource in self.resources)
        ):
            return Content(self.image)
        # A step of the kind Secret copies a catalog's pull secret. A bundle's own is a BundleSecret.
        shipped = (
            resource
            for resource in self.resources
            if resource.get("kind") not in (Subscription.KIND, "Secret")
        )
        return Content(
            manifests=manifests_digest([{"kind": r.get("kind")} | step_manifest(r) for r in shipped])
        )

    @property
    def _own(self) -> Manifest:
        return next(
            (r for r in self.resources if (r.get("kind"), r.get("name")) == (Csv.KIND, self.name)), {}
        )


def bundles_in(plan: InstallPlan) -> dict[str, PlannedBundle]:
    images = {lookup.get("identifier"): lookup.get("path", "") for lookup in plan.lookups}
    return {
        name: PlannedBundle(
            name,
            tuple(step.get("resource") or {} for step in plan.steps if step.get("resolving") == name),
            images.get(name, ""),
        )
        for name in sorted(plan.installs)
    }


def installing_plan(state: ClusterState, namespace: str, csv: str) -> InstallPlan | None:
    """The last plan that was approved with this CSV, unless OLM has collected it."""
    plans = (plan for plan in state.install_plans(namespace) if plan.approved and csv in plan.installs)
    return max(plans, key=lambda plan: plan.generation, default=None)


def approved_resources(state: ClusterState, namespace: str, csvs: Collection[str]) -> Iterator[Manifest]:
    """Yield the resource of each step that was approved for these CSVs, as long as OLM keeps its plan."""
    steps = (step for plan in state.install_plans(namespace) if plan.approved for step in plan.steps)
    return (step.get("resource") or {} for step in steps if step.get("resolving") in csvs)


def installed_content(state: ClusterState, csv: Csv) -> Content:
    """What the CSV was installed from, as far as its plan still tells."""
    plan = installing_plan(state, csv.namespace, csv.name)
    return bundles_in(plan)[csv.name].content if plan else Content()


def cut_to(plan: InstallPlan, kept: Collection[str]) -> Manifest:
    """The plan's status with only these CSVs."""
    return {
        "plan": [step for step in plan.steps if _belongs_to(step, kept)],
        "bundleLookups": [lookup for lookup in plan.lookups if lookup.get("identifier") in kept],
    }


def without_csvs(plan: InstallPlan, names: Collection[str]) -> list[Manifest]:
    """The steps of a finished plan, with no manifest left in those that made these CSVs."""

    def emptied(step: Manifest) -> Manifest:
        resource = step.get("resource") or {}
        is_one = resource.get("name") in names and step_manifest(resource).get("kind") == Csv.KIND
        return step | {"resource": resource | {"manifest": ""}} if is_one else step

    return list(map(emptied, plan.steps))


def step_manifest(resource: Manifest) -> Manifest:
    try:
        manifest = json.loads(resource.get("manifest") or "{}")
    except ValueError:
        return {}
    return manifest if isinstance(manifest, dict) else {}


def _belongs_to(step: Manifest, kept: Collection[str]) -> bool:
    resource = step.get("resource") or {}
    smuggled = resource.get("kind") == Csv.KIND and resource.get("name") not in kept
    return step.get("resolving") in kept and not smuggled
