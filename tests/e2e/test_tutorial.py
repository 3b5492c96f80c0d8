"""Runs the commands of docs/tutorial.md as they are printed, and compares what they print."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from boatyard import paths
from tests.e2e.real import real_rig, virtual_machines

pytestmark = [pytest.mark.vm, pytest.mark.slow, pytest.mark.timeout(900)]
TUTORIAL = Path(__file__).parents[2] / "docs/tutorial.md"
STEP = re.compile(r"```sh\n(.*?)```(?:\n\n```text\n(.*?)```)?", re.DOTALL)


def test_the_tutorial_works_as_written(tmp_path, monkeypatch):
    monkeypatch.setenv("BOATYARD_CACHE", str(paths.cache()))
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    steps = STEP.findall(TUTORIAL.read_text())
    assert any(shown for _, shown in steps)
    with real_rig(tmp_path) as rig:
        for commands, shown in steps:
            print(commands)
            script = ["bash", "-euo", "pipefail", "-c", commands]
            printed = subprocess.check_output(script, env=rig.environment, text=True)
            assert printed == shown or not shown
        assert not virtual_machines(rig)
