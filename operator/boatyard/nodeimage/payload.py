"""The second stage of a build: kubernetes.tar and image.json, which hold all that one version adds."""

import json
import tempfile
from dataclasses import dataclass
from pathlib import Path

from boatyard.nodeimage.archives import ARCHITECTURE, write_container_image, write_tar
from boatyard.sources.programs import COREDNS_VERSION

REPOSITORY = "boatyard.local"
PAUSE_TAGS = ("3.10", "3.10.1")
"""containerd's configuration names the first. kubeadm looks for one or the other, by its version."""


@dataclass(frozen=True)
class Container:
    program: Path
    tags: tuple[str, ...]
    base_layers: tuple[Path, ...] = ()


def write(directory: Path, version: str, kubernetes: Path, coredns: Path, debian: Path) -> None:
    etcd_version = (debian / "etcd-version").read_text().strip()
    libc, nft, tag = debian / "libc.tar", debian / "nft.tar", f"v{version}"
    containers = {
        **{
            name: Container(kubernetes / name, (tag,), (libc,))
            for name in ("kube-apiserver", "kube-controller-manager", "kube-scheduler")
        },
        "kube-proxy": Container(kubernetes / "kube-proxy", (tag,), (libc, nft)),
        "etcd": Container(debian / "etcd", (f"{etcd_version}-0",), (libc,)),
        "coredns": Container(coredns, (f"v{COREDNS_VERSION}",)),
        "pause": Container(debian / "catatonit", PAUSE_TAGS),
    }
    manifest = {
        "kubernetesVersion": version,
        "architecture": ARCHITECTURE,
        "imageRepository": REPOSITORY,
        "etcdVersion": etcd_version,
        "corednsVersion": COREDNS_VERSION,
        "images": {name: _references(name, container)[0] for name, container in containers.items()},
    }
    (directory / "image.json").write_text(json.dumps(manifest, indent=2) + "\n")
    with tempfile.TemporaryDirectory(dir=directory) as scratch:
        members = {
            "image.json": directory / "image.json",
            **{f"bin/{name}": kubernetes / name for name in ("kubeadm", "kubelet", "kubectl")},
            **{f"images/{name}.tar": _archive(Path(scratch), name, c) for name, c in containers.items()},
        }
        write_tar(directory / "kubernetes.tar", members)


def _references(name: str, container: Container) -> list[str]:
    return [f"{REPOSITORY}/{name}:{tag}" for tag in container.tags]


def _archive(scratch: Path, name: str, container: Container) -> Path:
    program = f"usr/local/bin/{name}"
    files: dict[str, bytes | Path] = {program: container.program}
    entrypoint, command = [f"/{program}"], []
    if name == "pause":
        # `kubeadm upgrade` runs this image with the argument -v. With no entrypoint, that names a program.
        files["usr/local/bin/-v"] = f"#!/{program} -V\n".encode()
        entrypoint, command = [], [f"/{program}", "-P"]
    layer = write_tar(scratch / "layer.tar", files)
    return write_container_image(
        scratch / f"{name}.tar",
        _references(name, container),
        layers=[*container.base_layers, layer],
        entrypoint=entrypoint,
        command=command,
    )
