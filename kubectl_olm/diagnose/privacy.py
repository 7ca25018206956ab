"""Keeps config values, Secrets and other people's workloads out of dumps and findings."""

import base64
import gzip
import json
import re
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from kubectl_olm.model.objects import PACKAGE_LABEL, Manifest, Object, applied_config, dig, filled
from kubectl_olm.model.report import Finding
from kubectl_olm.model.state import ClusterState

MASK = "<masked"  # What every masked value starts with.

_URL_LOGIN = re.compile(r"(?<=://)[^/\s\"]+(?=@)")
# Annotations in which kubectl, Rancher, kapp and others keep a copy of an object, and a CSV its examples.
COPIES = re.compile("applied|original|examples")
_CONFIGURABLE = ("config", "template")  # Below these, annotations are a user's config.
_FREE_FORM = ("volumeAttributes", "options")  # A volume's settings for its driver.
_INLINE_OBJECT = re.compile(r'(?<="data":")[\w+/=]+(?=")')
_WORKLOADS = ("Deployment", "Job", "ReplicaSet", "Pod")
_OLM_LABEL = re.compile(r"olm\.(owner|catalogSource|operatorframework)|operatorframework|catalogsource\.")
_CONTROLLERS = re.compile("(catalog|olm)-operator|(catalogd|operator-controller)-controller-manager")
_SHORT = 6  # A shorter value could be any word of a message, so it counts only in quotes or after `=`.


def without_config(findings: Iterable[Finding], state: ClusterState) -> list[Finding]:
    """The findings with config values masked, since the messages that they quote may hold some."""
    findings = list(findings)
    scrub = _Masker(state).scrub if findings else str
    return [replace(finding, message=scrub(finding.message)) for finding in findings]


def fit_to_share(state: ClusterState) -> list[Manifest]:
    """The objects that concern operators, in order, with every value masked that could be secret."""
    masker = _Masker(state)
    return [masker.masked(_trimmed(obj)) for obj in sorted(_related(state), key=str)]


def _related(state: ClusterState) -> list[Object]:
    objects = [obj for obj in map(Object, state.objects) if obj.kind not in ("Secret", "Event", *_WORKLOADS)]
    declared = {
        (csv.namespace, deployment.get("name")): dig(deployment, "spec", "selector", "matchLabels")
        for csv in state.csvs()
        for deployment in csv.items("spec", "install", "spec", "deployments")
    }
    selectors: dict[str, list[Manifest]] = {}
    for (namespace, _), labels in declared.items():
        selectors.setdefault(namespace, []).append(labels or {})
    for obj in (obj for kind in _WORKLOADS for obj in state.of_kind(kind)):
        own = selectors.setdefault(obj.namespace, [])
        marked = obj.ours or any(map(_OLM_LABEL.match, obj.labels))
        if obj.kind == "Deployment":
            if marked or (obj.namespace, obj.name) in declared or _CONTROLLERS.fullmatch(obj.name):
                objects.append(obj)
                own.append(dig(obj.manifest, "spec", "selector", "matchLabels") or {})
        elif marked or any(labels and labels.items() <= obj.labels.items() for labels in own):
            objects.append(obj)
            own += [{"job-name": obj.name}] if obj.kind == "Job" else []
    kept = {(obj.kind, obj.name) for obj in objects}
    return objects + [
        event
        for event in state.of_kind("Event")
        if (event.text("involvedObject", "kind"), event.text("involvedObject", "name")) in kept
        or event.text("reason") == "ResolutionFailed"
    ]


def _trimmed(obj: Object) -> Manifest:
    """Without what no diagnosis reads. Admission webhooks put all sorts of things into a pod."""
    bare = {key: value for key, value in obj.manifest.get("metadata", {}).items() if key != "annotations"}
    if obj.kind == "ConfigMap" and not obj.ours:
        return {"apiVersion": "v1", "kind": obj.kind, "metadata": bare}
    if obj.kind not in ("Pod", "ReplicaSet"):
        return obj.manifest
    images = {
        role: [filled(name=item.get("name"), image=item.get("image")) for item in obj.items("spec", role)]
        for role in ("initContainers", "containers")
    }
    return obj.manifest | {"metadata": bare, "spec": filled(**images)}


class _Masker:
    """Equal values get the same number, so that a reader can still compare them. A hash could be guessed."""

    def __init__(self, state: ClusterState) -> None:
        objects = list(map(Object, state.objects))
        configs = [dig(obj.manifest, "spec", "config") for obj in objects]
        configs += [_config_of(obj) for obj in objects if obj.ours]
        annotations = [found for found in _values_at("annotations", configs) if isinstance(found, dict)]
        self._config_keys = {key for found in annotations for key in found}
        self._numbers: dict[str, int] = {}
        values = {
            *_values_at("value", list(_values_at("env", configs))),
            *(value for found in annotations for value in found.values()),
        }
        # A variable often names a namespace, and a finding must still name it.
        secret = {str(value) for value in values if value} - {obj.name for obj in objects}
        secret -= {obj.namespace for obj in objects}
        patterns = [
            re.escape(value) if len(value) >= _SHORT else rf"(?<=[\"'=]){re.escape(value)}(?!\w)"
            for value in sorted(secret, key=len, reverse=True)
        ]
        self._secret = re.compile("|".join([*patterns, _URL_LOGIN.pattern]))

    def scrub(self, text: str) -> str:
        return self._secret.sub(f"{MASK}>", text)

    def masked(self, value: Any, configurable: bool = False) -> Any:
        if isinstance(value, list):
            return [self.masked(item, configurable) for item in value]
        if not isinstance(value, dict):
            return _URL_LOGIN.sub(f"{MASK}>", value) if isinstance(value, str) else value
        if value.get("kind") == "Secret":
            value = value | {key: self._all(value[key]) for key in value.keys() & {"data", "stringData"}}
        return {key: self._field(key, item, configurable) for key, item in value.items()}

    def _field(self, key: str, value: Any, configurable: bool) -> Any:
        match key, value:
            case "env", list():
                return [
                    item | {"value": self._mask(item["value"])} if dig(item, "value") else item
                    for item in value
                ]
            case "annotations", dict():
                return {
                    name: self._mask(text) if self._is_config(name, configurable) else self.masked(text)
                    for name, text in value.items()
                    if not COPIES.search(name)
                }
            case "message", str():
                return self.scrub(value)
            case "manifest", str():  # Of a plan's step.
                return self._embedded(value)
            case "catalog.json", str():  # Of a catalog that we serve.
                return _INLINE_OBJECT.sub(self._inline_object, value)
            case "catalog.json.gz", str():
                return self._packed_catalog(value)
        if key in _FREE_FORM and configurable:
            return self._all(value)
        return self.masked(value, configurable or key in _CONFIGURABLE)

    def _is_config(self, annotation: str, configurable: bool) -> bool:
        return annotation in self._config_keys or (configurable and not annotation.startswith("olm."))

    def _mask(self, value: object) -> str:
        return f"{MASK} {self._numbers.setdefault(str(value), len(self._numbers) + 1)}>"

    def _all(self, values: Any) -> Any:
        return {key: self._mask(value) for key, value in values.items()} if isinstance(values, dict) else None

    def _embedded(self, text: str) -> str:
        """An object as JSON, byte for byte if there is nothing to mask. What cannot be read is left out."""
        try:
            manifest = json.loads(text)
        except ValueError:
            return text and self._mask(text)
        masked = self.masked(manifest)
        return text if masked == manifest else json.dumps(masked, separators=(",", ":"))

    def _inline_object(self, found: re.Match[str]) -> str:
        try:
            return base64.b64encode(self._embedded(base64.b64decode(found[0]).decode()).encode()).decode()
        except ValueError:
            return ""

    def _packed_catalog(self, packed: str) -> str:
        try:
            text = gzip.decompress(base64.b64decode(packed)).decode()
        except (ValueError, OSError, EOFError, zlib.error):
            return ""
        masked = _INLINE_OBJECT.sub(self._inline_object, text)
        return packed if masked == text else base64.b64encode(gzip.compress(masked.encode())).decode()


def _config_of(ours: Object) -> Any:
    """Most of a bundle's pod is its author's, such as the image that a finding has to name."""
    return applied_config(ours) if PACKAGE_LABEL in ours.labels else dig(ours.manifest, "spec", "template")


def _values_at(key: str, value: Any) -> Iterator[Any]:
    """Every value of that key, at any depth."""
    if isinstance(value, dict) and key in value:
        yield value[key]
    for item in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _values_at(key, item)
