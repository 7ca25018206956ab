"""A catalog image, made without a container runtime and put in a registry or an OCI layout.

Nothing in the image depends on the time or the machine, so the same files give the same digest.
"""

import gzip
import hashlib
import io
import json
import tarfile
from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from kubectl_olm.errors import RefusedError, UsageError, unopenable
from kubectl_olm.model.image import ImageReference
from kubectl_olm.model.objects import Manifest, dig
from kubectl_olm.sources.images.image import Descriptor, Image, fetch_manifest, small, well_formed
from kubectl_olm.sources.images.layout import TAG_ANNOTATION
from kubectl_olm.sources.images.pull import CONFIGS_LABEL
from kubectl_olm.sources.options import SourceOptions
from kubectl_olm.sources.origins import LayoutImage
from kubectl_olm.sources.writing import write_files

CONFIGS = "/configs"
_OCI = "application/vnd.oci.image"
_DOCKER_LAYER = "application/vnd.docker.image.rootfs.diff.tar.gzip"
# With no --cache-dir: opm exits if the cache that it names was not built into the image.
_SERVE = {"Entrypoint": ["/bin/opm"], "Cmd": ["serve", CONFIGS]}


class Part(NamedTuple):
    """A layer, a config, a manifest or an index."""

    media_type: str
    content: bytes

    @staticmethod
    def of(kind: str, value: Manifest) -> "Part":
        return Part(
            f"{_OCI}.{kind}.v1+json", json.dumps(value, separators=(",", ":"), sort_keys=True).encode()
        )

    @property
    def digest(self) -> str:
        return _digest(self.content)

    @property
    def descriptor(self) -> Manifest:
        return {"mediaType": self.media_type, "digest": self.digest, "size": len(self.content)}

    @property
    def is_manifest(self) -> bool:
        return self.media_type in (f"{_OCI}.manifest.v1+json", f"{_OCI}.index.v1+json")


def catalog_image(files: Mapping[str, str], architectures: Sequence[str], base: Image | None) -> list[Part]:
    """The image's parts, each after those that it names. The last one stands for the image.

    `files` go into /configs. On a `base` that has opm, the image serves itself.
    """
    archive = _archive(files, hide_lower=base is not None)
    layer = Part(f"{_OCI}.layer.v1.tar+gzip", _gzipped(archive))
    parts, listed = [layer], []
    for architecture in architectures:
        platform: Manifest = {"architecture": architecture, "os": "linux"}
        lower, config = _base_parts(base, architecture) if base else ([], platform)
        settings = config.get("config") or {}
        labels = (settings.get("Labels") or {}) | {CONFIGS_LABEL: CONFIGS}
        additions: Manifest = {
            "config": settings | {"Labels": labels} | (_SERVE if base else {}),
            "rootfs": {
                "type": "layers",
                "diff_ids": [*(dig(config, "rootfs", "diff_ids") or ()), _digest(archive)],
            },
        }
        described = Part.of("config", {key: config[key] for key in config if key != "history"} | additions)
        layers = [part.descriptor for part in (*lower, layer)]
        manifest = _manifest("manifest", config=described.descriptor, layers=layers)
        parts += [*lower, described, manifest]
        listed.append(manifest.descriptor | {"platform": platform})
    return list(dict.fromkeys(parts + [_manifest("index", manifests=listed)] * (len(listed) > 1)))


def _digest(content: bytes) -> str:
    return f"sha256:{hashlib.sha256(content).hexdigest()}"


def _manifest(kind: str, **fields: Any) -> Part:
    return Part.of(kind, {"schemaVersion": 2, "mediaType": f"{_OCI}.{kind}.v1+json", **fields})


def _archive(files: Mapping[str, str], hide_lower: bool) -> bytes:
    """A tar file in which every entry is root's, from 1970, and readable by the user that OLM runs as."""
    root = PurePosixPath(CONFIGS.lstrip("/"))
    contents = {root / name: text.encode() for name, text in files.items()}
    contents |= {root / ".wh..wh..opq": b""} if hide_lower else {}  # A base may hold a catalog of its own.
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w") as archive:
        for path in sorted({*contents, *(folder for file in contents for folder in file.parents[:-1])}):
            entry = tarfile.TarInfo(str(path))
            if path in contents:
                entry.size = len(contents[path])
            else:
                entry.type, entry.mode = tarfile.DIRTYPE, 0o755
            archive.addfile(entry, io.BytesIO(contents.get(path, b"")))
    return stream.getvalue()


def _gzipped(content: bytes) -> bytes:
    stream = io.BytesIO()
    with gzip.GzipFile(fileobj=stream, mode="wb", compresslevel=6, mtime=0) as packer:
        packer.write(content)  # `gzip.compress` would put the kind of operating system in the header.
    return stream.getvalue()


def _base_parts(base: Image, architecture: str) -> tuple[list[Part], Manifest]:
    """The base's layers and config for one architecture."""

    def fits(platform: Any) -> bool:
        return (dig(platform, "os"), dig(platform, "architecture")) == ("linux", architecture)

    with well_formed(base.name):
        manifest = json.loads(fetch_manifest(base.name, base.store, base.digest)[1])
        for listed in manifest.get("manifests") or ():
            if fits(listed.get("platform")):
                manifest = json.loads(fetch_manifest(base.name, base.store, Descriptor.of(listed).digest)[1])
                break
        if "config" in manifest:
            config = json.loads(small(base.download(Descriptor.of(manifest["config"])), base.name))
            if fits(config):
                return [_copied(base, layer) for layer in manifest["layers"]], config
    message = f"{base.name} has no image for linux/{architecture}"
    raise RefusedError("bad-image", message, "choose another --arch or --base-image")


def _copied(base: Image, layer: Manifest) -> Part:
    media_type = f"{_OCI}.layer.v1.tar+gzip" if layer["mediaType"] == _DOCKER_LAYER else layer["mediaType"]
    return Part(media_type, b"".join(base.download(Descriptor.of(layer))))


def push(parts: Sequence[Part], destination: LayoutImage | ImageReference, options: SourceOptions) -> None:
    """The tag moves last, in one step, so a push that is cut off leaves it where it was."""
    if isinstance(destination, LayoutImage):
        _write_layout(parts, destination.folder, destination.tag or "latest")
    else:
        _upload(parts, destination, options)


def _upload(parts: Sequence[Part], image: ImageReference, options: SourceOptions) -> None:
    from kubectl_olm.sources.images.registry import Registry

    def send(method: str, location: str, content_type: str, content: bytes, **query: str) -> str:
        """Returns where the upload goes on."""
        headers = {"Content-Type": content_type}
        with registry.request(method, location, data=content, headers=headers, params=query) as response:
            if response.status_code in (400, 404, 405, 413, 415):
                said = " ".join(next(response.iter_content(300), b"").decode(errors="replace").split())
                message = f"{image.registry} refuses the push to {image.repository} ({response.status_code})"
                hint = "check that the repository exists, takes OCI images, and lets this tag move"
                raise RefusedError("push-refused", message, hint, details=[said] if said else [])
            if not response.ok:
                raise registry.refusal(response, location)
            return response.headers.get("Location", "")

    with closing(Registry(image.registry, image.repository, options, "pull,push")) as registry:
        for part in parts:
            if part.is_manifest:
                name = image.tag or "latest" if part is parts[-1] else part.digest
                send("PUT", f"manifests/{name}", *part)
                continue
            with registry.request("HEAD", f"blobs/{part.digest}") as known:
                if known.ok:
                    continue
            upload = send("POST", "blobs/uploads/", "application/octet-stream", b"")
            send("PUT", upload, "application/octet-stream", part.content, digest=part.digest)


def _write_layout(parts: Sequence[Part], folder: Path, tag: str) -> None:
    index_file = folder / "index.json"
    try:
        if folder.exists() and not (folder / "oci-layout").is_file() and any(folder.iterdir()):
            message = f"{folder} is not an OCI layout, and not empty"
            raise UsageError("cannot-write", message, "name a new folder")
        text = index_file.read_bytes() if index_file.exists() else b'{"schemaVersion": 2}'
    except OSError as error:
        raise unopenable(folder, error) from None
    with well_formed(f"oci:{folder}"):
        index = json.loads(text)
        kept = [
            image
            for image in index.get("manifests") or ()
            if dig(image, "annotations", TAG_ANNOTATION) != tag
        ]
    index["manifests"] = [*kept, parts[-1].descriptor | {"annotations": {TAG_ANNOTATION: tag}}]
    blobs = {folder.joinpath("blobs", *part.digest.split(":")): part.content for part in parts}
    layout = folder / "oci-layout", '{"imageLayoutVersion": "1.0.0"}'
    write_files([layout, *blobs.items(), (index_file, json.dumps(index))])
