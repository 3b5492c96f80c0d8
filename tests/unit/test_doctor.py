"""Faults staged on the host, each named with its cure."""

import json
import os
import shutil
import socket
from pathlib import Path

import psutil
import pytest

from boatyard.cli.diagnosis import host, proxies, routes
from tests.command_line import invoke


@pytest.fixture(autouse=True)
def programs(tmp_path, monkeypatch):
    """The whole of PATH: a healthy host's programs, which a test may take away or replace."""
    directory = tmp_path / "bin"
    directory.mkdir()
    for name in ("qemu-system-x86_64", "qemu-img", "ssh", "mmdebstrap", "newuidmap", "setpriv", "unshare"):
        printing(directory / name, "")
    printing(directory / "kubectl", '{"clientVersion": {"gitVersion": "v1.34.1"}}')
    printing(directory / "ip", '[{"dst": "default"}]')
    monkeypatch.setenv("PATH", str(directory))
    for variable in ("BOATYARD_HOME", "BOATYARD_CACHE", "KUBECONFIG"):
        monkeypatch.setenv(variable, str(tmp_path / variable.lower()))
    for variable in proxies.VARIABLES:
        monkeypatch.delenv(variable, raising=False)
    return directory


def printing(path, text):
    path.write_text(f"#!/bin/sh\necho '{text}'\n")
    path.chmod(0o755)


def trouble(check, level):
    """What doctor says of the one check that is at that level."""
    result = invoke("doctor", "-o", "json")
    assert result.code == (level == "failure"), result
    found = [each for each in json.loads(result.out) if (each["check"], each["level"]) == (check, level)]
    assert found, result.out
    assert found[0]["cure"]
    return f"{found[0]['message']} {found[0]['cure']}"


def test_a_healthy_host_passes_every_check_and_is_left_as_it_was(tmp_path):
    result = invoke("doctor")
    assert result.code == 0, result
    for check in (
        "virtualisation",
        "permissions",
        "packages",
        "memory",
        "disk",
        "proxy",
        "routes",
        "kubectl",
    ):
        assert f" {check}: " in result.out
    assert [path.name for path in tmp_path.iterdir()] == ["bin"]
    assert "proxy" not in invoke("logs", "--problems").out


def test_no_qemu_is_named_and_start_fetches_nothing(programs, tmp_path):
    (programs / "qemu-system-x86_64").unlink()
    cause = "qemu-system-x86_64 is not installed. Install it: sudo apt-get install qemu-system-x86"
    assert trouble("packages", "failure") == cause
    assert "qemu-system-x86_64 is not installed" in invoke("logs", "--problems").out
    assert invoke("start") == (1, "", f"Error: {cause}\n")
    assert [path.name for path in tmp_path.iterdir()] == ["bin"]


def test_too_little_memory_is_named():
    invoke("config", "set", "memory", "900t")
    assert "921600Gi of memory, but this host has only" in trouble("memory", "failure")
    assert "--memory" in invoke("logs", "--problems").out


def test_memory_that_is_in_use_is_only_a_warning(monkeypatch):
    memory = psutil.virtual_memory()._replace(total=2**33, available=2**29)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: memory)
    assert "2Gi of memory, but only 0.5Gi is free" in trouble("memory", "warning")


def test_an_unreachable_proxy_is_named_without_its_password(monkeypatch):
    with socket.socket() as proxy:
        proxy.bind(("127.0.0.1", 0))
        address = "{}:{}".format(*proxy.getsockname())
        monkeypatch.setenv("HTTPS_PROXY", f"http://ann:hunter2@{address}")
        assert f"{address}, from HTTPS_PROXY, cannot be reached" in trouble("proxy", "failure")
        problems = invoke("logs", "--problems").out
        assert "Connection refused" in problems
        assert "hunter2" not in problems
        proxy.listen()
        assert f"{address}, from HTTPS_PROXY, accepts" in invoke("doctor").out


@pytest.mark.parametrize(
    "url", ["http://ann:hun/ter@127.0.0.1:1", "http://127.0.0.1:port", "http://", "[::1"]
)
def test_a_proxy_that_is_no_address_is_not_quoted(monkeypatch, url):
    monkeypatch.setenv("http_proxy", url)
    assert trouble("proxy", "failure").startswith("http_proxy is not a proxy's address. Write")


def test_a_full_host_disk_is_named(monkeypatch):
    usage = shutil.disk_usage("/")._replace(free=2**29)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    assert "has 0.5Gi free" in trouble("disk", "failure")


def test_a_home_that_cannot_be_written_is_named(tmp_path, monkeypatch):
    access = os.access  # which refuses root nothing
    monkeypatch.setattr(os, "access", lambda path, mode, **_: access(path, mode) and mode != os.W_OK)
    assert f"cannot write to {tmp_path}. " in trouble("permissions", "failure")
    assert "BOATYARD_HOME" in invoke("start").err


@pytest.mark.parametrize(
    ("flags", "device", "words"),
    [("fpu", "cpuinfo", "no vmx or svm"), ("fpu vmx", "absent", "modprobe"), ("svm", "cpuinfo", "with KVM")],
)
def test_the_reason_for_emulation_is_given(tmp_path, monkeypatch, flags, device, words):
    monkeypatch.setattr(host, "CPUINFO", tmp_path / "cpuinfo")
    monkeypatch.setattr(host, "KVM", tmp_path / device)
    host.CPUINFO.write_text(f"flags : {flags}\n")
    assert words in str(host.virtualisation())


def test_a_kvm_device_of_another_group_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(host, "CPUINFO", tmp_path / "cpuinfo")
    monkeypatch.setattr(host, "KVM", tmp_path)
    host.CPUINFO.write_text("flags : vmx\n")
    monkeypatch.setattr(os, "access", lambda path, _: Path(path) != tmp_path)
    assert "usermod -aG kvm" in host.virtualisation().cure


def test_a_vpn_route_that_clashes_is_named(programs):
    printing(programs / "ip", '[{"dst": "10.100.0.0/16", "dev": "tun0", "table": "52"}]')
    assert "10.100.0.0/16 on tun0 overlaps 10.96.0.0/12 (Services)" in trouble("routes", "warning")


def test_routes_for_all_traffic_and_other_networks_do_not_clash():
    harmless = [{"dst": each} for each in ("default", "0.0.0.0/1", "10.1.0.0/16", "192.168.1.7")]
    assert not list(routes.clashes([*harmless, {"dst": "10.244.0.255", "type": "broadcast"}]))


@pytest.mark.parametrize(
    ("printed", "words"), [('"gitVersion": "v1.29.0-eks"', "1.29.0, more than"), ("", "tell")]
)
def test_a_kubectl_of_a_distant_version_is_named(programs, printed, words):
    printing(programs / "kubectl", printed)
    assert words in trouble("kubectl", "warning")
