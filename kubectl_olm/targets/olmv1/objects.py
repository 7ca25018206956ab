"""Read-only views of OLM v1's objects, and what its release in a cluster can do."""

import re
from collections.abc import Mapping
from contextlib import suppress

from kubectl_olm.model.bundle import Bundle
from kubectl_olm.model.contents import CRD_KIND
from kubectl_olm.model.objects import Manifest, Object, dig
from kubectl_olm.model.state import ClusterState, Query
from kubectl_olm.model.version import Version

GROUP = "olm.operatorframework.io"
API_VERSION = f"{GROUP}/v1"
CATALOG_NAME = "olm.operatorframework.io/metadata.name"  # catalogd puts this label on each ClusterCatalog.
OWNER_KIND = "olm.operatorframework.io/owner-kind"  # These two are on all that an extension installs.
OWNER_NAME = "olm.operatorframework.io/owner-name"
CONTROLLER = "operator-controller-controller-manager"
CATALOGD = "catalogd-controller-manager"
EXTENSION_CRD = "clusterextensions.olm.operatorframework.io"
OWN_NAMESPACE_GATE = "SingleOwnNamespaceInstallSupport"
CONFIG_GATE = "DeploymentConfig"
BOXCUTTER_GATE = "BoxcutterRuntime"
# While `uninstall` works, this finalizer holds the extension, and its selector asks for this label.
UNINSTALLING = "kubectl-olm/uninstall"
INSTALLER_OF = "kubectl-olm/installer-of"  # A label on the roles and bindings of an installer account.
LONGEST_NAME = 41  # Of an extension, since `sh.helm.release.v1.NAME.v1` has to fit into a label.
SERVED = "cluster"  # As a Catalog's namespace: the cluster has it, though a ClusterCatalog is in none.


class ClusterCatalog(Object):
    KIND = "ClusterCatalog"

    @property
    def image(self) -> str:
        return self.text("spec", "source", "image", "ref")

    @property
    def served_image(self) -> str:
        """By digest."""
        return self.text("status", "resolvedSource", "image", "ref")

    @property
    def priority(self) -> int:
        return int(dig(self.manifest, "spec", "priority") or 0)

    @property
    def switched_off(self) -> bool:
        return self.text("spec", "availabilityMode") == "Unavailable"

    @property
    def serving(self) -> bool:
        return bool(self.condition("Serving"))


class ClusterExtension(Object):
    KIND = "ClusterExtension"

    @property
    def package(self) -> str:
        return self.text("spec", "source", "catalog", "packageName")

    @property
    def home(self) -> str:
        """The namespace that its operator runs in."""
        return self.text("spec", "namespace")

    @property
    def channels(self) -> list[str]:
        return self.items("spec", "source", "catalog", "channels")

    @property
    def versions(self) -> str:
        return self.text("spec", "source", "catalog", "version")

    @property
    def pinned(self) -> bool:
        return is_exact(self.versions)

    @property
    def service_account(self) -> str:
        return self.text("spec", "serviceAccount", "name")

    @property
    def config(self) -> Manifest:
        return dig(self.manifest, "spec", "config", "inline") or {}

    @property
    def watched(self) -> str:
        """The one namespace that its operator watches, or empty for all."""
        return str(self.config.get("watchNamespace") or "")

    @property
    def crd_upgrade_safety(self) -> str:
        return self.text("spec", "install", "preflight", "crdUpgradeSafety", "enforcement")

    @property
    def installed(self) -> Bundle | None:
        """Only its name and version are known."""
        with suppress(ValueError):
            version = Version.tolerant(self.text("status", "install", "bundle", "version"))
            return Bundle(self.text("status", "install", "bundle", "name"), self.package, version)
        return None

    @property
    def hides_installed(self) -> bool:
        """Whether v1 cannot tell what is installed, as when the service account is gone."""
        return not self.installed and bool(self.condition("Installed", "Unknown"))

    @property
    def uninstalling(self) -> bool:
        """Whether an `uninstall` has begun, and not ended."""
        return UNINSTALLING in self.finalizers

    @property
    def is_cut_off(self) -> bool:
        """Whether an `uninstall` has made its selector fit no catalog."""
        return bool(self.text("spec", "source", "catalog", "selector", "matchLabels", UNINSTALLING))

    @property
    def finalizers(self) -> list[str]:
        return self.items("metadata", "finalizers")

    @property
    def deleted(self) -> bool:
        return bool(self.text("metadata", "deletionTimestamp"))

    def selects(self, catalog: str, state: ClusterState) -> bool:
        """Say whether its selector fits the catalog, or did so before an `uninstall` began."""
        found = state.find(ClusterCatalog.KIND, "", catalog)
        labels = {**(found.labels if found else {}), CATALOG_NAME: catalog, UNINSTALLING: "true"}
        selector = dig(self.manifest, "spec", "source", "catalog", "selector") or {}
        return (selector.get("matchLabels") or {}).items() <= labels.items() and all(
            _holds(expression, labels) for expression in selector.get("matchExpressions") or ()
        )


def cut_off(from_catalogs: bool) -> Manifest:
    """Return the patch after which an extension's selector fits no catalog, or the patch that undoes it."""
    selector = {"matchLabels": {UNINSTALLING: "true" if from_catalogs else None}}
    return {"spec": {"source": {"catalog": {"selector": selector}}}}


def is_exact(versions: str) -> bool:
    return bool(re.fullmatch(r"=?\s*v?\d+\.\d+\.\d+([-+][\w.+-]+)?", versions.strip()))


def _holds(expression: Manifest, labels: Mapping[str, str]) -> bool:
    key, operator = expression.get("key", ""), expression.get("operator")
    among = labels.get(key) in (expression.get("values") or ())
    return (among if operator in ("In", "NotIn") else key in labels) == (operator in ("In", "Exists"))


def extensions_in(state: ClusterState, namespace: str = "") -> list[ClusterExtension]:
    found = (ClusterExtension(obj.manifest) for obj in state.of_kind(ClusterExtension.KIND))
    return [extension for extension in found if namespace in ("", extension.home)]


def extension_of(package: str, state: ClusterState) -> ClusterExtension | None:
    return next((extension for extension in extensions_in(state) if extension.package == package), None)


def admin_binding(account: str, namespace: str) -> str:
    """Return the name under which earlier versions of this plugin bound the account to cluster-admin."""
    return f"kubectl-olm.{namespace}.{account}"


def crds_query(extension: str) -> Query:
    return Query(CRD_KIND, None, f"{OWNER_NAME}={extension}")


def crds_of(extension: str, state: ClusterState) -> list[Object]:
    """Return the CRDs that an extension of this name has installed, whether or not it is still there."""
    return [crd for crd in state.of_kind(CRD_KIND) if crd.labels.get(OWNER_NAME) == extension]


def catalogs_in(state: ClusterState) -> dict[str, ClusterCatalog]:
    return {obj.name: ClusterCatalog(obj.manifest) for obj in state.of_kind(ClusterCatalog.KIND)}


def progress(target: Object) -> Manifest:
    """Its Progressing condition, unless that is about an earlier spec."""
    condition = target.condition("Progressing") or target.condition("Progressing", "False") or {}
    generation = dig(target.manifest, "metadata", "generation")
    return condition if generation in (None, condition.get("observedGeneration", generation)) else {}
