"""From a bundle's contents to its objects."""

import pytest

from kubectl_olm.errors import RefusedError
from kubectl_olm.model.certificates import Certificates
from kubectl_olm.model.objects import Object, dig
from kubectl_olm.render.bundle.objects import bundle_objects
from kubectl_olm.render.bundle.settings import Settings
from tests.plain.forge import RBAC, rule, shipped, webhook

CONVERSION = webhook(kind="ConversionWebhook", conversionCRDs=["anvils.forge.example"])


def rendered(contents, namespace="ops", **settings):
    objects, notices = bundle_objects(contents, Settings("anvil", namespace, **settings))
    by_name = {str(Object(manifest)): manifest for manifest in objects}
    assert len(by_name) == len(objects)
    return by_name, {notice.code: notice.message for notice in notices}


def pod_of(objects):
    return objects["Deployment/ops/anvil"]["spec"]["template"]


@pytest.mark.parametrize(
    ("watch", "homes", "cluster_wide"),
    [
        ((), ["ops"], ["nodes", "configmaps", "namespaces"]),
        (("ops",), ["ops"], ["nodes"]),
        (("a",), ["a", "ops"], ["nodes"]),
        (("a", "b"), ["a", "b", "ops"], ["nodes"]),
    ],
)
def test_permissions_go_where_it_watches_and_where_it_runs(forge, watch, homes, cluster_wide):
    objects, _ = rendered(forge.contents(), watch=watch)
    assert [name.split("/")[1] for name in objects if name.startswith("Role/")] == homes
    assert [r["resources"][0] for r in objects["ClusterRole/anvil.ops.anvil"]["rules"]] == cluster_wide
    assert {dig(m, "subjects")[0]["namespace"] for m in objects.values() if "subjects" in m} == {"ops"}
    assert pod_of(objects)["metadata"]["annotations"]["olm.targetNamespaces"] == ",".join(watch)


def test_users_get_rights_on_the_new_kind(forge):
    objects, _ = rendered(forge.contents())
    edit = objects["ClusterRole/anvil.ops.aggregate-to-edit"]
    assert edit["metadata"]["labels"] == {"rbac.authorization.k8s.io/aggregate-to-edit": "true"}
    assert edit["rules"] == [
        rule("anvils", "forge.example") | {"verbs": ["create", "update", "patch", "delete"]}
    ]


def test_names_outlast_a_version_and_differ_by_namespace(forge):
    old, new = (forge.contents(version=v, webhookdefinitions=[webhook()]) for v in ("1.0.0", "2.0.0"))
    assert rendered(old)[0].keys() == rendered(new)[0].keys()
    shared = rendered(old)[0].keys() & rendered(old, "elsewhere")[0].keys()
    assert shared == {"CustomResourceDefinition/anvils.forge.example"}


def test_a_webhook_is_reached_through_its_service_and_certificate(forge):
    own_mount = {"name": "cert", "mountPath": "/tmp/k8s-webhook-server/serving-certs"}
    pod = {
        "containers": [{"name": "manager", "image": "i", "volumeMounts": [own_mount]}],
        "volumes": [{"name": "cert", "secret": {"secretName": "the-authors"}}],
    }
    contents = forge.contents(webhookdefinitions=[webhook(targetPort=9443), CONVERSION], pod=pod)
    objects, _ = rendered(contents)
    service = {"name": "anvil-service", "namespace": "ops", "port": 443}
    configuration = objects["ValidatingWebhookConfiguration/anvil.ops.check.forge.example"]
    crd = objects["CustomResourceDefinition/anvils.forge.example"]
    assert configuration["webhooks"][0]["clientConfig"]["service"] == service
    assert crd["spec"]["conversion"]["webhook"]["clientConfig"]["service"] == service | {"path": "/"}
    for injected in (configuration, crd):
        assert injected["metadata"]["annotations"] == {
            "cert-manager.io/inject-ca-from": "ops/anvil-service-cert"
        }
    assert objects["Service/ops/anvil-service"]["spec"]["ports"] == [
        {"name": "443", "port": 443, "targetPort": 9443}
    ]
    assert "anvil-service.ops.svc" in objects["Certificate/ops/anvil-service-cert"]["spec"]["dnsNames"]
    assert {v["secret"]["secretName"] for v in pod_of(objects)["spec"]["volumes"]} == {"anvil-service-cert"}

    by_openshift, _ = rendered(contents, certificates=Certificates.OPENSHIFT)
    assert {name.partition("/")[0] for name in objects.keys() - by_openshift.keys()} == {
        "Certificate",
        "Issuer",
    }
    assert [*by_openshift["Service/ops/anvil-service"]["metadata"]["annotations"].values()] == [
        "anvil-service-cert"
    ]


def test_a_common_name_that_x509_has_no_room_for_is_left_out(forge):
    objects, _ = rendered(forge.contents(webhookdefinitions=[webhook()]), "n" * 60)
    assert "commonName" not in objects[f"Certificate/{'n' * 60}/anvil-service-cert"]["spec"]


def test_an_api_service_may_authenticate_its_callers(forge):
    api = {
        "name": "sparks",
        "group": "sparks.example",
        "version": "v1",
        "kind": "Spark",
        "deploymentName": "anvil",
    }
    objects, _ = rendered(forge.contents(apiservicedefinitions={"owned": [api]}))
    assert objects["APIService/v1.sparks.example"]["spec"]["service"]["name"] == "anvil-service"
    assert objects["ClusterRoleBinding/anvil.ops.auth-delegator"]["subjects"][0]["name"] == "anvil"
    assert "RoleBinding/kube-system/anvil.ops.auth-reader" in objects
    assert objects["ClusterRole/anvil.ops.aggregate-to-admin"]["rules"][1]["resources"] == ["sparks"]


def test_cert_manager_stands_in_for_openshifts_service_ca(forge):
    service = shipped("Service", "metrics", spec={"ports": [{"port": 8443}]})
    service["metadata"]["annotations"] = {"service.beta.openshift.io/serving-cert-secret-name": "tls"}
    pod = {"volumes": [{"name": "tls", "secret": {"secretName": "tls"}}]}
    objects, _ = rendered(forge.contents(others=[service], pod=pod))
    assert objects["Certificate/ops/tls"]["spec"]["dnsNames"][1] == "metrics.ops.svc"
    assert "Certificate/ops/tls" not in rendered(forge.contents(others=[service]))[0]


def test_the_bundles_own_objects_are_mended_merged_or_left_out(forge):
    others = [
        shipped("ServiceAccount", "anvil", imagePullSecrets=[{"name": "pull"}]),
        shipped("Service", "anvil-service", spec={"ports": [{"port": 8080}]}),
        {"kind": "ClusterRole", "metadata": {"name": "reader"}, "rules": [rule("pods")]},
        shipped("Role", "sample", "iam.example/v1"),
        shipped(
            "RoleBinding", "b", RBAC, subjects=[{"kind": "ServiceAccount", "name": "anvil", "namespace": "x"}]
        ),
    ]
    contents = forge.contents(others=others, webhookdefinitions=[webhook()], pod={"runAsNonRoot": True})
    objects, notices = rendered(contents)
    assert objects["ServiceAccount/ops/anvil"]["imagePullSecrets"] == [{"name": "pull"}]
    assert [port["name"] for port in objects["Service/ops/anvil-service"]["spec"]["ports"]] == ["443", "8080"]
    assert objects["ClusterRole/reader"]["apiVersion"] == RBAC
    assert "Role/ops/sample" not in objects
    assert "Role/sample" in notices["object-skipped"]
    assert "x/anvil" in notices["foreign-subject"]
    assert "runAsNonRoot" not in pod_of(objects)["spec"]
    assert "spec.template.spec.runAsNonRoot" in notices["unknown-field"]


@pytest.mark.parametrize(
    ("fields", "code", "reason"),
    [
        (
            {"others": [shipped("Subscription", "s", "operators.coreos.com/v1alpha1")]},
            "needs-olm",
            "Subscription/s",
        ),
        (
            {"customresourcedefinitions": {"required": [{"name": "installplans.operators.coreos.com"}]}},
            "needs-olm",
            "requires installplans",
        ),
        (
            {"customresourcedefinitions": {"owned": [{"name": "a.b.c"}]}},
            "invalid-bundle",
            "lacks its CRD a.b.c",
        ),
        ({"webhookdefinitions": [webhook("other")]}, "invalid-bundle", "no Deployment other"),
        ({"webhookdefinitions": [webhook(), webhook()]}, "invalid-bundle", "has two"),
        ({"webhookdefinitions": [webhook(rules=[rule("*", "*")])]}, "invalid-bundle", "its own removal"),
        ({"webhookdefinitions": ["text"]}, "invalid-bundle", "spec.webhookdefinitions.0"),
        ({"pod": {"containers": "manager"}}, "invalid-bundle", "template.spec.containers"),
        ({"others": [{"apiVersion": "v1", "kind": "ConfigMap"}]}, "invalid-bundle", "metadata"),
        ({"others": [shipped("ConfigMap", "../a")]}, "invalid-bundle", "metadata.name"),
    ],
)
def test_what_cannot_work_is_refused_with_the_reason(forge, fields, code, reason):
    with pytest.raises(RefusedError, match=reason) as refusal:
        rendered(forge.contents(**fields))
    assert refusal.value.code == code
