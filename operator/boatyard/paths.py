"""Where Boatyard keeps things."""

import os
from pathlib import Path

import platformdirs


def home() -> Path:
    """State: the management API's data, keys and disks."""
    return _chosen("BOATYARD_HOME", platformdirs.user_state_dir("boatyard"))


def cache() -> Path:
    """Downloads and node images. Homes may share it, and deleting it harms no cluster."""
    return _chosen("BOATYARD_CACHE", platformdirs.user_cache_dir("boatyard"))


def images() -> Path:
    return cache() / "images"


def image_cache() -> Path:
    """`boatyard cache`. It is in the home, as the cache may be shared and these may be the only copies."""
    return home() / "image-cache"


def machines(host: str) -> Path:
    return home() / "machines" / host


def kubeconfig() -> Path:
    """Standalone mode's admin kubeconfig."""
    return home() / "kubeconfig"


def shipped(name: str) -> Path:
    """`crds` or `manifests`: inside the package when installed, beside it in a checkout."""
    package = Path(__file__).parent
    installed = package / "data"
    return (installed if installed.is_dir() else package.parent.parent) / name


def expanded(text: str) -> Path:
    """As a shell would: `~` of an unknown user stays as it is, where Path.expanduser raises."""
    return Path(os.path.expanduser(text))  # noqa: PTH111


def _chosen(variable: str, default: str) -> Path:
    return expanded(os.environ.get(variable) or default).resolve()
