"""Nothing deletes a CRD or a custom resource unless the user names it."""

import itertools
import json

import pytest

from tests.olmv1.stand_in import CRD
from tests.olmv1.worlds import codes_in, controller, crd, dump, extension, serve, served
from tests.support.cli import olm, refusal
from tests.support.testbed.api import eventually
from tests.support.testbed.crds import schemaless_crd
from tests.support.testbed.proxy import Answer, running_proxy

YES = "--yes", "--timeout=60s"
SHELF, JAR = "Shelf forge.example/v1", "Jar forge.example/v1"
LARDER = {
    "larder": {
        "1.0.0": {"provides": [SHELF, JAR]},
        "1.1.0": {"provides": [SHELF]},
        "1.2.0": {"provides": [SHELF, JAR]},
    }
}
JARS = "/apis/forge.example/v1/namespaces/default/jars"
cluster = pytest.mark.cluster


def make_jar(api):
    """Return a function that says whether it is still there, and no garbage collector is after it."""
    eventually(lambda: api.open("GET", JARS).status == 200)
    jar = api.request(
        "POST", JARS, {"apiVersion": "forge.example/v1", "kind": "Jar", "metadata": {"name": "jam"}}
    )

    def is_intact():
        found, answer = api.get(CRD, "jars.forge.example"), api.open("GET", f"{JARS}/jam")
        owners = {owner["uid"] for owner in found["metadata"].get("ownerReferences", ())} if found else set()
        alive = {manifest["metadata"]["uid"] for manifest in api.list("ClusterExtension")}
        return answer.status == 200 and answer.json()["metadata"] == jar["metadata"] and owners <= alive

    return is_intact


def pin(api, version):
    api.patch("ClusterExtension", "larder", None, {"spec": {"source": {"catalog": {"version": version}}}})


@pytest.fixture
def jar(v1, namespace):
    serve(v1, LARDER)
    olm(f"install larder@1.0.0 -n {namespace}", *YES)
    return make_jar(v1.api)


@cluster
def test_uninstall_outlasts_an_upgrade_that_writes_the_owners_back(v1, jar):
    under_way = []

    def until_orphaned(extension):
        under_way.append(extension)

        def orphaned():
            metadata = v1.api.get("ClusterExtension", "larder")["metadata"]
            return "deletionTimestamp" in metadata and "orphan" not in metadata["finalizers"]

        eventually(orphaned)

    serve(v1, {"larder": {version: {"provides": [JAR]} for version in ("1.0.0", "1.1.0")}})
    v1.before_writing = until_orphaned
    pin(v1.api, "1.1.0")
    eventually(lambda: under_way)
    olm("uninstall larder", *YES)
    assert v1.installed[-1] == "larder.v1.1.0"
    assert jar()
    assert (v1.api.list("ClusterExtension"), v1.api.get("ClusterRole", "larder")) == ([], None)


@cluster
def test_uninstall_outlasts_a_release_that_reconciles_a_deleted_extension(v1, jar, namespace, tmp_path):
    v1.like_openshift_4_18 = True
    reconcile, rounds = v1.reconcile, []
    v1.reconcile = lambda: (reconcile(), rounds.append(None))

    def let_v1_go_first(method, path, body):
        if method == "PATCH" and "clusterextensions/" in path:
            enough = len(rounds) + 2
            eventually(lambda: len(rounds) >= enough)

    with running_proxy(v1.api, tmp_path) as proxy:
        proxy.before = let_v1_go_first
        olm("uninstall larder", *YES, "--kubeconfig", proxy.kubeconfig)
    assert jar()
    assert (v1.api.list("ClusterExtension"), v1.api.list("Deployment", namespace)) == ([], [])


@cluster
def test_an_uninstall_that_is_cut_off_at_every_write_converges(v1, jar, namespace, tmp_path):
    """Each run gets one write through, and is refused the next."""
    with running_proxy(v1.api, tmp_path) as proxy:
        for run in itertools.count():
            writes = itertools.count()

            def before(method, path, body, writes=writes, run=run):
                is_write = method != "GET" and "accessreviews" not in path and not (body or {}).get("dryRun")
                is_repeat = "clusterextensions/" in path and method == "DELETE" and run > 1
                return Answer(422) if is_write and not is_repeat and next(writes) else None

            proxy.before = before
            result = olm("uninstall larder", *YES, "--kubeconfig", proxy.kubeconfig, status=None)
            assert jar()
            if not result.status:
                break
            assert olm("list -o json").json["operators"][0]["health"] == "uninstall-unfinished"
            if run == 1:
                assert refusal("install larder", *YES)["code"] == "uninstall-unfinished"
            assert run < 12
    assert run > 2
    assert (v1.api.list("ClusterExtension"), v1.api.list("Deployment", namespace)) == ([], [])


@cluster
def test_install_takes_back_an_uninstall_that_has_deleted_nothing(v1, jar, tmp_path):
    finalizers = v1.api.get("ClusterExtension", "larder")["metadata"]["finalizers"]
    with running_proxy(v1.api, tmp_path) as proxy:
        proxy.before = lambda method, path, body: (
            Answer(422) if method == "DELETE" and not body.get("dryRun") else None
        )
        olm("uninstall larder", *YES, "--kubeconfig", proxy.kubeconfig, status=1)
    assert "kubectl-olm/uninstall" in v1.api.get("ClusterExtension", "larder")["metadata"]["finalizers"]
    olm("upgrade larder@1.1.0", *YES)
    assert v1.api.get("ClusterExtension", "larder")["metadata"]["finalizers"] == finalizers


@cluster
def test_an_upgrade_does_not_release_an_extension_that_an_uninstall_holds(v1, jar):
    def begin_to_uninstall(extension):
        held = {"metadata": {"finalizers": [*extension["metadata"]["finalizers"], "kubectl-olm/uninstall"]}}
        v1.api.patch("ClusterExtension", "larder", None, held)
        v1.api.kubectl("delete", "clusterextension", "larder", "--cascade=orphan", "--wait=false")

    v1.before_writing = begin_to_uninstall
    assert refusal("upgrade larder", *YES)["code"] == "changed-meanwhile"
    olm("uninstall larder", *YES)
    assert jar()


@cluster
def test_an_upgrade_keeps_a_kind_that_a_hop_lacks(v1, jar):
    unmarked = {"metadata": {"annotations": {"helm.sh/resource-policy": None}}}  # As after a sync.
    v1.api.patch(CRD, "jars.forge.example", None, unmarked)
    assert "larder 1.2.0 is running" in olm("upgrade larder", *YES).out
    assert jar()


@cluster
def test_what_we_installed_is_kept_when_another_moves_the_pin(v1, jar):
    pin(v1.api, "1.1.0")
    eventually(lambda: v1.installed[-1] == "larder.v1.1.0")
    assert jar()
    assert "CustomResourceDefinition/jars.forge.example" in olm("uninstall larder -o json", *YES).json["kept"]
    assert jar()


@cluster
def test_kept_crds_go_along_to_another_namespace(jar, namespace):
    olm("uninstall larder", *YES)
    assert codes_in(olm(f"install larder -n {namespace}-b -o json", *YES).json) == ["crd-adopted"]
    assert jar()


@cluster
@pytest.mark.parametrize(
    ("marks", "flags"),
    [
        ({"labels": {"operators.coreos.com/larder.forge": ""}}, []),
        ({"annotations": {"meta.helm.sh/release-name": "pantry"}}, ["--force"]),
    ],
    ids=["left by v0", "of a Helm chart"],
)
def test_a_crd_that_is_there_is_taken_over(v1, namespace, marks, flags):
    serve(v1, LARDER)
    there = schemaless_crd("forge.example", "Jar", "v1", "Namespaced")
    v1.api.create(there | {"metadata": there["metadata"] | marks})
    jar = make_jar(v1.api)
    if flags:
        assert "the Helm release pantry" in refusal(f"install larder -n {namespace}", *YES)["message"]
    olm(f"install larder -n {namespace}", *YES, *flags)
    assert jar()


@pytest.fixture
def lock(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    served(tmp_path, LARDER)

    def lock(*flags, status=0, **wanted):
        catalogs = [{"name": "main", "source": "main.json", "servedAs": "cluster/main"}]
        document = {"target": "olmv1", "catalogs": catalogs, "operators": [{"package": "larder", **wanted}]}
        (tmp_path / "operators.yaml").write_text(json.dumps(document))
        return olm("lock -o json", *flags, status=status).json

    lock(version="1.0.0")
    return lock


@pytest.mark.parametrize("flags", [[], ["--forget-history"]])
def test_lock_refuses_a_sync_that_drops_a_kind_until_the_file_names_it(lock, tmp_path, flags):
    before = (tmp_path / "operators.lock").read_bytes()
    error = lock(*flags, version="1.1.0", dropKinds=["Shelf"], status=1)["error"]
    assert (error["code"], error["kind"]) == ("kind-dropped", "Jar.forge.example")
    assert (tmp_path / "operators.lock").read_bytes() == before
    assert lock(*flags, version="1.1.0", dropKinds=["Jar.forge.example"])["differs"]


def test_render_refuses_a_lock_whose_loss_is_no_longer_accepted(lock, tmp_path):
    lock(version="1.1.0", dropKinds=["Jar"])
    olm("render -f operators.yaml")
    lock(version="1.1.0", status=1)
    assert "[kind-dropped]" not in olm("plan -f operators.yaml").err
    assert "dropKinds: [Jar.forge.example]" in olm("render -f operators.yaml", status=1).err


def test_a_hop_on_the_way_counts_only_where_v1_takes_it_by_itself(lock):
    assert lock("--upgrade-all", pin="none", status=1)["error"]["code"] == "kind-dropped"
    assert "several-hops" in codes_in(lock("--upgrade-all"))


def test_a_lock_does_not_move_an_operator_to_another_namespace(lock):
    assert lock(version="1.0.0", namespace="cellar", status=1)["error"]["code"] == "immutable-field"
    assert lock("--forget-history", version="1.0.0", namespace="cellar")["differs"]


def test_render_and_plan_go_by_the_clusters_crds(tmp_path):
    catalog, running, jars = served(tmp_path, LARDER), extension("larder", "1.0.0"), crd("Jar", "larder")
    following = extension("larder", "1.0.0", version="")
    assert "[kind-dropped]" in olm("render larder@1.1.0 --target olmv1", catalog).err
    olm("render larder@1.1.0", catalog, dump(tmp_path, running, jars), status=1)
    assert codes_in(olm("plan -o json", catalog, dump(tmp_path, following, jars)).json) == ["kind-dropped"]
    jars["metadata"]["annotations"] = {"helm.sh/resource-policy": "keep"}
    olm("render larder@1.1.0", catalog, dump(tmp_path, running, jars))
    assert codes_in(olm("plan -o json", catalog, dump(tmp_path, following, jars)).json) == []


def test_boxcutter_keeps_no_crd_so_the_hop_is_refused(tmp_path):
    state = dump(tmp_path, extension("larder", "1.0.0"), controller("BoxcutterRuntime=true"))
    error = refusal("upgrade larder --force --dry-run=client", served(tmp_path, LARDER), state)
    assert error["code"] == "kind-dropped"
