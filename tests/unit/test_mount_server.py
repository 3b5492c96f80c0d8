"""A mount's file server, with a client that says what root in a guest could."""

import os
import random
import socket
import stat
import subprocess
import threading
from contextlib import contextmanager, suppress

import pytest
from paramiko.sftp import CMD_EXTENDED, CMD_WRITE, int64

from boatyard.bootstrap.files import guest_file
from boatyard.gateway.sftp import session, wire
from boatyard.gateway.sftp.handles import Handles
from boatyard.gateway.sftp.operations import EXTENSIONS, Operations
from boatyard.gateway.sftp.tree import Tree
from boatyard_drivers.sockets import listen_unix
from tests.sftp_client import client_on


@pytest.fixture
def shared(tmp_path):
    """Beside it is `outside`, and in it Boatyard's own `state/boatyard`."""
    for name in ("shared/file", "shared/dir/file", "shared/state/boatyard/file", "outside/file"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(name)
    return tmp_path / "shared"


def tree_of(shared):
    return Tree(str(shared), [str(shared / "state/boatyard"), str(shared / "absent")])


@contextmanager
def serving(shared, writable=True):
    ours, theirs = socket.socketpair()
    server = threading.Thread(
        target=session.serve, args=(theirs, tree_of(shared)), kwargs={"writable": writable}
    )
    server.start()
    with client_on(ours) as client:
        yield client
    server.join()


def snapshot(directory):
    def state(path):
        status = path.lstat()
        return status.st_mode, status.st_size, status.st_mtime_ns, status.st_nlink

    return {path: state(path) for path in (directory, *directory.rglob("*"))}


def hard_link(client, old, new):
    client._request(CMD_EXTENDED, "hardlink@openssh.com", old, new)


LOOKS = (
    lambda client, at: client.lstat(f"{at}/file"),
    lambda client, at: client.open(f"{at}/file").read(),
    lambda client, at: client.listdir(at),
)
CHANGES = (
    lambda client, at: client.open(f"{at}/file", "r+"),
    lambda client, at: client.open(f"{at}/file", "w"),
    lambda client, at: client.open(f"{at}/new", "wx"),
    lambda client, at: client.chmod(f"{at}/file", 0o777),
    lambda client, at: client.truncate(f"{at}/file", 0),
    lambda client, at: client.utime(f"{at}/file", (1, 1)),
    lambda client, at: client.mkdir(f"{at}/new"),
    lambda client, at: client.symlink("text", f"{at}/new"),
    lambda client, at: client.remove(f"{at}/file"),
    lambda client, at: client.posix_rename(f"{at}/file", "/taken"),
    lambda client, at: client.posix_rename("/file", f"{at}/file"),
    lambda client, at: hard_link(client, f"{at}/file", "/taken"),
)


def refuses(client, at, requests):
    for request in requests:
        with pytest.raises((PermissionError, FileNotFoundError)):
            request(client, at)


def test_files_are_read_written_and_rearranged(shared):
    data = random.Random(0).randbytes(700_000)
    with serving(shared) as client:
        client.mkdir("/new", 0o750)
        with client.open("/new/a", "w") as file:
            file.write(data)
        client.posix_rename("/new/a", "/file")
        hard_link(client, "/file", "/new/b")
        client.symlink("../file", "/new/c")
        client.utime("/new/c", (5, 5))
        client.chmod("/file", 0o700)
        client.chown("/file", 12, 34)
        client.remove("/dir/file")
        client.rmdir("/dir")
        assert client.open("/new/b").read() == data
        assert client.readlink("/new/c") == "../file"
        assert sorted(client.listdir("/new")) == ["b", "c"]
    assert (shared / "new/c").read_bytes() == data
    status = (shared / "file").stat()
    assert (stat.S_IMODE(status.st_mode), status.st_uid, status.st_nlink) == (0o700, os.getuid(), 2)
    assert (shared / "new/c").lstat().st_mtime == 5 != status.st_mtime
    assert not (shared / "dir").exists()


def test_a_long_directory_comes_in_replies_that_sshfs_accepts(shared):
    names = {f"{number:x>255}".encode() for number in range(1000)}
    for name in names:
        (shared / "dir" / name.decode()).touch()
    operations = Operations(tree_of(shared), handles := Handles(), writable=False)
    _, handle = operations.answer(11, wire.Request(wire.string(b"/dir")))
    replies = []
    while (reply := operations.answer(12, wire.Request(handle)))[0] == wire.NAME:
        replies.append(reply[1])
    handles.close_all()
    assert sum(int.from_bytes(reply[:4]) for reply in replies) == len(names | {"file", ".", ".."})
    assert max(map(len, replies)) + 5 <= 128 << 10


def test_a_read_only_mount_cannot_be_changed(shared):
    before = snapshot(shared)
    with serving(shared, writable=False) as client:
        for look in LOOKS:
            assert look(client, "/dir")
        refuses(client, "/dir", CHANGES)
        with client.open("/file") as file:
            for change in (lambda: file.chmod(0o777), lambda: file.truncate(0), lambda: file._write(b"x")):
                with pytest.raises(PermissionError):
                    change()
    assert snapshot(shared) == before


@pytest.mark.parametrize(
    "way", ["/../outside", "/dir/../../outside", "/absolute", "/relative", "/state/boatyard"]
)
def test_nothing_is_reached_outside_the_tree_or_in_boatyards_own_files(shared, way):
    with serving(shared) as client:
        client.symlink(str(shared.parent / "outside"), "/absolute")
        client.symlink("../outside", "/relative")
        before = snapshot(shared.parent)
        refuses(client, way, LOOKS + CHANGES)
    assert snapshot(shared.parent) == before


def test_a_link_at_the_end_of_a_path_is_not_followed(shared):
    outside = shared.parent / "outside"
    (shared / "dir/file").unlink()
    (shared / "dir/file").symlink_to(outside / "file")
    (shared / "dir/new").symlink_to(outside / "new")
    before = snapshot(outside)
    with serving(shared) as client:
        assert stat.S_ISLNK(client.lstat("/dir/file").st_mode)
        for request in (LOOKS[1], lambda client, at: client.open(f"{at}/new", "w"), *CHANGES):
            with suppress(OSError):
                assert request(client, "/dir") != b"outside/file"
    assert snapshot(outside) == before


def test_the_directory_is_served_when_replaced_but_not_when_swapped_for_a_link(shared):
    with serving(shared) as client:
        shared.rename(shared.with_name("former"))
        shared.symlink_to("outside")
        refuses(client, "/", LOOKS + CHANGES)
        shared.unlink()
        (shared / "fresh").mkdir(parents=True)
        assert client.listdir("/") == ["fresh"]


def test_boatyards_own_files_are_not_listed_and_cannot_be_moved_into_sight(shared):
    with serving(shared) as client:
        assert client.listdir("/state") == []
        for directory in ("/state", "/state/boatyard"):
            with pytest.raises(PermissionError):
                client.posix_rename(directory, "/moved")


def test_no_file_can_be_given_the_host_users_privileges(shared):
    (shared / "dir/file").chmod(0o6755)
    with serving(shared) as client:
        client.chmod("/file", 0o6755)
        client.open("/dir/file", "r+").close()
        client.chmod("/dir", 0o2775)
    modes = [stat.S_IMODE((shared / name).stat().st_mode) for name in ("file", "dir/file", "dir")]
    assert modes == [0o755, 0o755, 0o2775]


def test_a_handle_outlives_its_connection_but_not_its_file_or_its_right_to_write(shared):
    def write(handle, writable=True):
        with serving(shared, writable) as client:
            client._request(CMD_WRITE, handle, int64(0), b"later")

    with serving(shared) as client:
        kept, replaced = (client.open(name, "r+") for name in ("/file", "/dir/file"))
    (shared / "new").touch()
    (shared / "new").replace(shared / "dir/file")
    with pytest.raises(PermissionError):
        write(kept.handle, writable=False)
    write(kept.handle)
    assert (shared / "file").read_text() == "laterd/file"
    with pytest.raises(OSError, match="Stale"):
        write(replaced.handle)


def test_an_append_that_is_repeated_on_a_new_connection_is_written_once(shared):
    with serving(shared) as client:
        log = client.open("/log", "a")
        client._request(CMD_WRITE, log.handle, int64(0), b"one tw")
    with serving(shared) as client:
        for offset, data in ((0, b"one "), (4, b"two "), (0, b"one ")):
            client._request(CMD_WRITE, log.handle, int64(offset), data)
    assert (shared / "log").read_text() == "one two one "


def test_the_relay_repeats_only_what_a_lost_connection_left_unanswered(tmp_path):
    def packet(number, size=0):
        return wire.string(b"\x07" + number.to_bytes(4) + bytes(size))

    def take(stream, expected):
        assert stream.recv(len(expected), socket.MSG_WAITALL) == expected

    sshfs, far = socket.socketpair()
    relay = ["perl", "-e", guest_file("mount-relay.pl"), "./host"]
    with far, subprocess.Popen(relay, cwd=tmp_path, stdin=far, stdout=far), sshfs:
        sshfs.sendall(packet(1) + packet(2, 100_000) + packet(3))
        with listen_unix(tmp_path / "host") as listener:
            with listener.accept()[0] as first:
                take(first, packet(1) + packet(2, 100_000) + packet(3))
                first.sendall(packet(1, 1) + packet(2, 2)[:-1])
            with listener.accept()[0] as second:
                take(second, packet(2, 100_000) + packet(3))
                second.sendall(packet(2, 2))
                take(sshfs, packet(1, 1) + packet(2, 2))
                # This one falls silent, and a new socket takes its place.
                with listen_unix(tmp_path / "new") as new:
                    (tmp_path / "new").replace(tmp_path / "host")
                    with new.accept()[0] as third:
                        take(third, packet(3))


def test_a_pipe_is_not_opened(shared):
    os.mkfifo(shared / "pipe")
    with serving(shared) as client, pytest.raises(PermissionError):
        client.open("/pipe")


def test_nonsense_gets_an_answer_and_leaves_nothing_open(shared):
    operations, dice = Operations(tree_of(shared), handles := Handles(), writable=True), random.Random(0)
    before, descriptors = snapshot(shared.parent / "outside"), len(os.listdir("/proc/self/fd"))  # noqa: PTH208
    texts = (
        b"/file",
        b"/dir",
        b"",
        wire.string(b"") + (3).to_bytes(4) + bytes(8) + wire.string(b"/file"),
        b"../outside/file",
        b"a\0b",
        b"\xff" * 300,
    )
    words = [*map(wire.string, texts), *(number.to_bytes(4) for number in (0, 1, 3, 4, 8, 27)), b"\xff" * 8]
    kinds = set()
    for _ in range(5000):
        kind = dice.choice([*range(22), wire.EXTENDED])
        name = wire.string(dice.choice(list(EXTENSIONS))) if kind == wire.EXTENDED else b""
        request = wire.Request(name + b"".join(dice.choices(words, k=dice.randrange(5))))
        kinds.add(operations.answer(kind, request)[0])
    handles.close_all()
    assert {wire.STATUS, wire.HANDLE, wire.ATTRS} <= kinds
    assert len(os.listdir("/proc/self/fd")) <= descriptors  # noqa: PTH208
    assert snapshot(shared.parent / "outside") == before


def test_a_request_of_absurd_length_ends_the_connection(shared):
    with serving(shared) as client:
        client.sock.sendall(b"\xff" * 8)
        assert client.sock.recv(1) == b""
