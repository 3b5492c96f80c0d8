"""What can befall standalone mode, done alike to pretend clusters and to real ones."""

import json
import os
import secrets
import select
import signal
import socket
import socketserver
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

from boatyard.errors import BoatyardError
from boatyard.kube import kinds
from tests.rig import Handle, eventually

CUT_SECONDS = 300
PATIENCE = 100
PRETEND = {"machines": "pretend"}
DAMAGE = b"\0{"
MADE_ANEW = ("routes/*", "kubeconfig", "*.lock", "standalone/port", "standalone/pki/*", "standalone/*.json")


def facts(cluster):
    return cluster.machine_ids(), cluster.status["endpoint"], cluster.kubeconfig()


def echoes(endpoint):
    """As a pretend machine does."""
    address = urlsplit(endpoint)
    with suppress(OSError), socket.create_connection((address.hostname, address.port), 20) as stream:
        stream.sendall(b"SSH-")
        return stream.recv(4, socket.MSG_WAITALL) == b"SSH-"


def await_api(rig):
    def answers():
        with suppress(BoatyardError):
            return rig.call(rig.reconnect().client.answers()) and rig.list(kinds.HOST)

    eventually(answers, PATIENCE, every=0.2)


def kill_and_await_successor(rig, program):
    old = rig.pid(program)
    os.kill(old, signal.SIGKILL)
    eventually(lambda: rig.pid(program) not in (None, old), PATIENCE)
    await_api(rig)


def with_a_home_of_size(size, scenario, directory):
    """Runs `scenario(directory)` in a process of its own. The mount, and all that it starts, end with it."""
    (directory / "home").mkdir()
    call = (
        f"import pathlib, sys, {scenario.__module__} as m; m.{scenario.__name__}(pathlib.Path(sys.argv[1]))"
    )
    # The shell stays, as the first process of a namespace must reap the others.
    script = f'mount -t tmpfs -o size={size},mode=700 tmpfs "$2/home" && "$0" -c "$1" "$2"; exit $?'
    as_root = ["--map-root-user"] if os.geteuid() else []
    apart = ["unshare", *as_root, "--pid", "--kill-child", "--mount-proc"]
    command = [*apart, "sh", "-c", script, sys.executable, call, directory]
    subprocess.run(command, check=True, cwd=Path(__file__).parents[1])


class Fleet:
    """A sim cluster on a Host of its own, and any others. Each mishap ends by checking them."""

    def __init__(self, rig, *others):
        self._rig = rig
        rig.apply(kinds.HOST, "pretend", metadata={"labels": PRETEND}, spec={"driver": "sim"})
        pretend = self._another().ready()
        self.endpoint = pretend.status["endpoint"]
        self._facts = {each: facts(each) for each in (pretend, *others)}

    def check(self):
        """The controller acts, and no cluster has other machines, another endpoint or other keys."""
        self._another().ready().delete()
        for cluster, before in self._facts.items():
            assert facts(cluster.ready()) == before
        eventually(lambda: echoes(self.endpoint))

    def kill_programs(self):
        for program in ("etcd", "kube-apiserver", "kube-controller-manager", "controller", "gateway"):
            kill_and_await_successor(self._rig, program)
            self.check()

    def damage_files(self):
        rig = self._rig
        for pattern in MADE_ANEW:
            assert [file.write_bytes(DAMAGE) for file in rig.home.glob(pattern)], pattern
        kill_and_await_successor(rig, "gateway")
        self.check()
        assert "Run `boatyard up`" in rig.boatyard("list", check=False).stderr  # It cannot read order.json.
        rig.up().boatyard("list")

    def fill_disk(self):
        rig, filler, kept = self._rig, self._rig.home / "filler", []
        with filler.open("wb", buffering=0) as file, suppress(OSError):
            while True:
                file.write(bytes(2**20))
        with suppress(BoatyardError):  # etcd takes writes until its file must grow.
            self._another("late")
            for number in range(50):
                kept.append(rig.apply(kinds.CONFIG_MAP, f"c{number}", "default", data={"a": "b" * 900_000}))
        assert len(kept) < 50
        assert "is full. Free some space" in rig.boatyard("up", check=False).stderr
        assert echoes(self.endpoint)

        filler.unlink()
        await_api(rig)
        for body in kept:
            assert rig.get(kinds.CONFIG_MAP, body["metadata"]["name"], "default")["data"] == body["data"]
        self._another("late").ready()
        self.check()

    @contextmanager
    def cut_off(self):
        """Only the controller loses the API, and in silence. Users go on writing to it."""
        rig = self._rig.up("--no-controller")
        config, kubeconfig = json.loads((rig.home / "kubeconfig").read_text()), rig.directory / "wired"
        with _Wire(urlsplit(rig.client.server).port) as wire:
            config["clusters"][0]["cluster"]["server"] = f"https://127.0.0.1:{wire.server_address[1]}"
            kubeconfig.write_text(json.dumps(config))
            with rig.controller(f"--kubeconfig={kubeconfig}"):
                doomed = self._another().ready()
                wire.whole.clear()
                mended = time.monotonic() + CUT_SECONDS
                late, (machine,) = self._another(), doomed.machine_ids()
                rig.delete(kinds.CLUSTER, doomed.name, doomed.namespace)
                yield
                time.sleep(max(0, mended - time.monotonic()))
                assert doomed.body
                assert not late.claims()
                wire.whole.set()
                late.ready()
                eventually(lambda: machine not in [each["id"] for each in rig.machines()], PATIENCE, every=1)
                self.check()
        rig.up()

    def _another(self, name=None):
        name = name or f"pretend-{secrets.token_hex(4)}"
        return Handle(self._rig, "default", name, PATIENCE).apply({"hostSelector": PRETEND})


class _Wire(socketserver.ThreadingTCPServer):
    """Leads to a port of loopback. While it is not whole, nothing arrives and nothing is refused."""

    daemon_threads = True

    def __init__(self, port):
        super().__init__(("127.0.0.1", 0), None)
        self._port, self.whole = port, threading.Event()
        self.whole.set()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def finish_request(self, client, _):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self._port)) as server:
            other = {client: server, server: client}
            while ready := select.select(other, [], [])[0]:
                self.whole.wait()
                if not (data := ready[0].recv(2**16)):
                    return
                other[ready[0]].sendall(data)

    def server_close(self):
        self.whole.set()
        self.shutdown()
        super().server_close()
