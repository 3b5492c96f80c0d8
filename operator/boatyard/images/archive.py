"""Finds the images in an uncompressed Docker or OCI archive, without reading their layers."""

import hashlib
import itertools
import json
import posixpath
import re
import tarfile
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO, Any, cast

from boatyard.errors import BoatyardError
from boatyard.images import references

PLATFORM = "linux/amd64"
CURE = "Make one with `docker save IMAGE -o FILE` or `podman save`."
_LARGEST_JSON, _MOST_FILES = 2**24, 50_000
_COMPRESSIONS = {b"\x1f\x8b": "+gzip", b"\x28\xb5\x2f\xfd": "+zstd"}
_SIGNS_OF_DAMAGE = (
    *(tarfile.TarError, ValueError, LookupError, TypeError, AttributeError, RecursionError),
    *(OverflowError, MemoryError),  # from a header that claims an absurd size
)


@dataclass(frozen=True)
class Blob:
    digest: str
    kind: str
    """Its media type, after application/vnd.oci.image."""
    size: int
    file: IO[bytes]
    offset: int


@dataclass(frozen=True)
class Image:
    names: tuple[str, ...]
    """In full. An archive need not give any."""
    config: Blob
    layers: tuple[Blob, ...]

    @property
    def blobs(self) -> tuple[Blob, ...]:
        return self.config, *self.layers

    @property
    def size(self) -> int:
        return sum(blob.size for blob in self.blobs)


def read(file: IO[bytes], label: str) -> list[Image]:
    """The images last as long as the file is open. `label` is what messages call it."""
    try:
        with tarfile.open(fileobj=file, mode="r:") as tar:
            return _Reader(tar, file, label).images()
    except _SIGNS_OF_DAMAGE:
        raise damaged(label) from None


def damaged(label: str) -> BoatyardError:
    return BoatyardError(f"{label} is not an image archive, or it is damaged. {CURE}")


class _Reader:
    def __init__(self, tar: tarfile.TarFile, file: IO[bytes], label: str) -> None:
        self._tar, self._file, self._label = tar, file, label
        members = list(itertools.islice(tar, _MOST_FILES + 1))
        if len(members) > _MOST_FILES:
            raise BoatyardError(f"{label} has over {_MOST_FILES:,} files, so it is no image archive. {CURE}")
        self._members = {posixpath.normpath(member.name): member for member in members}
        self._other_platforms: set[str] = set()

    def images(self) -> list[Image]:
        if not self._members.keys() & {"index.json", "manifest.json"}:
            raise BoatyardError(f"{self._label} holds no Docker or OCI image. {CURE}")
        # An archive may have both. Only the index has every platform, but some Dockers leave it empty.
        found = list(self._from_index()) or list(self._from_manifest())
        if not found and self._other_platforms:
            raise BoatyardError(
                f"{self._label} is for {', '.join(sorted(self._other_platforms))}, and nodes are {PLATFORM}. "
                f"Build or pull it with --platform {PLATFORM}."
            )
        if not found:
            raise damaged(self._label)
        return found

    def _from_index(self) -> Iterator[Image]:
        for entry in self._json("index.json")["manifests"] or () if "index.json" in self._members else ():
            notes = entry.get("annotations", {})
            reference = notes.get("org.opencontainers.image.ref.name", "")
            # Without a colon or a slash it is only a tag.
            name = notes.get("io.containerd.image.name", reference if re.search("[:/]", reference) else "")
            if image := next(self._below(entry, [name] if name else [], set()), None):
                yield image

    def _below(self, entry: dict[str, Any], names: list[str], seen: set[str]) -> Iterator[Image]:
        # An index lists platforms that were never pulled.
        if (path := _path(entry)) not in self._members or path in seen:
            return
        seen.add(path)
        body = self._json(path)
        for child in body.get("manifests", ()):
            yield from self._below(child, names, seen)
        if "config" in body and _path(body["config"]) in self._members:
            yield from self._image(names, _path(body["config"]), [_path(layer) for layer in body["layers"]])

    def _from_manifest(self) -> Iterator[Image]:
        for entry in self._json("manifest.json") if "manifest.json" in self._members else ():
            yield from self._image(entry.get("RepoTags") or [], entry["Config"], entry["Layers"] or [])

    def _image(self, names: list[str], config_path: str, layer_paths: list[str]) -> Iterator[Image]:
        config = self._json(config_path)
        platform = f"{config.get('os', 'unknown')}/{config.get('architecture', 'unknown')}"
        if platform == PLATFORM:
            layers = zip(layer_paths, config["rootfs"].get("diff_ids") or (), strict=True)
            yield Image(
                tuple(map(references.full, names)),
                self._blob(config_path, "config.v1+json", None),
                tuple(self._layer(*layer) for layer in layers),
            )
        elif "unknown" not in platform:  # that is an attestation
            self._other_platforms.add(platform)

    def _layer(self, path: str, uncompressed_digest: str) -> Blob:
        start = self._open(path).read(4)
        suffix = next((suffix for magic, suffix in _COMPRESSIONS.items() if start.startswith(magic)), "")
        named = ":".join(path.split("/")[-2:])
        return self._blob(path, f"layer.v1.tar{suffix}", named if suffix else uncompressed_digest)

    def _blob(self, path: str, kind: str, digest: str | None) -> Blob:
        """A digest that the archive states is checked when the blob is sent."""
        if not (digest and re.fullmatch("sha256:[0-9a-f]{64}", digest)):
            digest = "sha256:" + hashlib.file_digest(cast(Any, self._open(path)), "sha256").hexdigest()
        member = self._member(path)
        return Blob(digest, kind, member.size, self._file, member.offset_data)

    def _json(self, path: str) -> Any:
        if self._member(path).size > _LARGEST_JSON:
            raise BoatyardError(f"{self._label} has an index, manifest or configuration of over 16 MiB.")
        return json.loads(self._open(path).read())

    def _open(self, path: str) -> IO[bytes]:
        stream = self._tar.extractfile(self._member(path))
        assert stream
        return stream

    def _member(self, path: str) -> tarfile.TarInfo:
        """Docker writes a layer that is used twice as a link."""
        member = self._members[posixpath.normpath(path)]
        if member.issym():
            return self._member(posixpath.join(posixpath.dirname(member.name), member.linkname))
        if member.islnk():
            return self._member(member.linkname)
        if not member.isreg() or member.issparse():
            raise ValueError(path)
        return member


def _path(entry: dict[str, Any]) -> str:
    return "blobs/" + str(entry["digest"]).replace(":", "/")
