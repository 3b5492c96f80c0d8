import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = [pytest.mark.vm, pytest.mark.slow, pytest.mark.timeout(1500)]


def test_pods_talk_between_a_qemu_host_and_a_remote_libvirt_host_also_after_sleep(tmp_path):
    unshare = ["unshare", "--net", *(["--map-current-user", "--keep-caps"] if os.geteuid() else [])]
    command = [*unshare, sys.executable, "-m", "tests.e2e.two_hosts", tmp_path]
    with subprocess.Popen(command, cwd=Path(__file__).parents[2], start_new_session=True) as run:
        try:
            assert run.wait() == 0
        finally:
            run.send_signal(signal.SIGINT)  # So that it ends its machines, if it is still going.
            run.wait()
