"""Images on their way somewhere: a tar stream of only the blobs that are wanted there."""

import hashlib
import io
import json
import tarfile
from collections.abc import Iterable, Iterator, Sequence

from boatyard.errors import BoatyardError
from boatyard.images.archive import Blob, Image

CHUNK = 2**20
_OCI = "application/vnd.oci.image"


class Parcel:
    """What `receive` in the guest's images.sh reads. `survey` is what its `survey` printed."""

    def __init__(self, images: Sequence[Image], survey: str, *, replace: bool = True) -> None:
        lines = [line.split() for line in survey.splitlines()]
        stored = {words[0] for words in lines if len(words) == 1}
        loaded = {words[0]: words[1] for words in lines if len(words) == 2}
        latest = {name: image for image in images for name in image.names}
        self._manifests = {
            name: manifest
            for name, image in latest.items()
            if (manifest := _manifest(image)).digest != loaded.get(name) and (replace or name not in loaded)
        }
        self.names = list(self._manifests)
        """Those that the node will gain, or that will change."""
        missing = (blob for name in self.names for blob in latest[name].blobs if blob.digest not in stored)
        # Manifests go last, so that a stream that is cut short names nothing.
        self._blobs = _distinct([*missing, *self._manifests.values()])
        self.size = sum(blob.size for blob in self._blobs)

    def __iter__(self) -> Iterator[bytes]:
        named = (f"{name} {manifest.digest}" for name, manifest in self._manifests.items())
        yield f"{self.size} {' '.join(named)}\n".encode()
        yield from _tar({_path(blob): blob for blob in self._blobs})


def docker_archive(name: str, image: Image) -> Iterator[bytes]:
    listing = {"RepoTags": [name], "Config": _path(image.config), "Layers": list(map(_path, image.layers))}
    return _tar({_path(blob): blob for blob in image.blobs} | {"manifest.json": _json("", [listing])})


def framed(header: tarfile.TarInfo, content: Iterable[bytes]) -> Iterator[bytes]:
    """One member of a tar stream. tarfile would want to do the writing, and say nothing until it was done."""
    yield header.tobuf(tarfile.GNU_FORMAT)
    yield from content
    if padding := -header.size % tarfile.BLOCKSIZE:
        yield bytes(padding)


def _manifest(image: Image) -> Blob:
    """Written afresh, so that an image has one digest whichever kind of archive it came in."""

    def described(blob: Blob) -> dict[str, object]:
        return {"mediaType": f"{_OCI}.{blob.kind}", "digest": blob.digest, "size": blob.size}

    kind = "manifest.v1+json"
    parts = {"config": described(image.config), "layers": list(map(described, image.layers))}
    return _json(kind, {"schemaVersion": 2, "mediaType": f"{_OCI}.{kind}", **parts})


def _json(kind: str, body: object) -> Blob:
    data = json.dumps(body, separators=(",", ":")).encode()
    return Blob(f"sha256:{hashlib.sha256(data).hexdigest()}", kind, len(data), io.BytesIO(data), 0)


def _distinct(blobs: Iterable[Blob]) -> list[Blob]:
    return list({blob.digest: blob for blob in blobs}.values())


def _path(blob: Blob) -> str:
    return "blobs/" + blob.digest.replace(":", "/")


def _tar(members: dict[str, Blob]) -> Iterator[bytes]:
    for path, blob in members.items():
        header = tarfile.TarInfo(path)
        header.size, header.mode = blob.size, 0o444
        yield from framed(header, _checked(blob))
    yield bytes(2 * tarfile.BLOCKSIZE)


def _checked(blob: Blob) -> Iterator[bytes]:
    """Checked here, where it is quick, and before the last of it goes: a node takes a large blob on trust."""
    blob.file.seek(blob.offset)
    digest = hashlib.sha256()
    for start in range(0, blob.size, CHUNK):
        digest.update(chunk := blob.file.read(min(CHUNK, blob.size - start)))
        if start + CHUNK >= blob.size and f"sha256:{digest.hexdigest()}" != blob.digest:
            raise BoatyardError(
                f"The archive is damaged: its layer {blob.digest[:19]} has the wrong checksum. Make it again."
            )
        yield chunk
