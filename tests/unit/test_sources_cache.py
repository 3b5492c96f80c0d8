import asyncio
import subprocess
import sys

import pytest

from boatyard.errors import NeedsPerson
from boatyard.sources import cache, receipts

STUCK_MAKER = """
import asyncio, pathlib, sys
from boatyard.sources import cache

async def fill(directory):
    (directory / "half").touch()
    print("filling", flush=True)
    await asyncio.Event().wait()

asyncio.run(cache.cached(pathlib.Path(sys.argv[1]), fill, print))
"""


async def fill(directory):
    (directory / "whole").write_text("content")


@pytest.fixture
def entry(tmp_path):
    return tmp_path / "etcd-3.4.16"


@pytest.fixture
def maker(entry):
    with subprocess.Popen([sys.executable, "-c", STUCK_MAKER, entry], stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        yield process
        process.kill()


async def test_second_process_waits_and_starts_afresh_when_the_first_is_killed(entry, maker):
    waiting = asyncio.Event()
    second = asyncio.create_task(cache.cached(entry, fill, lambda _: waiting.set()))
    await waiting.wait()
    assert not entry.exists()
    maker.kill()
    assert [path.name for path in (await second).glob("[!.]*")] == ["whole"]


def test_work_under_way_is_discarded_only_once_its_maker_is_dead(entry, maker):
    assert not cache.discard(entry)
    assert cache.unfinished(entry.parent) == [entry]
    maker.kill()
    maker.wait()
    assert cache.discard(entry)
    assert cache.unfinished(entry.parent) == []


async def test_cancelled_work_leaves_nothing_and_can_be_done_again(entry):
    async def stuck(directory):
        (directory / "half").touch()
        asyncio.current_task().cancel()
        await asyncio.Event().wait()

    with pytest.raises(asyncio.CancelledError):
        await asyncio.create_task(cache.cached(entry, stuck, print))
    assert not list(entry.parent.rglob("half"))
    assert (await cache.cached(entry, fill, print) / "whole").exists()


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("whole", "con"),
        ("whole", None),
        *((receipts.NAME, text) for text in ("", "[]", '{"format": 1}', '{"format": 1, "sizes": 5}', "\0\0")),
    ],
)
async def test_damaged_entry_is_made_again(entry, name, text):
    (await cache.cached(entry, fill, print) / name).unlink()
    if text is not None:
        (entry / name).write_text(text)
    steps = []
    await cache.cached(entry, fill, steps.append)
    assert "damaged" in steps[0]
    assert [(path.name, path.read_text()) for path in entry.glob("[!.]*")] == [("whole", "content")]
    await cache.cached(entry, pytest.fail, pytest.fail)


async def test_entry_of_a_newer_boatyard_is_refused_and_kept(entry):
    (await cache.cached(entry, fill, print) / receipts.NAME).write_text('{"format": 2}')
    with pytest.raises(NeedsPerson, match="newer Boatyard"):
        await cache.cached(entry, fill, print)
    assert not cache.discard(entry)
    assert (entry / "whole").exists()
