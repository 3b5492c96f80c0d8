"""Keeps the ordered programs running. It holds no state that its successor would miss."""

import logging
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from boatyard.errors import EXPECTED, BoatyardError
from boatyard.standalone import commands, endpoint, layout, logs, processes
from boatyard.standalone.orders import Order, Report
from boatyard.standalone.processes import (
    API_SERVER,
    CONTROLLER,
    ETCD,
    PROGRAMS,
    STOCK_CONTROLLERS,
    SUPERVISOR,
)

TICK_SECONDS = 1.0
"""How soon the end of a process that is not our child is noticed."""
CHORE_SECONDS = 10
STEADY_SECONDS = 10
"""A program that has run for this long is forgiven its earlier deaths."""
FAILING_AFTER = 3

logger = logging.getLogger(__name__)


def back_off(deaths: int) -> float:
    return 0 if deaths <= 1 else min(30, 0.25 * 2.0 ** min(deaths - 2, 8))


@dataclass
class Program:
    name: str
    child: subprocess.Popen[bytes] | None = None
    started: float = 0
    deaths: int = 0
    not_before: float = 0

    def is_due(self) -> bool:
        if self.child and self.child.poll() is not None:
            logger.info("%s ended with status %d", self.name, self.child.returncode)
            self.child = None
            self._died()
        # One that an earlier supervisor or a foreground controller started serves as well as our own.
        if self.child or processes.pid(self.name):
            if time.monotonic() - self.started > STEADY_SECONDS:
                self.deaths = 0
            return False
        return time.monotonic() >= self.not_before

    def start(self, make_way: Callable[[str], None]) -> None:
        self.started = time.monotonic()
        try:
            make_way(self.name)
            self.child = processes.launch(
                self.name, commands.command(self.name), commands.environment(self.name)
            )
        except (OSError, BoatyardError, subprocess.SubprocessError) as error:
            self._died()
            with layout.log(self.name).open("a") as log:
                print(f"Cannot run {self.name}: {error}", file=log)

    def _died(self) -> None:
        self.deaths += 1
        self.not_before = time.monotonic() + back_off(self.deaths)


def _give_etcd_a_moment() -> None:
    """An API server that finds no etcd waits a whole second before it looks again."""
    for _ in range(100):
        with socket.socket(socket.AF_UNIX) as probe:
            if probe.connect_ex(commands.ETCD_SOCKET) == 0:
                return
        time.sleep(0.005)


def _do_chores() -> None:
    if not endpoint.is_sound():
        logger.info("Issuing certificates")
        endpoint.renew()
        processes.stop(API_SERVER)  # its next start publishes them
    for name in (SUPERVISOR, *PROGRAMS):
        logs.trim(name)


@contextmanager
def _riding_out_failure() -> Iterator[None]:
    try:
        yield
    except EXPECTED as error:  # a full disk, for one, passes
        logger.error("%s", error)


class Supervisor:
    def __init__(self) -> None:
        self._programs = [Program(name) for name in PROGRAMS]
        self._order, self._report = Order(), Report()
        self._chores_at = 0.0

    def run(self) -> None:
        home = layout.lock(SUPERVISOR)
        identity = home.stat().st_ino
        while True:
            if not home.exists() or home.stat().st_ino != identity:
                break  # The home was deleted.
            began = time.monotonic()
            with _riding_out_failure():
                self._tick()
            woken = signal.sigtimedwait(processes.SUPERVISOR_SIGNALS, self._rest(began))
            if woken and woken.si_signo == signal.SIGTERM:
                processes.stop_programs()
                break
            if woken:  # A damaged file may be why a program has ended.
                self._chores_at = 0
        # Nobody else can find a process whose lock was deleted.
        for program in self._programs:
            if program.child:
                program.child.kill()

    def _rest(self, since: float) -> float:
        """A child that runs steadily needs no polling, as its end is a signal."""
        looks = [
            program.not_before if program.not_before > since else since + TICK_SECONDS
            for program in self._programs
            if (program.deaths or not program.child) and program.name in self._order.programs
        ]
        return max(0, min([self._chores_at, *looks]) - time.monotonic())

    def _tick(self) -> None:
        given = Order.read()
        order = given if given.id else self._order
        fresh, self._order = order.id != self._order.id, order
        if fresh or time.monotonic() >= self._chores_at:
            self._chores_at = time.monotonic() + CHORE_SECONDS
            with _riding_out_failure():
                _do_chores()
        for program in self._programs:
            if fresh:
                program.deaths, program.not_before = 0, 0
            if program.is_due() and program.name in order.programs:
                program.start(self._make_way_for)
        if fresh:
            self._publish()
        failing = [program.name for program in self._programs if program.deaths >= FAILING_AFTER]
        if (report := Report(order.id, failing)) != self._report:
            report.write()
            self._report = report

    def _make_way_for(self, name: str) -> None:
        if name == ETCD:
            if layout.furnished().exists() and not any(layout.database().glob("member/wal/*.wal")):
                raise BoatyardError(f"its data is gone from {layout.database()}.")  # It would start empty.
            # A crash or a power cut leaves the socket behind, and etcd will not replace it.
            (layout.state() / commands.ETCD_SOCKET).unlink(missing_ok=True)
        elif name == API_SERVER:
            endpoint.choose_port()
            self._publish()
            _give_etcd_a_moment()

    def _publish(self) -> None:
        if endpoint.publish():
            processes.stop(STOCK_CONTROLLERS, CONTROLLER)
