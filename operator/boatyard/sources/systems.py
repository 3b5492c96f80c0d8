"""Kinds of computer, as Kubernetes' releases name them."""

import platform

from boatyard.errors import BoatyardError

NODES = "linux/amd64"
_SYSTEMS = ("linux", "darwin", "windows")
_PROCESSORS = {"x86_64": "amd64", "amd64": "amd64", "aarch64": "arm64", "arm64": "arm64"}


def current() -> str:
    system, processor = platform.system(), platform.machine()
    if system.lower() not in _SYSTEMS or processor.lower() not in _PROCESSORS:
        raise BoatyardError(
            f"Boatyard knows no kubectl for {system} {processor}. Use your own, with `boatyard kubeconfig`."
        )
    return f"{system.lower()}/{_PROCESSORS[processor.lower()]}"
