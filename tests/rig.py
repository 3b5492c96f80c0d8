"""A standalone Boatyard in a scratch home, driven as a user drives it."""

import asyncio
import base64
import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

from boatyard.kube import kinds
from boatyard.kube.connection import connect
from boatyard.sources import programs, versions
from boatyard.standalone import control


def eventually(check, seconds=20, every=0.05):
    """What `check` returns, once that is true. A failed assertion in it counts as not yet."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            result = check()
            assert result, f"never true within {seconds} s; last: {result!r}"
        except AssertionError:
            if time.monotonic() > deadline:
                raise
            time.sleep(every)
        else:
            return result


def condition(body, kind):
    return next((each for each in body["status"].get("conditions", ()) if each["type"] == kind), {})


def holds(body, kind):
    current = body["status"]["observedGeneration"] == body["metadata"]["generation"]
    return current and condition(body, kind).get("status") == "True"


class Rig:
    def __init__(self, directory: Path, **settings):
        """`settings` are the controller's, as in leak_grace="1s"."""
        self.directory = directory
        self.home = directory / "home"
        self.environment = {
            **os.environ,
            "BOATYARD_HOME": str(self.home),
            "KUBECONFIG": str(directory / "user-kubeconfig"),
            **{f"BOATYARD_{name.upper()}": value for name, value in settings.items()},
        }
        self._runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
        self.kubectl_program = self._runner.run(programs.kubectl(versions.DEFAULT, print))
        self.client = None

    def up(self, *arguments):
        self.boatyard("up", *arguments)
        return self.reconnect()

    def reconnect(self):
        old, self.client = self.client, self.call(connect(self.home / "kubeconfig", manager="test"))
        if old:
            self.call(old.close())
        return self

    def close(self):
        if self.client:
            self.call(self.client.close())
        self._runner.close()
        self.boatyard("down", "--keep-running")

    def call(self, coroutine):
        return self._runner.run(coroutine)

    def boatyard(self, *arguments, **options):
        return self._run(sys.executable, "-m", "boatyard", *arguments, **options)

    def kubectl(self, *arguments, kubeconfig=None, **options):
        chosen = f"--kubeconfig={kubeconfig or self.home / 'kubeconfig'}"
        return self._run(
            self.kubectl_program, chosen, f"--cache-dir={self.directory / 'kubectl'}", *arguments, **options
        )

    @contextmanager
    def controller(self, *arguments):
        """One of our own, in the foreground, for a rig that is up with --no-controller."""
        command = [sys.executable, "-m", "boatyard", "controller", *arguments]
        with (self.home / "logs/controller.log").open("a") as output:
            earlier = self.log().count("The controller is running")
            with subprocess.Popen(command, env=self.environment, stderr=output) as process:
                try:
                    eventually(lambda: self.log().count("The controller is running") > earlier, 60)
                    yield process
                finally:
                    process.kill()

    def pid(self, program):
        with mock.patch.dict(os.environ, self.environment):
            return control.pids().get(program)

    def log(self):
        return (self.home / "logs/controller.log").read_text()

    def machines(self):
        return json.loads(self.boatyard("machines", "-o", "json").stdout)

    def get(self, kind, name, namespace=None):
        return self.call(self.client.get(kind, name, namespace))

    def list(self, kind, namespace=None, **selectors):
        return self.call(self.client.list(kind, namespace, **selectors))

    def apply(self, kind, name, namespace=None, *, metadata=None, **parts):
        metadata = {"name": name, **({"namespace": namespace} if namespace else {}), **(metadata or {})}
        body = {"apiVersion": kind.api_version, "kind": kind.name, "metadata": metadata, **parts}
        return self.call(self.client.apply(body))

    def patch(self, kind, name, namespace, patch, **options):
        return self.call(self.client.patch(kind, name, namespace, patch, **options))

    def delete(self, kind, name, namespace=None, *, force=False):
        """With `force` it goes at once, as when someone strips its finalizers."""
        if self.call(self.client.delete(kind, name, namespace)) and force:
            self.kubectl(
                *("patch", kind.plural, name, "-n", namespace or "default", "--type=merge"),
                *("-p", '{"metadata": {"finalizers": null}}'),
                check=False,
            )

    def events(self, namespace, reason):
        return self.list(kinds.EVENT, namespace, fields=f"reason={reason}")

    def installation(self):
        secret = eventually(lambda: self.get(kinds.SECRET, "installation", "boatyard-system"))
        return base64.b64decode(secret["data"]["id"]).decode()

    def _run(self, *command, check=True, **options):
        done = subprocess.run(command, env=self.environment, capture_output=True, text=True, **options)
        assert not check or done.returncode == 0, f"{command}\n{done.stdout}\n{done.stderr}"
        return done


class Handle:
    """One Cluster."""

    def __init__(self, rig, namespace, name="dev", patience=20):
        self.rig, self.namespace, self.name, self.patience = rig, namespace, name, patience

    def apply(self, spec=None, **annotations):
        metadata = {"annotations": _annotations(annotations)}
        self.rig.apply(kinds.CLUSTER, self.name, self.namespace, metadata=metadata, spec=spec or {})
        return self

    def change(self, **spec):
        self.rig.patch(kinds.CLUSTER, self.name, self.namespace, {"spec": spec})
        return self

    def annotate(self, **annotations):
        patch = {"metadata": {"annotations": _annotations(annotations)}}
        self.rig.patch(kinds.CLUSTER, self.name, self.namespace, patch)
        return self

    def delete(self):
        self.rig.delete(kinds.CLUSTER, self.name, self.namespace)
        eventually(lambda: self.body is None, self.patience)

    @property
    def body(self):
        return self.rig.get(kinds.CLUSTER, self.name, self.namespace)

    @property
    def status(self):
        return self.body["status"]

    def claims(self):
        claims = self.rig.list(kinds.NODE_CLAIM, self.namespace, labels=f"boatyard.dev/cluster={self.name}")
        return sorted(claims, key=lambda claim: claim["spec"]["index"])

    def machine_ids(self):
        return [claim["spec"]["machineID"] for claim in self.claims()]

    def until(self, check):
        def met():
            body = self.body
            assert check(body), json.dumps(body["status"], indent=1)
            return body

        return eventually(met, self.patience, every=self.patience / 1000)

    def ready(self, power="Running", **status):
        wanted = {"power": power, **status}.items()
        self.until(lambda body: holds(body, "Ready") and wanted <= body["status"].items())
        return self

    def reaches(self, kind, reason):
        """The message of that condition, once it holds for that reason."""
        body = self.until(lambda body: holds(body, kind) and condition(body, kind)["reason"] == reason)
        return condition(body, kind)["message"]

    def secret(self):
        return self.rig.get(kinds.SECRET, f"{self.name}-kubeconfig", self.namespace)

    def kubeconfig(self):
        return base64.b64decode(self.secret()["data"]["value"]).decode()


def _annotations(named):
    return {f"boatyard.dev/{name.replace('_', '-')}": value for name, value in named.items()}
