"""Standalone mode with its real programs. The tests share one home, because a start takes seconds."""

import asyncio
import os
import signal
import socket
import ssl
import stat
import subprocess
import sys
from datetime import timedelta

import aiohttp
import psutil
import pytest

from boatyard import paths
from boatyard.errors import BoatyardError
from boatyard.kube.client import ApiError
from boatyard.kube.connection import connect
from boatyard.kube.kinds import CLUSTER, CONFIG_MAP, EVENT, HOST, NODE_CLAIM, WARM_POOL, Kind
from boatyard.standalone import binaries, commands, control, endpoint, layout, local, logs, parking, processes
from boatyard.standalone.supervisor import back_off

pytestmark = pytest.mark.own_api


def quiet(_):
    pass


async def up(**options):
    await control.up(**{"driver": "sim", "controller": False, "progress": quiet} | options)


async def until(condition):
    async with asyncio.timeout(60):
        while not (result := await value if asyncio.iscoroutine(value := condition()) else value):
            await asyncio.sleep(0.02)
    return result


def thing(kind, name, namespace=None, metadata=(), **rest):
    metadata = {"name": name, **({"namespace": namespace} if namespace else {}), **dict(metadata)}
    return {"apiVersion": kind.api_version, "kind": kind.name, "metadata": metadata, **rest}


@pytest.fixture(scope="module")
def awkward_home(tmp_path_factory):
    home = tmp_path_factory.mktemp("standalone") / ("a long, long 'home' " * 7).strip()
    with pytest.MonkeyPatch.context() as patch, socket.socket() as dead_proxy:
        dead_proxy.bind(("127.0.0.1", 0))
        for variable in ("HTTPS_PROXY", "HTTP_PROXY"):
            patch.setenv(variable, f"http://127.0.0.1:{dead_proxy.getsockname()[1]}")
        patch.setenv("ETCD_DATA_DIR", str(home / "of-another-etcd"))
        yield home
        patch.setenv("BOATYARD_HOME", str(home))
        asyncio.run(control.down(keep_running=True, progress=quiet))


@pytest.fixture
async def api(awkward_home, monkeypatch):
    monkeypatch.setenv("BOATYARD_HOME", str(awkward_home))
    if not control.is_up():
        await asyncio.gather(up(), up())
    async with await connect(paths.kubeconfig(), "boatyard") as client:
        yield client


async def test_two_ups_at_once_give_one_furnished_api(api):
    children = psutil.Process(control.pids()["supervisor"]).children()
    assert [child.name() for child in children].count("etcd") == 1
    assert "controller" not in control.pids()
    assert [(h["metadata"]["name"], h["spec"]["driver"]) for h in await api.list(HOST)] == [("local", "sim")]
    assert not await api.list(WARM_POOL)
    await api.create(thing(CLUSTER, "first", "boatyard-system"))


async def test_nothing_is_open_to_strangers(api):
    assert stat.S_IMODE(paths.home().stat().st_mode) == 0o700
    assert stat.S_IMODE(paths.kubeconfig().stat().st_mode) == 0o600
    listening = [
        (name, tuple(connection.laddr))
        for name, pid in control.pids().items()
        if name != "gateway"
        for connection in psutil.Process(pid).net_connections()
        if connection.status == psutil.CONN_LISTEN
    ]
    assert listening == [("kube-apiserver", ("127.0.0.1", endpoint.port()))]

    account = Kind("v1", "ServiceAccount")
    await until(lambda: api.get(account, "default", "default"))
    token = await api.request("POST", account.path("default", "default") + "/token", {"spec": {}})
    tls = ssl.create_default_context(cadata=endpoint.load("authority").certificate)
    async with aiohttp.ClientSession(api.server) as stranger:
        assert (await stranger.get("/version", ssl=tls)).status == 401
        bearer = {"Authorization": f"Bearer {token['status']['token']}"}
        assert (await stranger.get("/version", ssl=tls, headers=bearer)).status == 200
        assert (await stranger.get(HOST.path(), ssl=tls, headers=bearer)).status == 403


async def test_children_of_a_deleted_cluster_are_collected(api):
    owner = await api.create(thing(CLUSTER, "owner", "default"))
    reference = {"apiVersion": CLUSTER.api_version, "kind": "Cluster", "name": "owner"}
    references = {"ownerReferences": [reference | {"uid": owner["metadata"]["uid"]}]}
    await api.create(thing(CONFIG_MAP, "child", "default", references))
    await api.delete(CLUSTER, "owner", "default")

    async def collected():
        return await api.get(CONFIG_MAP, "child", "default") is None

    await until(collected)


async def test_deployment_over_quota_fails_to_create_pods(api):
    await api.create(thing(Kind("v1", "ResourceQuota"), "none", "default", spec={"hard": {"pods": "0"}}))
    pod = {"metadata": {"labels": {"a": "b"}}, "spec": {"containers": [{"name": "c", "image": "i"}]}}
    spec = {"selector": {"matchLabels": {"a": "b"}}, "template": pod}
    await api.create(thing(Kind("apps/v1", "Deployment"), "web", "default", spec=spec))

    events = await until(lambda: api.list(EVENT, "default", fields="reason=FailedCreate"))
    assert "quota" in events[0]["message"]


async def test_shipped_policies_are_in_force(api):
    await api.create(thing(CLUSTER, "kept", "default", {"annotations": {"boatyard.dev/protect": "true"}}))

    async def refusal():
        try:
            await api.request("DELETE", CLUSTER.path("default", "kept"), query={"dryRun": "All"})
        except ApiError as error:
            return str(error)

    assert "protected" in await until(refusal)


async def test_another_driver_than_the_local_hosts_is_refused_and_stops_nothing(api):
    with pytest.raises(BoatyardError, match="uses the sim driver, not qemu"):
        await up(driver="qemu")
    assert control.is_up()


async def test_up_takes_over_from_a_killed_supervisor_and_applies_its_options(api):
    before = control.pids()
    os.kill(before["supervisor"], signal.SIGKILL)
    await until(lambda: not control.is_up())

    await up(spares=2)

    after = control.pids()
    assert after["supervisor"] != before["supervisor"]
    assert (after["etcd"], after["kube-apiserver"]) == (before["etcd"], before["kube-apiserver"])
    assert (await api.get(WARM_POOL, "default"))["spec"]["size"] == 2


async def test_default_pool_is_offered_once(api):
    await api.delete(WARM_POOL, "default")
    layout.furnished().unlink()
    await local.provide_spares(api, None, "qemu")
    spec = (await api.get(WARM_POOL, "default"))["spec"]
    assert (spec["size"], spec["afterFirstCluster"]) == (1, True)

    await api.delete(WARM_POOL, "default")
    await local.provide_spares(api, None, "qemu")
    assert not await api.list(WARM_POOL)


async def test_second_up_turns_the_controller_on_and_off(api):
    await up(controller=True)
    controller = control.pids()["controller"]
    await up(controller=False)
    await until(lambda: not alive(controller))
    assert "controller" not in control.pids()


async def test_host_that_its_user_parked_stays_parked(api):
    await api.patch(HOST, "local", None, {"spec": {"parked": True}})
    await parking.park(api)
    await parking.unpark(api)
    assert (await api.get(HOST, "local"))["spec"]["parked"]
    await api.patch(HOST, "local", None, {"spec": {"parked": None}})


@pytest.fixture
async def running_claim(api):
    """With a controller that does nothing, so that the test decides when the machine stops."""
    idle = processes.launch("controller", ["sleep", "120"], os.environ)
    spec = {"machineID": "a" * 16, "identity": "b" * 16, "host": "local", "index": 0}
    spec |= {"power": "Running", "kubernetesVersion": "1.34.3"}
    await api.apply(thing(NODE_CLAIM, "busy", "default", spec=spec))

    async def set_power(power):
        await api.patch(NODE_CLAIM, "busy", "default", {"status": {"power": power}}, subresource="status")

    await set_power("Running")
    yield set_power
    idle.kill()
    idle.wait()


async def test_down_names_a_machine_that_does_not_stop_and_leaves_all_up(api, running_claim, monkeypatch):
    monkeypatch.setattr(parking, "SAVE_SECONDS", 0.5)
    with pytest.raises(BoatyardError, match="default/busy did not stop"):
        await control.down(progress=quiet)
    assert control.is_up()
    assert not (await api.get(HOST, "local"))["spec"].get("parked")


async def test_down_saves_first_and_up_returns_despite_what_time_did(
    api, running_claim, monkeypatch, tmp_path
):
    saving = asyncio.Event()
    pids, port = control.pids(), endpoint.port()
    down = asyncio.create_task(control.down(progress=lambda _: saving.set()))
    await saving.wait()
    assert (await api.get(HOST, "local"))["spec"]["parked"]
    await running_claim("Stopped")
    await down
    assert not control.is_up()
    assert control.pids() == {}
    await until(lambda: not any(alive(pid) for pid in pids.values()))

    # Meanwhile the certificates expire, the cache is wiped and something else takes the port.
    expired = endpoint.load("authority").issue("old", lifetime=timedelta(minutes=-1))
    for name in ("server", "admin"):
        endpoint.pair_file(name).write_text(expired.certificate + expired.key)
    monkeypatch.setenv("BOATYARD_CACHE", str(tmp_path / "wiped"))
    with socket.create_server(("127.0.0.1", port)):
        await up()

    async with await connect(paths.kubeconfig()) as returned:
        assert returned.server != api.server
        assert await returned.get(NODE_CLAIM, "busy", "default")
        assert not (await returned.get(HOST, "local"))["spec"].get("parked")


async def test_down_clears_up_after_a_killed_supervisor_but_spares_its_machines(api):
    starts_a_machine = "import subprocess as s; s.run(['sleep', '120'], start_new_session=True)"
    controller = processes.launch("controller", [sys.executable, "-c", starts_a_machine], os.environ)
    (machine,) = await until(psutil.Process(controller.pid).children)
    await until(lambda: machine.name() == "sleep")
    pids = control.pids()
    os.kill(pids["supervisor"], signal.SIGKILL)

    await control.down(keep_running=True, progress=quiet)

    await until(lambda: not any(alive(pid) for pid in pids.values()))
    assert alive(machine.pid)
    machine.kill()
    controller.wait()


def alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.fixture
def empty_home(tmp_path, monkeypatch):
    monkeypatch.setenv("BOATYARD_HOME", str(tmp_path / "home"))
    layout.prepare()
    return paths.home()


async def test_failed_start_names_the_program_and_quotes_its_log(empty_home):
    (layout.state() / "etcd").write_text("not a directory")
    with pytest.raises(BoatyardError, match=r"(?s)^etcd does not start.*etcd\.log.*not a directory.*backup"):
        await up()
    assert control.pids() == {}


async def test_process_whose_number_is_in_a_leftover_file_is_left_alone(empty_home):
    with subprocess.Popen(["sleep", "120"]) as bystander:
        for name in ("supervisor", *processes.PROGRAMS):
            layout.lock(name).write_text(str(bystander.pid))
        await control.down(progress=quiet)
        assert bystander.poll() is None
        bystander.kill()


@pytest.mark.parametrize(("text", "complaint"), [("2\n", "by a newer Boatyard"), ("\0{", "is damaged")])
async def test_home_of_a_newer_boatyard_is_refused(empty_home, text, complaint):
    (empty_home / "format").write_text(text)
    with pytest.raises(BoatyardError, match=complaint):
        await up()
    with pytest.raises(BoatyardError, match=complaint):
        control.is_up()


@pytest.mark.parametrize(
    "name",
    ["port", "kubeconfig", "ca.crt", "authority.pem", "server.pem", "admin.pem", "service-accounts.pem"],
)
def test_damage_anywhere_in_a_key_or_port_file_is_noticed_and_mended(empty_home, name):
    def mend():
        endpoint.renew()
        endpoint.choose_port()
        endpoint.publish()
        assert endpoint.is_sound()

    mend()
    (file,) = layout.state().rglob(name)
    whole, authority = file.read_bytes(), endpoint.load("authority")
    for at in range(0, len(whole) - 1, 37):
        for damaged in (whole[:at], whole[:at] + b"\xff" + whole[at + 1 :]):
            file.write_bytes(damaged)
            assert not endpoint.is_sound(), at
    mend()
    assert (endpoint.load("authority") == authority) == (name != "authority.pem")


async def test_program_that_was_cut_short_is_provided_again(empty_home):
    await binaries.provide(quiet)
    program = layout.binaries() / "etcd"
    size = program.stat().st_size
    program.unlink()  # It may be the cache's own file.
    program.write_bytes(b"\x7fELF")
    await binaries.provide(quiet)
    assert program.stat().st_size == size


async def test_shared_directory_is_not_made_a_home(empty_home):
    empty_home.chmod(0o1777)
    with pytest.raises(BoatyardError, match="a directory of your own"):
        await up()
    assert stat.S_IMODE(empty_home.stat().st_mode) == 0o1777


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"driver": "vbox"}, "Choose from: .*qemu"),
        ({"driver": "ssh"}, "Apply a Host"),
        ({"spares": -1}, "0 or more"),
    ],
)
async def test_bad_option_is_refused_before_anything_starts(empty_home, options, complaint):
    with pytest.raises(BoatyardError, match=complaint):
        await up(**options)
    assert not layout.log("supervisor").exists()


def test_controller_keeps_the_proxy_for_all_but_loopback(monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", "http://proxy.invalid")
    monkeypatch.setenv("no_proxy", "corp.invalid")
    environment = commands.environment("controller")
    assert environment["HTTPS_PROXY"] == "http://proxy.invalid"
    assert environment["no_proxy"] == "corp.invalid,localhost,127.0.0.1"


def test_long_log_keeps_its_end_and_takes_more(empty_home):
    with layout.log("etcd").open("ab", buffering=0) as log:
        log.write(b"x" * 2 * logs.LIMIT + b"last")
        logs.trim("etcd")
        log.write(b"next")
    kept = (empty_home / "logs" / "etcd.log.1").read_bytes()
    assert (len(kept), kept[-4:]) == (logs.LIMIT, b"last")
    assert layout.log("etcd").read_bytes() == b"next"


def test_first_restart_is_immediate_and_later_ones_slow_down_to_a_limit():
    assert [back_off(deaths) for deaths in (1, 2, 3, 4, 100_000)] == [0, 0.25, 0.5, 1, 30]
