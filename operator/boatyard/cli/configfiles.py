"""The files that kubectl reads, changed by kubectl's rules."""

import os
import stat
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from copy import deepcopy
from pathlib import Path

from boatyard.cli import yamltext
from boatyard.errors import BoatyardError
from boatyard.kube import configfile
from boatyard.kube.kinds import Object
from boatyard_drivers.files import sync

LOCK_SECONDS = 20.0


def default_file(files: Sequence[Path]) -> Path:
    """Where kubectl puts new entries and the current context."""
    return next((file for file in files if file.exists()), files[-1])


def read(file: Path) -> Object:
    return configfile.read(file, yamltext.Verbatim)


@contextmanager
def editing(files: Sequence[Path]) -> Iterator[dict[Path, Object]]:
    """Each file's content, in order. Those that change are written."""
    # kubectl locks the name that it was given; locking a link's target too covers its other names.
    targets = {file.resolve(): None for file in files}
    with ExitStack() as locks:
        for file in sorted({*targets, *(file.parent.resolve() / file.name for file in files)}):
            if os.access(file.parent, os.W_OK):
                locks.enter_context(locked(file))
        before = {file: read(file) for file in targets}
        after = deepcopy(before)
        yield after
        for file, config in after.items():
            if config != before[file]:
                _replace(file, yamltext.dump(config))


@contextmanager
def locked(file: Path) -> Iterator[None]:
    """kubectl's lock is the existence of FILE.lock. It names no holder, so it is never safe to break."""
    lock = file.with_name(f"{file.name}.lock")
    deadline = time.monotonic() + LOCK_SECONDS
    while True:
        try:
            lock.touch(0o600, exist_ok=False)
            break
        except FileExistsError:
            if time.monotonic() > deadline:
                raise BoatyardError(
                    f"{file} is locked. If no program is changing it, remove {lock}."
                ) from None
            time.sleep(0.02)
    try:
        yield
    finally:
        lock.unlink(missing_ok=True)


def _replace(file: Path, text: str) -> None:
    """The new file has the old one's mode and owner before it takes its place."""
    old = file.stat() if file.exists() else None
    if old and not os.access(file, os.W_OK):
        raise BoatyardError(f"{file} is read-only. Make it writable, or set KUBECONFIG.")
    with tempfile.TemporaryDirectory(dir=file.parent, prefix=f".{file.name}.") as scratch:
        new = Path(scratch, file.name)
        new.write_text(text, encoding="utf-8")
        new.chmod(stat.S_IMODE(old.st_mode) if old else 0o600)
        if old and (old.st_uid, old.st_gid) != (new.stat().st_uid, new.stat().st_gid):
            with suppress(PermissionError):  # only root may give a file away
                os.chown(new, old.st_uid, old.st_gid)
        sync(new)
        new.replace(file)
