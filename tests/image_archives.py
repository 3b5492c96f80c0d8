"""Image archives as other tools write them. A layer is any bytes."""

import gzip
import hashlib
import io
import json
import tarfile

OCI = "application/vnd.oci.image"


def digest(data):
    return f"sha256:{hashlib.sha256(data).hexdigest()}"


def tar(members):
    """A member that is text is a symbolic link."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, content in members.items():
            entry = tarfile.TarInfo(name)
            if isinstance(content, str):
                entry.type, entry.linkname = tarfile.SYMTYPE, content
                archive.addfile(entry)
            else:
                entry.size = len(content)
                archive.addfile(entry, io.BytesIO(content))
    return buffer.getvalue()


def configuration(layers, architecture="amd64"):
    rootfs = {"type": "layers", "diff_ids": list(map(digest, layers))}
    return _json(architecture=architecture, os="linux", config={"Env": ["PATH=/bin"]}, rootfs=rootfs)


def docker(names, *layers, architecture="amd64"):
    """As Docker wrote them before version 25, with a link for a layer that is repeated."""
    paths = [f"{index}/layer.tar" for index in range(len(layers))]
    members = {
        path: layer if layers.index(layer) == index else f"../{paths[layers.index(layer)]}"
        for index, (path, layer) in enumerate(zip(paths, layers, strict=True))
    }
    listing = json.dumps([{"Config": "config.json", "RepoTags": names, "Layers": paths}]).encode()
    return tar(members | {"config.json": configuration(layers, architecture), "manifest.json": listing})


def oci(annotations, *layers, architectures=("amd64",), compressed=False):
    """With an index of platforms, of which one was never pulled."""
    members = {}

    def add(kind, data):
        members[f"./blobs/{digest(data).replace(':', '/')}"] = data
        return {"mediaType": f"{OCI}.{kind}", "digest": digest(data), "size": len(data)}

    stored = [add("layer.v1.tar", gzip.compress(each, mtime=0) if compressed else each) for each in layers]
    manifests = [
        add(
            "manifest.v1+json",
            _json(config=add("config.v1+json", configuration(layers, each)), layers=stored),
        )
        for each in architectures
    ]
    index = add("index.v1+json", _json(manifests=[{"digest": digest(b"absent")}, *manifests]))
    top = _json(manifests=[index | {"annotations": annotations}])
    return tar(members | {"./oci-layout": _json(imageLayoutVersion="1.0.0"), "./index.json": top})


def _json(**fields):
    return json.dumps(fields).encode()
