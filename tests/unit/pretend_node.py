"""Stands in for `ssh` and for `ctr`, so that images.sh runs here, in a directory for each node."""

import hashlib
import json
import os
import sys
from pathlib import Path

STORE = Path("containerd/io.containerd.content.v1.content/blobs/sha256")
IMAGES = Path("images.json")


def ssh(*arguments):
    nodes = os.environ["PRETEND_NODES"]
    node = f"{nodes}/{'control-plane' if arguments[-2] == 'control-plane' else 'worker'}/"
    Path(node, STORE).mkdir(parents=True, exist_ok=True)
    command = arguments[-1].replace(f"{nodes}/control-plane/", "/var/lib/").replace("/var/lib/", node)
    os.execvpe("bash", ["bash", "-c", command], os.environ | {"PRETEND_NODE": node})


def ctr(_flag, _namespace, noun, verb, *arguments):
    os.chdir(os.environ["PRETEND_NODE"])
    images = json.loads(IMAGES.read_text()) if IMAGES.exists() else {}
    match noun, verb:
        case "content", "list":
            print(*(f"sha256:{blob.name}\n" for blob in STORE.iterdir()), sep="", end="")
            return
        case "images", "list":
            print("REF TYPE DIGEST SIZE PLATFORMS LABELS")
            for name, (digest, labels) in images.items():
                print(name, "manifest", digest, "1.0 KiB linux/amd64", labels)
            return
        case "images", "import":
            for entry in ingest()["manifests"]:
                name = entry["annotations"]["io.containerd.image.name"]
                images[name] = entry["digest"], images.get(name, (None, "-"))[1]
        case "images", "label":
            images[arguments[0]][1] = ",".join(arguments[1:])
        case "images", "remove":
            for name in arguments[1:]:
                print(name)
                del images[name]
    IMAGES.write_text(json.dumps(images))


def ingest():
    import tarfile

    with tarfile.open(fileobj=sys.stdin.buffer, mode="r|") as tar:
        files = {member.name: tar.extractfile(member).read() for member in tar if member.isfile()}
    if Path("full").exists():
        sys.exit("ctr: no space left on device")
    for name, data in files.items():
        if name.startswith("blobs/"):
            (STORE / hashlib.sha256(data).hexdigest()).write_bytes(data)
            with Path("sent").open("a") as sent:
                print(len(data), file=sent)
    index = json.loads(files["index.json"])
    for entry in index["manifests"]:
        manifest = json.loads(blob_of(entry))
        for part in (manifest["config"], *manifest["layers"]):
            blob_of(part)
    return index


def blob_of(descriptor):
    data = (STORE / descriptor["digest"][7:]).read_bytes()
    assert len(data) == descriptor["size"]
    return data


if __name__ == "__main__":
    {"ssh": ssh, "ctr": ctr}[sys.argv[1]](*sys.argv[2:])
