"""A cluster, as a few verbs over plain dicts."""

from __future__ import annotations

import builtins
import json
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from functools import partial
from typing import Any, cast
from urllib.parse import quote, urlencode

import urllib3

from kubectl_olm.cached import fetched_once
from kubectl_olm.cluster.connection import Connection, endpoint_of
from kubectl_olm.cluster.failures import (
    Action,
    ForbiddenError,
    NotFoundError,
    StaleError,
    failure,
    is_unserved,
    not_permitted,
    server_failure,
)
from kubectl_olm.cluster.kinds import KNOWN, OLM_V0, OLM_V1, Kind, Resource, api_path, resource_of
from kubectl_olm.cluster.parallel import side_by_side
from kubectl_olm.cluster.transport import Reply, Transport, reply_of
from kubectl_olm.errors import UsageError
from kubectl_olm.model.objects import MANAGER, Manifest, Object, dig, filled, trim_managers

__all__ = ["Cluster", "ForbiddenError", "NotFoundError", "Resource", "StaleError"]

PAGE_SIZE = 500

_BASICS = (
    "/version",
    *(api_path(KNOWN[kind].group_version) for kind in ("Subscription", "ClusterExtension", "ClusterVersion")),
)
_METHODS = {"get": "GET", "list": "GET", "create": "POST", "patch": "PATCH", "delete": "DELETE"}


class Changes:
    """The events of one watch, each a type and an object. StaleError says that some may have been missed."""

    def __init__(self, response: urllib3.BaseHTTPResponse, resource: Resource) -> None:
        self._response, self._resource = response, resource

    def __iter__(self) -> Iterator[tuple[str, Manifest]]:
        with suppress(urllib3.exceptions.HTTPError, OSError, ValueError, KeyError), closing(self._response):
            for event in map(json.loads, cast(urllib3.HTTPResponse, self._response)):
                if event["type"] == "ERROR":  # Such as a version that has expired.
                    break
                yield event["type"], _tidied(event["object"], self._resource)
            else:
                return
        raise StaleError("stale", f"the watch on {self._resource} broke off")

    def stop(self) -> None:
        """End the watch from another thread."""
        with suppress(OSError, ValueError, RuntimeError):  # It may have ended by itself.
            self._response.shutdown()


class Cluster:
    """A client of one cluster, safe to share between threads. Nothing is sent until a verb is called."""

    def __init__(self, connection: Connection) -> None:
        self.transport = Transport(endpoint_of(connection), connection.request_timeout)
        self.context = self.transport.endpoint.context
        self.on_write: builtins.list[Callable[[Manifest], None]] = []  # Each gets every object that we write.

    def get(self, kind: Kind, namespace: str | None, name: str) -> Manifest | None:
        action = _action("get", resource_of(kind), namespace, name)
        reply = self._send(action)
        return None if _is_absent(action, reply) else self._manifest(action, reply)

    def list(
        self, kind: Kind, namespace: str | None = None, selector: str = "", *, fields: str = ""
    ) -> builtins.list[Manifest]:
        """Return the objects that match a label selector and a field selector, in one namespace or in all."""
        return self.list_at_version(kind, namespace, selector, fields)[0]

    def list_at_version(
        self, kind: Kind, namespace: str | None, selector: str, fields: str
    ) -> tuple[builtins.list[Manifest], str]:
        """Return the objects, and the version from which a watch goes on, if the kind is served."""
        action = _action("list", resource_of(kind), namespace)
        query = {"labelSelector": selector, "fieldSelector": fields, "limit": PAGE_SIZE}
        items: list[Manifest] = []
        while True:
            reply = self._send(action, query)
            if reply.status == 410 and query.get("continue"):  # The pages have expired: take all at once.
                items, reply = [], self._send(action, query | {"limit": 0, "continue": ""})
            if _is_absent(action, reply):
                return [], ""
            page = self._body(action, reply)
            items += [_tidied(item, action.resource) for item in page.get("items") or ()]
            query["continue"] = dig(page, "metadata", "continue")
            if not query["continue"]:
                return items, str(dig(page, "metadata", "resourceVersion") or "")

    def watch(
        self, kind: Kind, namespace: str | None, selector: str, fields: str, since: str, seconds: int
    ) -> Changes:
        """Return the changes after a version, as they come, for so many seconds."""
        action = _action("watch", resource_of(kind), namespace)
        query = {
            "labelSelector": selector,
            "fieldSelector": fields,
            "resourceVersion": since,
            "timeoutSeconds": seconds,
        }
        parameters = urlencode(filled(watch="true", allowWatchBookmarks="true", **query))
        response = self.transport.open_stream(f"{path_of(action)}?{parameters}", seconds)
        if response.status != 200:
            raise failure(action, reply_of(response.status, response.read()), self.context)
        return Changes(response, action.resource)

    def apply(self, manifest: Manifest, *, dry_run: bool = False, force: bool = False) -> Manifest:
        """Apply on the server. With `force`, take over the fields that other managers have set."""
        action = self._action_on("patch", manifest)
        query = {"fieldManager": MANAGER, "fieldValidation": "Strict"}
        query |= {"dryRun": "All" if dry_run else "", "force": "true" if force else ""}
        applied = self._manifest(action, self._send(action, query, manifest, "application/apply-patch+yaml"))
        return applied if dry_run else self._written(applied)

    def patch(
        self, target: Manifest, patch: dict[str, Any], *, subresource: str = "", guarded: bool = True
    ) -> Manifest:
        """Send a merge patch. StaleError says that the target is gone or, if guarded, has changed."""
        action = self._action_on("patch", target)._replace(subresource=subresource)
        if guarded:
            guard = {"resourceVersion": target["metadata"]["resourceVersion"]}
            patch = patch | {"metadata": patch.get("metadata", {}) | guard}
        reply = self._send(action, {"fieldManager": MANAGER}, patch, "application/merge-patch+json")
        return self._written(self._manifest(action, reply))

    def delete(
        self, target: Manifest, *, guarded: bool = False, dry_run: bool = False, orphan: bool = False
    ) -> bool:
        """Delete an object, and say whether it was there.

        If guarded, StaleError says that it has changed. `orphan` keeps what it owns.
        """
        action = self._action_on("delete", target)
        policy = "Orphan" if orphan else "Background"
        options: Manifest = {"propagationPolicy": policy, "dryRun": ["All"] if dry_run else []}
        if guarded:
            options["preconditions"] = {key: target["metadata"][key] for key in ("uid", "resourceVersion")}
        reply = self._send(action, body=options)
        return not _is_absent(action, reply) and bool(self._body(action, reply))

    def can(self, verb: str, kind: Kind, namespace: str | None, subresource: str = "") -> bool:
        asked = _action(verb, resource_of(kind), namespace)
        attributes = {"verb": verb, "group": asked.resource.group, "resource": asked.resource.plural}
        attributes |= {"namespace": asked.namespace, "subresource": subresource}
        action = Action("create", KNOWN["SelfSubjectAccessReview"])
        review = _tidied({"spec": {"resourceAttributes": attributes}}, action.resource)
        return bool(dig(self._body(action, self._send(action, body=review)), "status", "allowed"))

    def require(self, verb: str, kind: Kind, namespace: str | None, subresource: str = "") -> None:
        """Fail now as that request would later."""
        if not self.can(verb, kind, namespace, subresource):
            raise not_permitted(_action(verb, resource_of(kind), namespace)._replace(subresource=subresource))

    def serves(self, kind: Kind) -> bool:
        resource = resource_of(kind)
        return any(served.plural == resource.plural for served in self._discover(resource.group_version))

    def resources_in(self, group: str) -> builtins.list[Resource]:
        """Return what an API group serves, in each of its versions."""
        reply = self.transport.send("GET", f"/apis/{group}")
        if not reply.ok and reply.status != 404:
            raise server_failure(reply, self.context)
        versions = (version["groupVersion"] for version in reply.body.get("versions", ()))
        return [resource for version in versions for resource in self._discover(version)]

    def version(self) -> str:
        """Return the API server's version, such as v1.34.3."""
        reply = self._basics["/version"]
        if not reply.ok:
            raise server_failure(reply, self.context)
        return str(reply.body.get("gitVersion", ""))

    @fetched_once
    def _basics(self) -> dict[str, Reply]:
        """The answers that nearly every command needs first, in one round trip."""
        replies = side_by_side(partial(self.transport.send, "GET"), _BASICS)
        for reply in replies:
            if not reply.ok and reply.status not in (403, 404):  # It may pass, so it must not be kept.
                raise server_failure(reply, self.context)
        return dict(zip(_BASICS, replies, strict=True))

    def _discover(self, group_version: str) -> builtins.list[Resource]:
        path = api_path(group_version)
        reply = self._basics[path] if path in _BASICS else self.transport.send("GET", path)
        if not reply.ok and reply.status != 404:
            raise server_failure(reply, self.context)
        served = [entry for entry in reply.body.get("resources", ()) if "/" not in entry["name"]]
        return [
            Resource(group_version, entry["name"], entry["kind"], entry["namespaced"]) for entry in served
        ]

    def _written(self, manifest: Manifest) -> Manifest:
        for listener in self.on_write:
            listener(manifest)
        return manifest

    def _action_on(self, verb: str, manifest: Manifest) -> Action:
        target, group_version = Object(manifest), manifest["apiVersion"]
        resource = KNOWN.get(target.kind)
        if not resource or resource.group_version != group_version:
            resource = next(
                (served for served in self._discover(group_version) if served.kind == target.kind), None
            )
        if not resource:
            raise failure(
                Action(verb, Resource(group_version, "", target.kind)), Reply(404, {}), self.context
            )
        return _action(verb, resource, target.namespace, target.name)

    def _send(
        self,
        action: Action,
        query: dict[str, Any] | None = None,
        body: Manifest | None = None,
        content_type: str = "application/json",
    ) -> Reply:
        parameters = urlencode({key: value for key, value in (query or {}).items() if value})
        url = f"{path_of(action)}?{parameters}".removesuffix("?")
        return self.transport.send(_METHODS[action.verb], url, body, content_type)

    def _body(self, action: Action, reply: Reply) -> dict[str, Any]:
        if not reply.ok:
            raise failure(action, reply, self.context)
        return reply.body

    def _manifest(self, action: Action, reply: Reply) -> Manifest:
        return _tidied(self._body(action, reply), action.resource)


def path_of(action: Action) -> str:
    scope = ["namespaces", action.namespace] if action.namespace else []
    parts = [*scope, action.resource.plural, action.name, action.subresource]
    return "/".join(
        [api_path(action.resource.group_version), *(quote(part, safe=":") for part in parts if part)]
    )


def _action(verb: str, resource: Resource, namespace: str | None, name: str | None = None) -> Action:
    namespace = (namespace or "") if resource.namespaced else ""
    # In a URL these would stand for other objects, or for all of them.
    for part in (namespace or None, name):
        if part is not None and (part in ("", ".", "..") or "/" in part or "%" in part):
            raise UsageError("invalid-name", f"{part!r} cannot be a name in Kubernetes", "check its spelling")
    return Action(verb, resource, namespace, name or "")


def _is_absent(action: Action, reply: Reply) -> bool:
    """Say whether there is no such object. An unserved kind has none, but no OLM is an error."""
    return reply.status == 404 and not (is_unserved(reply) and action.resource.group in (OLM_V0, OLM_V1))


def _tidied(manifest: Manifest, resource: Resource) -> Manifest:
    trim_managers(manifest.get("metadata", {}), may_be_shipped=resource.group != OLM_V0)
    return {"apiVersion": resource.group_version, "kind": resource.kind, **manifest}
