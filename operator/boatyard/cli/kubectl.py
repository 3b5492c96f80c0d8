"""Runs kubectl with a kubeconfig that lasts only as long as it does."""

import json
import os
import signal
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from boatyard.kube.kinds import Object


def run(program: Path, config: Object, arguments: Sequence[str]) -> int:
    """With the user's streams. Returns the exit code."""
    with tempfile.TemporaryDirectory(prefix="boatyard-kubectl-") as directory:
        file = Path(directory, "kubeconfig")
        file.touch(0o600)
        file.write_text(json.dumps(config))
        with subprocess.Popen([program, *arguments], env=os.environ | {"KUBECONFIG": str(file)}) as process:
            usual = signal.signal(signal.SIGINT, signal.SIG_IGN)  # the terminal tells kubectl itself
            try:
                code = process.wait()
            finally:
                process.terminate()
                signal.signal(signal.SIGINT, usual)
    return code if code >= 0 else 128 - code
