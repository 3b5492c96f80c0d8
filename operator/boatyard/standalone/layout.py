"""Standalone mode's files in the home."""

import os
import stat
from pathlib import Path

from boatyard import paths
from boatyard.errors import BoatyardError
from boatyard_drivers.files import make_private, write_atomically

FORMAT = 1


def state() -> Path:
    """Also the programs' working directory: etcd's socket is named from here, so any home is short enough."""
    return paths.home() / "standalone"


def binaries() -> Path:
    return state() / "bin"


def database() -> Path:
    return state() / "etcd"


def furnished() -> Path:
    """Exists once an `up` has put Boatyard's own resources into the database."""
    return state() / "furnished"


def keys() -> Path:
    return state() / "pki"


def own_kubeconfig() -> Path:
    """What the programs use, so that editing the admin's copy cannot break them."""
    return keys() / "kubeconfig"


def lock(name: str) -> Path:
    return paths.home() / f"{name}.lock"


def log(name: str) -> Path:
    return paths.home() / "logs" / f"{name}.log"


def read(path: Path) -> str:
    """Empty if there is no such file."""
    try:
        return path.read_text(errors="replace")
    except FileNotFoundError:
        return ""


def prepare() -> None:
    home = paths.home()
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    status = home.stat()
    if status.st_uid != os.getuid() or status.st_mode & stat.S_ISVTX:
        raise BoatyardError(
            f"{home} is shared or belongs to another user. Set BOATYARD_HOME to a directory of your own."
        )
    stamp()
    home.chmod(0o700)
    for directory in (state(), binaries(), keys(), log("any").parent):
        directory.mkdir(mode=0o700, exist_ok=True)


def stamp() -> None:
    """Refuses a newer home, and marks a new one. A controller does this for any management API."""
    check_format()
    make_private(paths.home())
    if not (file := paths.home() / "format").exists():
        write_atomically(file, f"{FORMAT}\n")


def check_format() -> None:
    file = paths.home() / "format"
    found = read(file).strip()[:20] or "0"
    if not found.isdecimal():
        raise BoatyardError(f"{file} is damaged. Delete it, unless a newer Boatyard has used this home.")
    if int(found) > FORMAT:
        raise BoatyardError(
            f"{paths.home()} was written by a newer Boatyard (format {found}; this one reads {FORMAT}). "
            "Upgrade Boatyard, or set BOATYARD_HOME to another directory."
        )
