"""A real libvirtd, and a real sshd in front of it, both of an unprivileged user."""

import os
import pwd
import shutil
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest

from boatyard_drivers import accelerator
from tests.e2e.registry import free_port
from tests.rig import eventually

ON_LIBVIRT = [
    pytest.param(name, marks=[pytest.mark.vm, pytest.mark.slow])
    for name in ("libvirt-local", "libvirt-remote")
]
UNPRIVILEGED = 65534
_PATH = "/usr/sbin:/usr/bin:/sbin:/bin"


class Libvirtd:
    def __init__(self, home, address, entering):
        self.home, self._address, self._entering = home, address, entering
        self.disks = home / "with spaces; $(and) é"
        self.uid, self.gid = (UNPRIVILEGED,) * 2 if os.geteuid() == 0 else (os.geteuid(), os.getegid())
        self.user = "tester" if os.geteuid() == 0 else pwd.getpwuid(self.uid).pw_name
        self.socket = home / "libvirt/libvirt-sock"
        self.uri = f"qemu+unix:///session?socket={self.socket}"
        self._environment = {"PATH": _PATH, "HOME": home, "XDG_RUNTIME_DIR": home, "LIBVIRT_AUTOSTART": "0"}
        self.daemon = self._logger = self.sshd = self.ssh_port = None
        os.chown(home, self.uid, self.gid)

    def host_spec(self, remote):
        """A Host's options and credentials."""
        if not remote:
            return {"uri": self.uri, "directory": str(self.disks)}, {}
        self.start_sshd()
        credentials = {
            "ssh-privatekey": (self.home / "client").read_text(),
            "ssh-host-publickey": (self.home / "host.pub").read_text(),
        }
        return {"uri": f"qemu+ssh://{self.user}@{self._address}:{self.ssh_port}/session"}, credentials

    def start(self):
        if self._spawn("test", "-w", "/dev/kvm").wait() == 0:
            assert accelerator.detect() == "kvm", "libvirtd would open a /dev/kvm that cannot work."
        self._logger = self._logger or self._spawn("virtlogd")
        self.daemon = self._spawn("libvirtd")
        eventually(lambda: self.virsh("version", check=False), 120)

    def stop(self):
        self.daemon.terminate()
        self.daemon.wait()

    def kill(self):
        self.daemon.kill()
        self.daemon.wait()

    def start_sshd(self, *settings):
        if self.sshd:
            self.stop_sshd()
        else:
            self.ssh_port = free_port()
            for key in ("host", "client"):
                assert self._spawn("ssh-keygen", "-qt", "ed25519", "-N", "", "-f", key).wait() == 0
        environment = " ".join(f"{name}={value}" for name, value in self._environment.items())
        settings += (
            *(
                f"ListenAddress {self._address}:{self.ssh_port}",
                f"HostKey {self.home}/host",
                f"PidFile {self.home}/sshd.pid",
            ),
            *(f"AuthorizedKeysFile {self.home}/client.pub", "AuthenticationMethods publickey"),
            *("StrictModes no", "PermitUserRC no", f"SetEnv {environment}"),
        )
        (self.home / "sshd.pid").unlink(missing_ok=True)  # It writes this once it listens.
        self.sshd = self._spawn(
            "/usr/sbin/sshd", "-De", "-f", "/dev/null", *(f"-o{each}" for each in settings)
        )
        eventually(lambda: (self.home / "sshd.pid").exists())

    def stop_sshd(self):
        """Cuts its connections too."""
        if self.sshd.poll() is None:
            _end([psutil.Process(self.sshd.pid), *psutil.Process(self.sshd.pid).children(recursive=True)])

    def virsh(self, *arguments, check=True, **options):
        command = ["virsh", "--quiet", "--connect", self.uri, *arguments]
        done = subprocess.run(command, capture_output=True, text=True, **options)
        assert not check or done.returncode == 0, done.stderr
        return done.stdout.strip()

    def qemus(self):
        """Found by the PID files that this daemon had them write."""
        found = []
        for path in (self.home / "libvirt/qemu/run").glob("*.pid"):
            with suppress(psutil.Error, FileNotFoundError, ValueError):
                process = psutil.Process(int(path.read_text()))
                if "qemu-system" in process.name() and str(self.home) in " ".join(process.cmdline()):
                    found.append(process)
        return found

    def volumes(self):
        return sorted(path.name for path in self.home.rglob("boatyard/*"))

    def close(self):
        if self.sshd:
            self.stop_sshd()
        ours = [each for each in (self.daemon, self._logger) if each and each.poll() is None]
        _end([*self.qemus(), *(psutil.Process(each.pid) for each in ours)])

    def _spawn(self, *command):
        if os.geteuid() == 0:
            # sshd needs an account with a shell. This one exists only in the mount namespace.
            passwd = self.home / "passwd"
            passwd.write_text(f"root:x:0:0::/:\n{self.user}:*:{self.uid}:{self.gid}::{self.home}:/bin/sh\n")
            command = (
                *("unshare", "--mount", "sh", "-c", 'mount --bind "$0" /etc/passwd && exec "$@"', passwd),
                *("setpriv", f"--reuid={self.uid}", f"--regid={self.gid}", "--clear-groups", *command),
            )
        with (self.home / "log").open("a") as log:
            return subprocess.Popen(
                (*self._entering, *command),
                env=self._environment,
                cwd=self.home,
                stdin=subprocess.DEVNULL,
                stderr=log,
            )


def _end(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    psutil.wait_procs(processes, timeout=5)


@contextmanager
def libvirtd(address="127.0.0.1", entering=()):
    """`entering` is a command that runs another in the network namespace that has the address."""
    for program in ("libvirtd", "virsh", "sshd"):
        assert shutil.which(program, path=_PATH), f"There is no {program}. Run hack/setup --all-tests."
    # Not in pytest's directory, which another user cannot enter and is too deep for libvirt's sockets.
    with tempfile.TemporaryDirectory(prefix="lv", dir="/tmp") as home:
        server = Libvirtd(Path(home), address, entering)
        try:
            server.start()
            yield server
        finally:
            server.close()
