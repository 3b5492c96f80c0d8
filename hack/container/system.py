"""What stands in for the base image: this host's Python, a shell, and the libraries that they load."""

import re
import shutil
import ssl
import subprocess
import sys
import sysconfig
from pathlib import Path

PYTHON = f"python{sysconfig.get_python_version()}"
TOOLS = ("sh", "cat", "mkdir", "rm")
"""Enough to bring files in through `kubectl exec`."""
_UNUSED = shutil.ignore_patterns(
    *("__pycache__", "site-packages", "sitecustomize.py", "config-*", "test", "_test*", "ensurepip"),
    *("idlelib", "lib2to3", "pydoc_data", "tkinter", "turtledemo", "_tkinter.*"),
)


def install(root: Path) -> None:
    _copy(Path(sys.executable), root / "usr/local/bin" / PYTHON)
    shutil.copytree(sysconfig.get_path("stdlib"), root / "usr/local/lib" / PYTHON, ignore=_UNUSED)
    for tool in TOOLS:
        _copy(Path(shutil.which(tool) or tool), root / "bin" / tool)
    trust = ssl.get_default_verify_paths()
    # Python's OpenSSL looks where it was built to, and rattler where Debian keeps them.
    for place in {trust.openssl_cafile, "/etc/ssl/certs/ca-certificates.crt"}:
        _copy(Path(trust.cafile or place), root / place.lstrip("/"))


def add_libraries(root: Path) -> None:
    """All go beside the C library, where its loader looks unasked."""
    modules = [*root.glob("bin/*"), *root.glob("usr/local/bin/*"), *root.rglob("*.so")]
    # The original too: it may find libpython relative to itself.
    listing = subprocess.run(["ldd", sys.executable, *modules], capture_output=True, text=True).stdout
    libraries = {name: Path(path) for name, path in re.findall(r"^\t(\S+) => (/.*) \(0x", listing, re.M)}
    directory = root / libraries["libc.so.6"].parent.relative_to("/")
    for name, path in libraries.items():
        if not path.is_relative_to(root):
            _copy(path, directory / Path(name).name)
    for loader in set(re.findall(r"^\t(/\S+) .*\(0x", listing, re.M)):
        _copy(Path(loader), root / loader.lstrip("/"))


def _copy(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(source, target)
