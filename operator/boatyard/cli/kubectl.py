"""Runs kubectl with a kubeconfig that lasts only as long as it does."""

import json
import os
import signal
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import urlsplit

from boatyard.kube.kinds import Object


def run(program: Path, config: Object, arguments: Sequence[str]) -> int:
    """With the user's streams. Returns the exit code."""
    with tempfile.TemporaryDirectory(prefix="boatyard-kubectl-") as directory:
        file = Path(directory, "kubeconfig")
        file.touch(0o600)
        file.write_text(json.dumps(config))
        environment = os.environ | {"KUBECONFIG": str(file), "NO_PROXY": _not_proxied(config)}
        with subprocess.Popen([program, *arguments], env=environment) as process:
            usual = signal.signal(signal.SIGINT, signal.SIG_IGN)  # the terminal tells kubectl itself
            try:
                code = process.wait()
            finally:
                process.terminate()
                signal.signal(signal.SIGINT, usual)
    return code if code >= 0 else 128 - code


def _not_proxied(config: Object) -> str:
    """kubectl goes round a proxy by itself only for loopback."""
    server = urlsplit(config["clusters"][0]["cluster"].get("server", "")).hostname
    return ",".join(filter(None, [os.environ.get("NO_PROXY") or os.environ.get("no_proxy"), server]))
