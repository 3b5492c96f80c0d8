"""`boatyard dashboard`, and a headless Chromium to look at it with."""

import copy
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from playwright.sync_api import sync_playwright


@contextmanager
def dashboard(rig, *arguments, **variables):
    """Yields the address that it prints."""
    command = [sys.executable, "-m", "boatyard", "dashboard", *arguments]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=rig.environment | variables, **pipes) as process:
        try:
            address = process.stdout.readline().strip()
            assert address, process.stderr.read()
            yield address
        finally:
            process.terminate()
        errors = process.stderr.read()
        assert "Traceback" not in errors, errors


@contextmanager
def chromium():
    program = shutil.which("chromium")
    assert program, "There is no chromium on PATH. hack/setup --tests installs it."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-gpu"])


@contextmanager
def beside_playwright(rig):
    """Playwright occupies this thread's event loop, so the rig's runs on another."""
    with ThreadPoolExecutor(1) as thread:
        moved = copy.copy(rig)
        moved.call = lambda coroutine: thread.submit(rig.call, coroutine).result()
        yield moved
