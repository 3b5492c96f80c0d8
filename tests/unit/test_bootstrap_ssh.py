"""The SSH runner, against a server on a socket pair that runs its commands with the host's bash."""

import asyncio
import io
import json
import socket
import subprocess
import threading
from contextlib import suppress
from dataclasses import replace
from functools import partial

import paramiko
import pytest

from boatyard.bootstrap.keys import ClusterKeys, ssh_public_half
from boatyard.bootstrap.protocol import Guest
from boatyard.bootstrap.script import ask, call
from boatyard.bootstrap.ssh import MOST_RECEIVED, GuestError, log_in
from boatyard.errors import NeedsPerson
from boatyard.login import transport_to

KEYS = ClusterKeys.generate("c-test")
OTHER = ClusterKeys.generate("c-other")


def private(key):
    return paramiko.Ed25519Key.from_private_key(io.StringIO(key))


class Machine(paramiko.ServerInterface):
    """Stands in for both the driver and sshd."""

    def __init__(self, closed_connections=0):
        self.closed_connections = closed_connections
        self.transports = []
        self.hung = threading.Event()

    async def connect(self, machine_id, port):
        ours, theirs = socket.socketpair()
        ours.setblocking(False)
        if self.closed_connections:
            self.closed_connections -= 1
            theirs.close()
        else:
            self.transports.append(transport := paramiko.Transport(theirs))
            transport.add_server_key(private(KEYS.ssh_host))
            transport.start_server(threading.Event(), self)
        return ours

    def check_auth_publickey(self, username, key):
        return paramiko.AUTH_SUCCESSFUL if key == private(KEYS.ssh_client) else paramiko.AUTH_FAILED

    def check_channel_request(self, kind, chanid):
        return paramiko.OPEN_SUCCEEDED

    def check_channel_exec_request(self, channel, command):
        def run():
            done = subprocess.run(
                ["bash", "-c", command], input=channel.makefile("rb").read(), capture_output=True
            )
            with suppress(OSError, EOFError):
                channel.sendall(done.stdout)
                channel.sendall_stderr(done.stderr)
                channel.send_exit_status(done.returncode)
                channel.close()

        threading.Thread(target=self.hung.set if b"-- hang" in command else run, daemon=True).start()
        return True


def shell_on(machine, keys=KEYS, **options):
    return log_in(Guest(machine, "m"), keys, **options)


async def test_arguments_stay_text_once_the_guest_has_booted():
    text = "'a' \"b\" $(id) `id`\n; c"
    async with shell_on(Machine(closed_connections=2)) as shell:
        assert await shell.run("printf", "%s", text) == text


async def test_a_failure_carries_the_command_and_output_but_not_the_input():
    functions = "refuse() { cat >/dev/null; echo no room >&2; return 4; }"
    async with shell_on(Machine()) as shell:
        with pytest.raises(GuestError, match=r"`refuse now`.*no room") as failure:
            await shell.run("refuse", "now", functions=functions, stdin=io.BytesIO(b"secret"))
    assert failure.value.status == 4
    assert "secret" not in str(failure.value)


async def test_a_guest_that_prints_too_much_is_cut_off():
    async with shell_on(Machine()) as shell:
        with pytest.raises(GuestError, match="sent more than 8Mi"):
            await shell.run("head", "--bytes", str(MOST_RECEIVED), "/dev/zero")


async def test_a_guest_that_ignores_the_window_is_cut_off_with_no_ration():
    machine = Machine()
    connect = partial(machine.connect, "m", 22)
    with await transport_to(connect, KEYS.ssh_client, ssh_public_half(KEYS.ssh_host), 5) as transport:
        unread = transport.open_session()
        flood = machine.transports[0].accept(5)
        flood.out_window_size = 1 << 30
        with pytest.raises((OSError, EOFError)):
            flood.sendall(bytes(4 * unread.in_window_size))
        assert "more than it was asked for" in str(transport.get_exception())


async def test_an_answer_is_found_after_a_greeting_and_nonsense_is_named():
    async with shell_on(Machine()) as shell:
        assert await ask(shell, json.loads, "printf", 'Welcome!\n{"a": 1}\n') == {"a": 1}
        with pytest.raises(GuestError, match=r"cannot be read: '\[\["):
            await ask(shell, json.loads, "echo", "[" * 5000)


async def test_a_node_of_a_newer_boatyard_is_refused(tmp_path):
    check = f"state={tmp_path}; check_format"
    async with shell_on(Machine()) as shell:
        await call(shell, "eval", check)
        (tmp_path / "installed").write_text("1\n")
        await call(shell, "eval", check)
        (tmp_path / "installed").write_text("2\n")
        with pytest.raises(NeedsPerson, match="newer Boatyard"):
            await call(shell, "eval", check)


@pytest.mark.parametrize(("key", "message"), [("ssh_host", "host key"), ("ssh_client", "refuses")])
async def test_another_clusters_key_fails_without_a_retry(key, message):
    machine = Machine()
    with pytest.raises(GuestError, match=message):
        await shell_on(machine, replace(KEYS, **{key: getattr(OTHER, key)})).__aenter__()
    assert len(machine.transports) == 1


async def test_a_guest_that_never_answers_is_given_up():
    with pytest.raises(GuestError, match="no answer"):
        await shell_on(Machine(closed_connections=10**6), seconds=0.2).__aenter__()


async def test_cancelling_a_command_ends_its_thread():
    machine, before = Machine(), set(threading.enumerate())

    async def hang():
        async with shell_on(machine) as shell:
            await shell.run("hang")

    task = asyncio.create_task(hang())
    await asyncio.to_thread(machine.hung.wait)
    threads = [thread for thread in set(threading.enumerate()) - before if thread.name == "driver"]
    task.cancel()
    await asyncio.wait([task])
    assert threads
    for thread in threads:
        thread.join(10)
        assert not thread.is_alive()
