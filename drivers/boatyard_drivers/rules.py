"""What every driver refuses, in the same words."""

import re
from collections.abc import Iterable

from boatyard_drivers.protocol import API_PORT, SSH_PORT, DriverError, HostUnfit, Machine, NoSuchMachine, Size

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,99}")


def is_name(text: str) -> bool:
    """Whether it is safe as a file name and in a command's option."""
    return _NAME.fullmatch(text) is not None


def checked_name(text: str) -> str:
    if not is_name(text):
        raise DriverError(f"{text!r} is not a valid id. Use up to 100 letters, digits, '-' and '_'.")
    return text


def missing(machine_id: str) -> NoSuchMachine:
    return NoSuchMachine(f"There is no machine {machine_id} on this host.")


def not_running(machine_id: str) -> DriverError:
    return DriverError(f"Machine {machine_id} is not running.")


def half_made(machine_id: str) -> DriverError:
    return DriverError(f"Machine {machine_id} is half made. Create it again, or destroy it.")


def too_new(machine_id: str) -> HostUnfit:
    return HostUnfit(f"Machine {machine_id} was made or saved by a newer Boatyard. Upgrade this one.")


def ports_lost(machine_id: str) -> DriverError:
    return DriverError(f"The record of the ports of machine {machine_id} is damaged. Restart its cluster.")


def closed() -> DriverError:
    return DriverError("The Host's driver was closed. Try again.")


def check_options(driver: str, given: Iterable[str], *known: str) -> None:
    if unknown := {*given} - {*known}:
        raise HostUnfit(
            f'The {driver} driver has no option "{min(unknown)}". It has {", ".join(known) or "none"}.'
        )


def check_owner(machine: Machine, installation: str) -> None:
    if machine.installation != installation:
        raise DriverError(f"Machine {machine.id} exists, and belongs to another installation.")


def check_growth(old: Size, new: Size) -> None:
    if new.disk < old.disk:
        raise DriverError(f"A disk cannot shrink. Ask for {old.disk >> 20}Mi or more.")


def check_port(port: int) -> None:
    if port not in (SSH_PORT, API_PORT):
        raise DriverError(f"Only ports {SSH_PORT} and {API_PORT} of a machine can be reached, not {port}.")
