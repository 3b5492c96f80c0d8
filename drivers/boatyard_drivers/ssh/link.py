"""One SSH connection to the machine, on which the functions of `machine/` run as root. It all blocks."""

import shlex
import socket
import threading
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from functools import cache
from importlib.resources import files

import paramiko

from boatyard_drivers import rules
from boatyard_drivers.protocol import DriverError, HostUnfit
from boatyard_drivers.remote.login import Login
from boatyard_drivers.remote.tunnel import Tunnel
from boatyard_drivers.ssh import marks

ANSWER_SECONDS = 30
CHANGE_SECONDS = 1200
_UNFIT, _GONE, _CUT_OFF = 3, 4, -1
_OURS = "boatyard|"
"""Starts each line that `describe` prints. A login script may print others."""
_READ_AND_RUN = """bash -c 'IFS= read -r -d "" script && eval "$script"'"""
"""Scripts go on stdin, which keeps them out of sudo's log and from whatever the user's shell is."""


@cache
def script(*names: str) -> str:
    return "".join((files(__package__) / "machine" / f"{name}.sh").read_text() for name in names)


class Link:
    def __init__(self, login: Login, credentials: Mapping[str, str]) -> None:
        self._login = login
        self._complaint = "it printed nothing"
        self._asking, self._dialling = threading.Lock(), threading.Lock()
        self._tunnel = Tunnel(login, credentials)
        with ExitStack() as undo, self._tunnel.explained():
            undo.callback(self.close)
            self._describer = self._begin(script("state") + "describe")
            self._describer.settimeout(ANSWER_SECONDS)
            self._answers = self._describer.makefile("rb")
            if self._ask() is None:
                raise self._explain_silence()
            undo.pop_all()

    @property
    def is_alive(self) -> bool:
        return not self._describer.closed

    def node(self) -> marks.Node | None:
        with self._asking, ExitStack() as undo, self._tunnel.explained():
            undo.callback(self.close)  # An answer that came late would be taken for the next one's.
            if (description := self._ask()) is None:
                raise EOFError("the connection was lost")
            undo.pop_all()
        return marks.parse(description, self._login.host)

    def call(self, function: str, *arguments: object, stdin: Iterable[bytes] = ()) -> str:
        """Returns what it printed."""
        words = [str(each) for each in arguments]
        command = f"exec 2>&1; echo '{_OURS}'; {shlex.join([function, *words])}"
        with self._tunnel.explained(), self._begin(script("state", "checks", "changes") + command) as channel:
            for chunk in stdin:
                if not _send(channel, chunk):
                    break
            channel.shutdown_write()
            printed = channel.makefile("rb").read().decode(errors="replace")
            if (status := channel.recv_exit_status()) == _CUT_OFF:
                raise EOFError("the connection was lost")
        output = printed.split(_OURS, 1)[-1].strip()
        if status == _GONE:
            raise rules.missing(words[0])
        if status == _UNFIT:
            raise HostUnfit(f"{self._login.host} cannot be a node. {output}")
        if status:
            raise DriverError(f"`{function}` failed on {self._login.host}: {output[-2000:]}")
        return output

    def connect(self, port: int) -> socket.socket:
        with self._dialling:  # slirp4netns listens with a backlog of one.
            return self._tunnel.connect(port)

    def close(self) -> None:
        self._tunnel.close()

    def _begin(self, text: str) -> paramiko.Channel:
        channel = self._tunnel.run(("" if self._login.user == "root" else "sudo -n ") + _READ_AND_RUN)
        channel.set_combine_stderr(True)
        channel.settimeout(CHANGE_SECONDS)
        _send(channel, text.encode() + b"\0")
        return channel

    def _ask(self) -> str | None:
        _send(self._describer, b"\n")
        while line := str(self._answers.readline(), errors="replace"):
            if _OURS in line:
                return line.partition(_OURS)[2].strip()
            self._complaint = line.strip()
        return None

    def _explain_silence(self) -> Exception:
        if self._describer.recv_exit_status() == _CUT_OFF:
            return EOFError("the connection was lost")
        return HostUnfit(
            f"{self._login.user} cannot run bash as root on {self._login.host} ({self._complaint}). "
            "Install bash, and log in as root or give the user sudo with no password."
        )


def _send(channel: paramiko.Channel, data: bytes) -> bool:
    """False if the command has ended. Its output then says why."""
    try:
        channel.sendall(data)
    except TimeoutError:
        raise
    except OSError:
        return False
    return True
