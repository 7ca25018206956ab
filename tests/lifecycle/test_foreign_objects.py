"""An install takes no name that somebody else's object has, and an uninstall leaves none of ours behind."""

import pytest
import yaml

from kubectl_olm.resources import CATALOGS
from tests.lifecycle.site import Site, is_change
from tests.plain.forge import RBAC, Forge, rule, shipped
from tests.support.access import manifest, user_who_may
from tests.support.cli import olm, refusal
from tests.support.testbed.api import eventually
from tests.support.testbed.olm.objects import owner
from tests.support.testbed.proxy import Answer

V1ALPHA1 = "operators.coreos.com/v1alpha1"
MINE = "registry.example/mine:1"
SERVER = ("Deployment", "Service", "NetworkPolicy", "ConfigMap")


def add(site, api_version, kind, name, **fields):
    site.by_hand()
    return site.cluster.create(manifest(api_version, kind, site.namespace, name, **fields))


def add_deployment(site, name):
    labels = {"app.kubernetes.io/name": name}
    pod = {"metadata": {"labels": labels}, "spec": {"containers": [{"name": "manager", "image": MINE}]}}
    add(site, "apps/v1", "Deployment", name, spec={"selector": {"matchLabels": labels}, "template": pod})


def image_of(site, name):
    return site.get("Deployment", name)["spec"]["template"]["spec"]["containers"][0]["image"]


def server_of(site):
    return [name for kind in SERVER for name in site.names(kind) if name.startswith("catalog-")]


@pytest.mark.parametrize("pin", ["plan", "catalog", "none"])
def test_olm_is_not_let_overwrite_a_deployment_or_an_account(site, pin):
    add_deployment(site, "pantry")
    add(site, "v1", "ServiceAccount", "pantry")
    error = site.refusal(f"install bakery --pin {pin}")
    objects = [f"Deployment/{site.namespace}/pantry", f"ServiceAccount/{site.namespace}/pantry"]
    assert (error["code"], error["objects"]) == ("foreign-object", objects)
    assert (site.names("Subscription"), image_of(site, "pantry")) == ([], MINE)


def test_a_bundle_that_only_olm_can_pull_is_checked_before_its_approval(cluster, namespace):
    if cluster.real:
        pytest.skip("a real cluster has none of these images")
    site = Site(cluster, namespace).serving(CATALOGS / "examples", images=True)
    add_deployment(site, "pantry")
    for pin in ("none", "plan"):
        assert "[install-unchecked]" in site.run(f"install pantry --pin {pin} --dry-run").err
    assert site.refusal("install pantry")["code"] == "foreign-object"
    assert (site.running(), image_of(site, "pantry")) == ([], MINE)

    site.run("install pantry --force")
    assert (site.running(), image_of(site, "pantry") != MINE) == (["pantry.v1.2.0"], True)


def test_other_objects_and_the_operators_own_stop_nothing(site):
    add_deployment(site, "shop")
    site.run("install pantry@1.0.0")
    site.run("upgrade pantry")
    site.run("uninstall pantry")
    eventually(lambda: site.names("Deployment") == ["shop"], "OLM's objects to go")
    site.run("install pantry")
    assert image_of(site, "shop") == MINE


@pytest.fixture
def forge(tmp_path):
    return Forge(tmp_path / "bundles")


def serving(forge, cluster, namespace, images=False):
    olm("catalog build", forge.folder, "--output-dir", forge.folder.with_name("built"))
    return Site(cluster, namespace).serving(forge.folder.with_name("built"), images)


def test_another_operators_config_map_is_guarded_and_an_old_plan_is_no_excuse(forge, cluster, namespace):
    forge.add("anvil", others=[shipped("ConfigMap", "settings")])
    forge.add("tongs", others=[shipped("ConfigMap", "settings")])
    forge.add("coal")
    site, objects = serving(forge, cluster, namespace), [f"ConfigMap/{namespace}/settings"]
    site.run("install anvil coal")
    assert site.refusal("install tongs")["objects"] == objects

    site.run("uninstall anvil")
    eventually(lambda: not site.get("ConfigMap", "settings"), "OLM's objects to go")
    add(site, "v1", "ConfigMap", "settings")
    assert site.refusal("install anvil")["objects"] == objects


def test_approve_guards_what_a_sync_would_have_olm_overwrite(site):
    add_deployment(site, "pantry")
    site.sync("pantry")
    site.by_hand().pending_plan("pantry.v1.2.0")
    assert site.refusal("approve --dry-run") == (error := site.refusal("approve"))
    assert (error["code"], error["objects"]) == ("foreign-object", [f"Deployment/{site.namespace}/pantry"])
    assert (site.running(), image_of(site, "pantry")) == ([], MINE)

    site.run("approve --force")
    assert (site.running(), image_of(site, "pantry") != MINE) == (["pantry.v1.2.0"], True)


def test_the_steps_tell_the_names_to_whoever_may_not_read_the_unpacked_image(forge, cluster, namespace):
    if cluster.real:
        pytest.skip("a real cluster has none of these images")
    forge.add(others=[shipped("ConfigMap", "settings"), shipped("ServiceAccount", "agent")])
    site = serving(forge, cluster, namespace, images=True)
    add(site, "v1", "ConfigMap", "settings")
    add(site, "v1", "ServiceAccount", "agent")
    site.sync("anvil")
    admin = user_who_may(cluster, namespace, ["*"], ["*"])
    result = site.run(f"approve --as {admin} -o json", status=1)
    assert result.json["error"]["objects"] == [f"ConfigMap/{namespace}/settings"]
    assert "would overwrite Deployments or accounts for anvil.v1.0.0" in " ".join(result.err.split())
    assert site.running() == []


def test_approve_names_the_operator_whose_copy_has_the_csvs_name(site):
    site.run("install pantry")
    second = Site(site.cluster, f"{site.namespace}-2")
    second.catalog = site.catalog
    second.sync("pantry")
    eventually(lambda: second.names("ClusterServiceVersion"), "OLM's copy")
    error = second.refusal("approve")
    assert (error["code"], f"it runs in {site.namespace}," in error["message"]) == ("api-conflict", True)


@pytest.mark.parametrize("pin", ["plan", "none"])
def test_a_cluster_role_is_guarded_from_a_namespace_that_is_yet_to_be_made(forge, cluster, namespace, pin):
    forge.add(others=[shipped("ClusterRole", namespace, RBAC, rules=[])])
    site = serving(forge, cluster, namespace)
    cluster.create(shipped("ClusterRole", namespace, RBAC, rules=[rule("pods")]))
    assert site.refusal(f"install anvil --pin {pin}")["objects"] == [f"ClusterRole/{namespace}"]
    assert cluster.get("ClusterRole", namespace)["rules"] == [rule("pods")]


def test_operators_share_a_cluster_role_only_if_they_agree_on_it(forge, cluster, namespace):
    """Many bundles have one called metrics-reader."""
    for package, resource in (("anvil", "pods"), ("tongs", "pods"), ("coal", "services")):
        forge.add(package, others=[shipped("ClusterRole", namespace, RBAC, rules=[rule(resource)])])
    site, second = serving(forge, cluster, namespace), Site(cluster, f"{namespace}-2")
    second.catalog = site.catalog
    site.run("install anvil")
    site.run("install tongs")
    assert second.refusal("install coal")["objects"] == [f"ClusterRole/{namespace}"]

    site.run("uninstall anvil tongs")
    second.run("install coal")
    assert cluster.get("ClusterRole", namespace)["rules"] == [rule("services")]


def test_what_olm_or_the_operator_has_made_stops_nothing(forge, cluster, namespace):
    """OLM of OpenShift 4.14 labels none of these. Roles have no owner, nor has what a failed hop left."""
    role = shipped("Role", "extra", RBAC, rules=[])
    service = shipped("Service", "metrics", spec={"ports": [{"port": 80}]})
    cluster_role = shipped("ClusterRole", namespace, RBAC, rules=[rule("pods")])
    secret = shipped("Secret", "orphaned", type="Opaque")
    forge.add(others=[role, cluster_role, secret, shipped("ServiceAccount", "agent")])
    forge.add(version="1.1.0", after="1.0.0", others=[role, service])
    site = serving(forge, cluster, namespace)
    add(site, "v1", "ServiceAccount", "agent")
    cluster.apply(manifest(RBAC, "Role", namespace, "extra", rules=[]), manager="catalog")
    cluster.apply(cluster_role, manager="catalog")
    cluster.apply(manifest("v1", "Secret", namespace, "orphaned", type="Opaque"), manager="catalog")
    site.run("install anvil@1.0.0")

    service["metadata"] |= {
        "namespace": namespace,
        "ownerReferences": [owner(site.get("Deployment", "anvil"))],
    }
    cluster.create(service)
    site.run("upgrade anvil")
    assert site.running() == ["anvil.v1.1.0"]


@pytest.mark.parametrize("package", ["pantry", "bakery"], ids=["asked for", "a dependency"])
def test_the_subscription_of_another_package_keeps_its_name(site, tmp_path, package):
    spec = {"name": "lamp", "source": "examples", "sourceNamespace": "olm", "installPlanApproval": "Manual"}
    add(site, V1ALPHA1, "Subscription", "pantry", spec=spec)
    operators = [{"package": package, "namespace": site.namespace}]
    (file := tmp_path / "operators.yaml").write_text(yaml.safe_dump({"operators": operators}))
    assert refusal("install --yes --force -f", file, *site.catalog)["code"] == "name-taken"
    assert site.refusal(f"install {package} --force-conflicts")["code"] == "name-taken"
    assert site.get("Subscription", "pantry")["spec"] == spec


def test_a_csv_does_not_go_with_a_subscription_that_was_turned_to_another_package(site):
    site.run("install pantry")
    site.cluster.patch("Subscription", "pantry", site.namespace, {"spec": {"name": "lamp"}})
    deleted = site.run("uninstall lamp --delete-crds --dry-run -o json").json["deleted"]
    assert f"Subscription/{site.namespace}/pantry" in deleted
    assert not [name for name in deleted if name.startswith(("ClusterServiceVersion", "CustomResource"))]


@pytest.mark.parametrize(
    ("api_version", "kind", "name", "spec"),
    [
        (V1ALPHA1, "CatalogSource", "corp-for-lamp", {"sourceType": "grpc", "displayName": "Mine"}),
        ("v1", "Service", "catalog-corp-for-lamp", {"ports": [{"name": "web", "port": 80}]}),
    ],
)
def test_a_catalog_takes_over_no_object_of_its_name(
    cluster, namespace, tmp_path, api_version, kind, name, spec
):
    site = Site(cluster, namespace)
    before = add(site, api_version, kind, name, spec=spec)["spec"]
    wanted = {
        "catalogs": [{"name": "corp", "source": "examples"}],
        "operators": [{"package": "lamp", "namespace": namespace}],
    }
    (file := tmp_path / "operators.yaml").write_text(yaml.safe_dump(wanted))
    olm("lock -f", file)
    error = refusal("install --yes -f", file)
    assert (error["code"], f"{kind}/{namespace}/{name} " in error["message"]) == ("foreign-object", True)
    assert site.get(kind, name)["spec"] == before


def test_a_catalogs_server_is_listed_and_a_missing_right_on_it_shows_first(cluster, namespace):
    site = Site(cluster, namespace)
    site.run("install lamp --catalog examples")
    deleted = site.run("uninstall lamp --dry-run -o json").json["deleted"]
    assert sorted(name.rpartition("/")[2] for name in deleted if "/catalog-" in name) == sorted(
        server_of(site)
    )

    of_olm = ["subscriptions", "clusterserviceversions", "installplans", "catalogsources", "operatorgroups"]
    user = user_who_may(cluster, namespace, ["list", "get", "delete"], of_olm)
    assert "deployments" in site.refusal(f"uninstall lamp --as {user}", status=3)["message"]
    assert site.names("Subscription") == ["lamp"]


def test_a_catalogs_server_goes_even_if_the_run_ends_with_its_catalog_source(cluster, namespace):
    site = Site(cluster, namespace)
    site.run("install lamp --catalog examples")

    def refuse_the_server(method, path, body):
        is_real_delete = method == "DELETE" and is_change(method, path) and not body["dryRun"]
        return Answer(403) if is_real_delete and "/catalog-" in path else None

    with site.watched(refuse_the_server) as proxy:
        site.run("uninstall lamp", proxy.flag, status=3)
    site.run("uninstall lamp")
    eventually(lambda: not server_of(site), "the server to be collected")


def test_a_package_is_uninstalled_without_another_whose_subscription_has_its_name(site):
    spec = {"source": "examples", "sourceNamespace": "olm", "installPlanApproval": "Manual"}
    add(site, V1ALPHA1, "Subscription", "pantry", spec=spec | {"name": "lamp"})
    add(site, V1ALPHA1, "Subscription", "stores", spec=spec | {"name": "pantry"})
    site.run("uninstall pantry")
    assert site.names("Subscription") == ["pantry"]
