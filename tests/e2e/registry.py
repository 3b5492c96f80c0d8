"""Debian's docker-registry on loopback, holding the busybox image."""

import hashlib
import http.client
import json
import socket
import subprocess
from contextlib import closing, contextmanager

from tests.e2e import workloads
from tests.rig import eventually

OCI = "application/vnd.oci.image"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def registry(directory):
    """Yields its port."""
    port, config = free_port(), directory / "registry.json"
    storage = {"filesystem": {"rootdirectory": str(directory / "registry")}}
    config.write_text(
        json.dumps({"version": "0.1", "storage": storage, "http": {"addr": f"127.0.0.1:{port}"}})
    )
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(["docker-registry", "serve", config], **quiet) as process:
        try:
            eventually(lambda: is_listening(port))
            for repository in ("pulled", "team/pulled"):
                push_busybox(port, repository)
            yield port
        finally:
            process.terminate()


def push_busybox(port, repository="pulled"):
    layer, configuration = workloads.image_parts()
    manifest = {
        "schemaVersion": 2,
        "mediaType": f"{OCI}.manifest.v1+json",
        "config": _push(port, repository, configuration, f"{OCI}.config.v1+json"),
        "layers": [_push(port, repository, layer, f"{OCI}.layer.v1.tar")],
    }
    _send(port, "PUT", f"/v2/{repository}/manifests/1", json.dumps(manifest), manifest["mediaType"])


def _push(port, repository, blob, media):
    digest = f"sha256:{hashlib.sha256(blob).hexdigest()}"
    location = _send(port, "POST", f"/v2/{repository}/blobs/uploads/")
    _send(port, "PUT", f"{location}&digest={digest}", blob)
    return {"mediaType": media, "digest": digest, "size": len(blob)}


def _send(port, method, path, body=None, media="application/octet-stream"):
    with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
        connection.request(method, path, body, {"Content-Type": media})
        response = connection.getresponse()
        assert response.status < 300, response.read()
        return response.getheader("Location")
