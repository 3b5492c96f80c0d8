import json
import os
import subprocess
import sys

import psutil
import pytest

from tests.rig import eventually
from tests.unit import scripted_plugin

CALLER = """
import asyncio, os, pathlib, sys
from boatyard_drivers.protocol import DriverSettings
from boatyard_drivers.registry import open_driver

async def main(here=pathlib.Path.cwd()):
    settings = DriverSettings(directory=here, images=here, options={"close": "hang"})
    await open_driver("scripted", settings).probe()
    exec(sys.argv[1])

asyncio.run(main())
"""


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize(
    "ending", ["os.kill(os.getpid(), 9)", "os.execv('/bin/cat', ['cat'])"], ids=["killed", "starts afresh"]
)
def test_a_hung_plugin_does_not_outlive_a_caller_that_never_closes_it(tmp_path, monkeypatch, ending):
    scripted_plugin.install(tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    opened = tmp_path / "opened"
    with subprocess.Popen([sys.executable, "-c", CALLER, ending], cwd=tmp_path, stdin=subprocess.PIPE):
        plugin = json.loads(eventually(lambda: opened.exists() and opened.read_text()))["pid"]
        eventually(lambda: is_gone(plugin))
