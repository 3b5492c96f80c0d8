"""Writes tar archives whose bytes depend only on their members, and container images among them."""

import hashlib
import io
import json
import tarfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

ARCHITECTURE = "amd64"
OCI = "application/vnd.oci.image"


def write_tar(path: Path, members: Mapping[str, bytes | Path]) -> Path:
    """Root owns every member, and programs are executable, whatever an installer did to their modes."""
    with tarfile.open(path, "w") as archive:
        for name, content in members.items():
            with content.open("rb") if isinstance(content, Path) else io.BytesIO(content) as file:
                member = tarfile.TarInfo(name)
                member.mode = 0o755 if file.read(4).startswith((b"#!", b"\x7fELF")) else 0o644
                member.size = file.seek(0, io.SEEK_END)
                file.seek(0)
                archive.addfile(member, file)
    return path


def write_container_image(
    path: Path,
    names: Sequence[str],
    layers: Sequence[Path],
    entrypoint: Sequence[str],
    command: Sequence[str] = (),
    **settings: object,
) -> Path:
    """An OCI archive. Its layers are not compressed, which would slow an emulated guest."""
    blobs: dict[str, bytes | Path] = {}

    def add(kind: str, content: bytes | Path) -> dict[str, Any]:
        data = content.read_bytes() if isinstance(content, Path) else content
        digest = hashlib.sha256(data).hexdigest()
        blobs[f"blobs/sha256/{digest}"] = content
        return {"mediaType": f"{OCI}.{kind}", "digest": f"sha256:{digest}", "size": len(data)}

    described = [add("layer.v1.tar", layer) for layer in layers]
    config = _json(
        architecture=ARCHITECTURE,
        os="linux",
        config={"Entrypoint": entrypoint, "Cmd": command, "Env": ["PATH=/usr/local/bin:/usr/sbin"]}
        | settings,
        rootfs={"type": "layers", "diff_ids": [layer["digest"] for layer in described]},
    )
    manifest = add(
        "manifest.v1+json",
        _json(
            schemaVersion=2,
            mediaType=f"{OCI}.manifest.v1+json",
            config=add("config.v1+json", config),
            layers=described,
        ),
    )
    named = [manifest | {"annotations": {"io.containerd.image.name": name}} for name in names]
    index = _json(schemaVersion=2, manifests=named)
    return write_tar(path, {"oci-layout": _json(imageLayoutVersion="1.0.0"), "index.json": index, **blobs})


def _json(**fields: object) -> bytes:
    return json.dumps(fields).encode()
