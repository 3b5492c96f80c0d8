"""A Host's machine directories. Each appears and disappears in one step, together with its marks."""

import shutil
from pathlib import Path

from boatyard_drivers import rules
from boatyard_drivers.files import make_private, sync
from boatyard_drivers.qemu.folder import Folder
from boatyard_drivers.qemu.locks import locked
from boatyard_drivers.qemu.threads import in_thread
from boatyard_drivers.records import Record


class Inventory:
    def __init__(self, directory: Path) -> None:
        self.path = directory.absolute() / "qemu"
        # Used only under the lock, so whatever is found there was left by a crash.
        self._scratch = self.path / ".scratch"

    def folder(self, machine_id: str) -> Folder:
        return Folder(self.path / rules.checked_name(machine_id))

    def folders(self) -> list[Folder]:
        paths = sorted(self.path.iterdir()) if self.path.exists() else []
        return [Folder(path) for path in paths if rules.is_name(path.name) and path.is_dir()]

    async def add(self, folder: Folder, record: Record) -> None:
        """Leaves a machine that exists as it is."""
        make_private(self.path)
        async with locked(self.path):
            if folder.record_file.exists():
                return
            self._clear_scratch()
            self._scratch.mkdir(0o700)
            try:
                await in_thread(Folder(self._scratch).write_record, record)
                self._scratch.rename(folder.path)
            finally:
                self._clear_scratch()
            await in_thread(sync, self.path)

    async def remove(self, folder: Folder) -> None:
        async with locked(self.path):
            self._clear_scratch()
            folder.path.rename(self._scratch)
            self._clear_scratch()

    def _clear_scratch(self) -> None:
        shutil.rmtree(self._scratch, ignore_errors=True)
