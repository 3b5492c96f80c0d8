"""Boatyard as a stranger gets it. hack/test --all downloads the wheels that it depends on."""

import os
import pwd
import shutil
import subprocess
import tempfile
from contextlib import suppress
from itertools import count
from pathlib import Path

import psutil
import pytest

from boatyard import paths
from boatyard.nodeimage import recipe
from boatyard.sources import programs, versions
from tests.rig import eventually
from tests.wheel import ROOT, build_wheel

pytestmark = [pytest.mark.vm, pytest.mark.slow, pytest.mark.timeout(900)]
WHEELS = ROOT / ".venv/wheels"
PYTHON = "/usr/bin/python3"
"""The checkout's own may be in a home that no other user can enter."""


class Stranger:
    """A user with no privilege, to whom the checkout looks empty."""

    def __init__(self, place):
        self.place, self.home = place, place / "home"
        self.cache = self.home / ".cache/boatyard"
        if os.geteuid():
            self.uid, self.gid = os.geteuid(), os.getegid()
            self._keeping = ["--map-current-user", "--keep-caps"]
            self._dropping = ["--inh-caps=-all", "--ambient-caps=-all"]
        else:
            taken = {user.pw_uid for user in pwd.getpwall()}
            self.uid = self.gid = next(uid for uid in count(60001) if uid not in taken)
            self._keeping = []
            self._dropping = [f"--reuid={self.uid}", f"--regid={self.gid}", "--clear-groups"]
        (self.home / "tmp").mkdir(parents=True)
        (place / "passwd").write_text(f"stranger:*:{self.uid}:{self.gid}::{self.home}:/bin/sh\n")

    def run(self, *command):
        hide = 'mount -t tmpfs -o ro none "$0" && mount --bind "$1" /etc/passwd && shift && exec "$@"'
        apart = ["unshare", *self._keeping, "--mount", "sh", "-c", hide, ROOT, self.place / "passwd"]
        environment = {
            "PATH": f"{self.place}/venv/bin:/usr/bin:/bin",
            "HOME": self.home,
            "TMPDIR": self.home / "tmp",
            "BOATYARD_HOME": self.home / ".local/state/boatyard",
            "BOATYARD_CACHE": self.cache,
            "BOATYARD_KUBERNETES_MIRROR": os.environ["BOATYARD_KUBERNETES_MIRROR"],
        }
        command = [*apart, "setpriv", *self._dropping, *command]
        done = subprocess.run(command, env=environment, cwd=self.home, capture_output=True, text=True)
        assert done.returncode == 0, f"{command}\n{done.stdout}\n{done.stderr}"
        return done.stdout

    def install(self, requirement, cached):
        """`cached` stands for what a first start would download and build."""
        assert WHEELS.is_dir(), "Run hack/test --all, which downloads the wheels."
        wheels = shutil.copytree(WHEELS, self.place / "wheels")
        for entry in cached:
            shutil.copytree(entry, self.cache / entry.relative_to(paths.cache()))
        subprocess.run(["chown", "-R", f"{self.uid}:{self.gid}", self.place], check=True)
        self.run(PYTHON, "-m", "venv", self.place / "venv")
        self.run("pip", "install", "--no-cache-dir", "--no-index", f"--find-links={wheels}", requirement)
        shutil.rmtree(self.place / "source")

    def processes(self):
        described = psutil.process_iter(["cwd", "cmdline"])
        return [each for each in described if str(self.place) in str(each.info)]

    def files(self):
        """But for kubectl's own cache."""
        found = [str(path.relative_to(self.home)) for path in self.home.rglob("*") if not path.is_dir()]
        return [name for name in found if not name.startswith(".kube/cache/")]


@pytest.fixture
def stranger():
    with tempfile.TemporaryDirectory(dir="/tmp") as place:  # Another user cannot enter pytest's directory.
        stranger = Stranger(Path(place))
        yield stranger
        for process in stranger.processes():
            with suppress(psutil.NoSuchProcess):
                process.kill()


def git_url(directory):
    subprocess.run(["git", "clone", "--quiet", "--bare", "--no-local", ROOT, directory], check=True)
    return f"git+file://{directory}"


@pytest.mark.parametrize("publish", [build_wheel, git_url])
def test_an_installed_boatyard_runs_a_cluster_and_a_purge_leaves_nothing(stranger, publish):
    cached = [
        programs.entry("kubernetes", versions.DEFAULT),
        programs.entry("etcd", programs.ETCD_VERSION),
        paths.images() / recipe.image_digest(versions.DEFAULT),
    ]
    stranger.install(publish(stranger.place / "source"), cached)

    stranger.run("boatyard", "up", "--spares", "0")
    stranger.run("boatyard", "start")
    assert "coredns" in stranger.run("boatyard", "kubectl", "--", "get", "pods", "-A")
    assert stranger.run("boatyard", "ssh", "--", "id", "-u").strip() == "0"

    stranger.run("boatyard", "delete", "--all", "--purge")
    eventually(lambda: not stranger.processes())
    assert stranger.files() == [".kube/config"]
    assert "127.0.0.1" not in (stranger.home / ".kube/config").read_text()
    assert not list(stranger.home.rglob("*boatyard*"))
