import asyncio
from contextlib import closing
from types import SimpleNamespace

import pytest

from boatyard_drivers.qemu import clock
from boatyard_drivers.sockets import listen_unix


@pytest.mark.parametrize(
    ("answers", "moved"), [([(0, 900)], 900), ([(0.6, 900), (0, 2)], 902), ([(0.6, 900)], None), ([], None)]
)
async def test_a_guest_that_answers_late_is_told_the_time_again(tmp_path, monkeypatch, answers, moved):
    async def guest(reader, writer):
        with closing(writer):
            for delay, seconds in answers:
                await reader.readline()
                told = (await reader.readline()).strip()
                await asyncio.sleep(delay)
                writer.write(b"0.5 7\n%s %d\n" % (told, seconds))

    monkeypatch.setattr(clock, "FRESH_SECONDS", 0.5)
    folder = SimpleNamespace(clock=tmp_path / "clock")
    async with await asyncio.start_unix_server(guest, sock=listen_unix(folder.clock)):
        assert await clock.tell_time(folder) == moved
