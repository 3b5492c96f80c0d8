"""The guest's half of a mount. It never learns which directory of the host is behind it."""

from collections.abc import Sequence

from boatyard.api.mounts import Mount
from boatyard.bootstrap.files import Files, Link, archive, guest_file
from boatyard.bootstrap.ssh import Shell

_UNITS = "/etc/systemd/system"
_TEMPLATE = "boatyard-mount@.service"


async def set_mounts(shell: Shell, mounts: Sequence[Mount]) -> None:
    script = guest_file("mounts.sh")
    files: Files = {
        "/etc/boatyard/mounts.sh": script,
        "/etc/boatyard/mount-relay.pl": guest_file("mount-relay.pl"),
        f"{_UNITS}/{_TEMPLATE}": guest_file(_TEMPLATE),
    }
    for mount in mounts:
        access = "ro" if mount.read_only else "rw"
        files[f"/etc/boatyard/mounts/{mount.name}"] = f"{mount.guest_path}\n{mount.guest_socket}\n{access}\n"
        enabled = f"{_UNITS}/multi-user.target.wants/boatyard-mount@{mount.name}.service"
        files[enabled] = Link(f"{_UNITS}/{_TEMPLATE}")
    names = [mount.name for mount in mounts]
    await shell.run("apply", *names, functions=script, stdin=archive({"mounts": files}))
