"""Runs boatyard commands as if on a system that has nothing of Linux's, or even of Unix's."""

import importlib
import json
import os
import platform
import signal
import sys

LIBRARIES = (
    *("aiohttp.web", "asyncio", "filelock", "kubernetes.aio.config", "paramiko", "pydantic.main"),
    *("platformdirs", "rich.progress", "typer", "webbrowser"),
)
"""These look after themselves, but only on a system that really is another."""
MODULES = ("fcntl", "grp", "psutil", "pty", "pwd", "resource", "termios", "tty", "boatyard_drivers.inotify")
NAMES = {
    os: "O_PATH chown fchmod fork geteuid getgid getuid killpg memfd_create pidfd_open setsid",
    signal: "SIGCHLD SIGHUP SIGKILL SIGPIPE SIGUSR1 SIGWINCH",
}


def refuse(event, arguments):
    special_file = event == "open" and str(arguments[0]).startswith(("/proc/", "/sys/"))
    unix_socket = event in ("socket.bind", "socket.connect") and not isinstance(arguments[1], tuple)
    if special_file or unix_socket or event == "os.exec":
        raise SystemError(f"{event} of {arguments} needs Linux")


def become(system, machine):
    for name in LIBRARIES:
        importlib.import_module(name)
    platform.system, platform.machine = lambda: system, lambda: machine
    sys.modules.update(dict.fromkeys(MODULES))
    for module, names in NAMES.items():
        for name in names.split():
            vars(module).pop(name, None)
    sys.addaudithook(refuse)


if __name__ == "__main__":
    become("Darwin", "arm64")
    from tests.command_line import invoke

    with open(sys.argv[1], "w") as results:  # noqa: PTH123
        json.dump([invoke(*arguments) for arguments in json.load(sys.stdin)], results)
