"""Keeps config values out of CSVs, which OLM copies into every namespace that they watch.

Where nobody approves plans, nobody can hold OLM until it has found a CSV's config. An inline CSV then gets
its variables by reference to a Secret. Release 0.1.0 wrote their values there, which are taken out.
"""

import base64
import json
import re
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import replace

from kubectl_olm.fbc.inline import with_csv
from kubectl_olm.model.catalog import Entry, Package
from kubectl_olm.model.names import dns_label
from kubectl_olm.model.objects import Csv, Manifest, Object, Subscription, dig, filled
from kubectl_olm.model.state import ClusterState
from kubectl_olm.plan.config import configured
from kubectl_olm.targets.olmv0.content import ENV_SECRET_PREFIX
from kubectl_olm.targets.olmv0.install_plans import bundles_in, installing_plan
from kubectl_olm.targets.olmv0.record import RECORD_ANNOTATION

CHECKED_LABEL = "kubectl-olm/config-checked"  # On a CSV that was compared with its bundle.

_CONTAINER_LISTS, _POD_LISTS = ("env", "envFrom", "volumeMounts"), ("volumes", "tolerations")
_REPLACED_WHOLE = ("resources", "nodeSelector", "affinity")
_SECRET_KEY = re.compile(r"[A-Za-z_][\w.-]*", re.ASCII)
_PASSWORD_IN_URL = re.compile(r"://[^/\s]*:[^/\s]*@")


def secret_name(package: str) -> str:
    return ENV_SECRET_PREFIX + dns_label(package)


def env_secret_stub(subscription: Subscription) -> Manifest:
    """Just enough of the Subscription's Secret to delete it."""
    metadata = {"name": secret_name(subscription.package), "namespace": subscription.namespace}
    return {"apiVersion": "v1", "kind": "Secret", "metadata": metadata}


def secret_data(config: Manifest) -> dict[str, str]:
    """The config's variables that a Secret can give. Kubernetes expands no $(NAME) in one."""
    return {
        variable["name"]: base64.b64encode(str(variable["value"]).encode()).decode()
        for variable in config.get("env", ())
        if "value" in variable
        and "$(" not in str(variable["value"])
        and _SECRET_KEY.fullmatch(variable["name"])
    }


def with_reference(csv: Manifest, package: str) -> Manifest:
    """The CSV with a reference to the Secret. That is optional, so that the Secret can be deleted."""
    return configured(csv, {"envFrom": [{"secretRef": {"name": secret_name(package), "optional": True}}]})


def reference_suffices(csv: Manifest, config: Manifest) -> bool:
    """Whether the reference gives a first pod all its config. The CSV's own variables would win over it."""
    own = {variable.get("name") for part, _ in _parts(csv) for variable in part.get("env") or ()}
    given = secret_data(config).keys() - own
    return config.keys() <= {"env", "annotations"} and all(
        variable["name"] in given for variable in config.get("env", ())
    )


def config_in(
    csv: Csv, subscription: Subscription, state: ClusterState, original: Manifest | None = None
) -> list[str]:
    """The names of the settings that were written into the CSV, such as `env HTTPS_PROXY`.

    The `original` CSV of its bundle tells these from the author's, and shows those that the config has lost.
    """
    plan = installing_plan(state, csv.namespace, csv.name)
    planned = bundles_in(plan)[csv.name] if plan else None
    if CHECKED_LABEL in csv.labels or (planned and planned.is_unpacked):
        return []
    rewritten = bool(planned and planned.image and planned.csv)  # OLM itself only refers to an image's CSV.
    found = set(_settings(csv.manifest, subscription.config, or_rotated=rewritten))
    if original:
        found -= set(_settings(original, subscription.config, or_rotated=False))
        if subscription.ours and RECORD_ANNOTATION not in subscription.annotations:
            found |= _entries(csv.manifest) - _entries(original)
    return sorted(found) or ["an earlier config"] * rewritten


def without_config(csv: Manifest, config: Manifest, original: Manifest | None = None) -> Manifest:
    """The CSV with its lists as the `original` has them or, with none at hand, less what the config names."""
    csv = deepcopy(csv)
    originals = {place: part for part, place in _parts(original or {})}
    for part, place in _parts(csv):
        lists, shipped = _CONTAINER_LISTS if place[1] else _POD_LISTS, originals.get(place)
        replaced = [key for key in _REPLACED_WHOLE if key in config and part.get(key) == config[key]]
        for key in (*lists, *replaced):
            if shipped is not None:
                kept = shipped.get(key)
            elif key in lists:
                named = {_entry_name(key, entry) for entry in config.get(key, ())}
                kept = [entry for entry in part.get(key) or () if _entry_name(key, entry) not in named]
            else:
                kept = None
            part.pop(key, None)
            part |= filled(**{key: kept})
    return csv


def as_shipped(package: Package, subscription: Subscription) -> Package:
    """A package that we serve, without the config that 0.1.0 wrote into its CSVs."""
    if subscription.manual or not subscription.config or RECORD_ANNOTATION in subscription.annotations:
        return package

    def cleaned(entry: Entry) -> Entry:
        manifests = with_csv(entry.bundle.manifests, lambda csv: without_config(csv, subscription.config))
        return entry._replace(bundle=replace(entry.bundle, manifests=manifests))

    channels = {
        name: replace(channel, entries={entry.name: cleaned(entry) for entry in channel.entries.values()})
        for name, channel in package.channels.items()
    }
    return replace(package, channels=channels)


def has_config(deployment: Object, csv: Csv, config: Manifest, earlier: Manifest) -> bool:
    """Whether OLM has given the Deployment this config, and taken away what only the earlier one had.

    The CSV's other entries do not count: OLM replaces some, such as the mount of a webhook's certificate.
    """
    live = {
        "spec": {"install": {"spec": {"deployments": [{"name": deployment.name, **deployment.manifest}]}}}
    }
    expected = {place: part for part, place in _parts(configured(csv.manifest, config))}
    for part, place in _parts(live):
        if place not in expected:
            continue
        for key in (*_CONTAINER_LISTS, *_POD_LISTS):
            touched = {_entry_name(key, entry) for entry in (*config.get(key, ()), *earlier.get(key, ()))}
            wanted = [entry for entry in expected[place].get(key) or () if _entry_name(key, entry) in touched]
            found = part.get(key) or []
            lingering = [entry for entry in earlier.get(key, ()) if entry not in wanted and entry in found]
            if lingering or not all(any(_is_within(entry, other) for other in found) for entry in wanted):
                return False
        changed = (key for key in _REPLACED_WHOLE if config.get(key) != earlier.get(key))
        if any((part.get(key) or None) != (expected[place].get(key) or None) for key in changed):
            return False
    return True


def names_only(config: Manifest) -> Manifest:
    """The config's named entries, without their values."""
    lists = {key: config.get(key, ()) for key in (*_CONTAINER_LISTS, *_POD_LISTS)}
    return {key: [{"name": entry["name"]} for entry in lists[key] if "name" in entry] for key in lists}


def _is_within(declared: object, live: object) -> bool:
    """Whether a value is as it was declared, but for the defaults that the API server adds."""
    if isinstance(declared, dict) and isinstance(live, dict):
        return all(not value or _is_within(value, live.get(key)) for key, value in declared.items())
    if isinstance(declared, list) and isinstance(live, list):
        return len(declared) == len(live) and all(map(_is_within, declared, live))
    return declared == live


def _parts(csv: Manifest) -> Iterator[tuple[Manifest, tuple[str, str]]]:
    """Each pod and container that a config goes into, with the names of its Deployment and of itself."""
    for deployment in dig(csv, "spec", "install", "spec", "deployments") or ():
        if isinstance(pod := dig(deployment, "spec", "template", "spec"), dict):
            name = deployment.get("name", "")
            yield pod, (name, "")
            for container in pod.get("containers") or ():
                yield container, (name, container.get("name") or "?")


def _settings(csv: Manifest, config: Manifest, or_rotated: bool) -> Iterator[str]:
    """The config's settings that the CSV has. A variable with another value counts if that is a login."""
    names = {variable.get("name") for variable in config.get("env", ())}
    for part, _ in _parts(csv):
        yield from (key for key in _REPLACED_WHOLE if config.get(key) and part.get(key) == config[key])
        for key in (*_CONTAINER_LISTS, *_POD_LISTS):
            yield from (
                _entry_name(key, entry, shown=True)
                for entry in part.get(key) or ()
                if entry in config.get(key, ())
            )
        for variable in (variable for variable in part.get("env") or () if variable.get("name") in names):
            if or_rotated or _PASSWORD_IN_URL.search(str(variable.get("value"))):
                yield _entry_name("env", variable)


def _entries(csv: Manifest) -> set[str]:
    keys = (*_CONTAINER_LISTS, *_POD_LISTS)
    return {
        _entry_name(key, entry, shown=True)
        for part, _ in _parts(csv)
        for key in keys
        for entry in part.get(key) or ()
    }


def _entry_name(key: str, entry: Manifest, shown: bool = False) -> str:
    """What tells an entry of a list from the others. To be `shown`, one with no name goes by its list."""
    if "name" in entry:
        return f"{key} {entry['name']}"
    return key if shown else json.dumps(entry, sort_keys=True)
