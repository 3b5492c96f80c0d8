"""What a command loads before it acts. Each case needs a fresh interpreter."""

import json
import os
import subprocess
import sys

import pytest

from boatyard.cli.main import COMMANDS

SLOW = {"aiohttp", "asyncio", "cryptography", "kubernetes", "paramiko", "pydantic", "rich", "yaml"}
SCRIPT = """
import contextlib, json, os, sys
from boatyard.cli.main import run
with contextlib.suppress(SystemExit):
    run(sys.argv[1:])
print("\\n" + json.dumps([list(sys.modules), os.environ.get("SSL_CERT_FILE")]))
"""


def loaded(*arguments, **variables):
    command, environment = [sys.executable, "-c", SCRIPT, *arguments], os.environ | variables
    *printed, last = subprocess.check_output(command, env=environment, text=True).splitlines()
    modules, trusted = json.loads(last)
    assert trusted == environment.get("SSL_CERT_FILE")
    return set(modules), "\n".join(printed)


def test_help_names_every_command_and_imports_nothing_slow():
    modules, printed = loaded("--help")
    assert not modules & SLOW
    assert {entry.words.split()[0] for entry in COMMANDS} <= set(printed.split())


@pytest.mark.parametrize(("line", "offered"), [("boatyard sta", "status"), ("boatyard stop --af", "--after")])
def test_completion_imports_nothing_slow(line, offered):
    words = {"COMP_WORDS": line, "COMP_CWORD": str(line.count(" "))}
    modules, printed = loaded(_BOATYARD_COMPLETE="complete_bash", **words)
    assert offered in printed.split()
    assert not modules & SLOW


def test_a_command_imports_no_other_and_no_model(tmp_path):
    modules, _ = loaded("stop", "-p", "one", "--after", "1h", BOATYARD_HOME=str(tmp_path))
    assert [name for name in modules if name.startswith("boatyard.cli.commands.")] == [
        "boatyard.cli.commands.power"
    ]
    assert modules & SLOW == {"aiohttp", "asyncio"}
