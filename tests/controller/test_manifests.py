"""What is applied inside a cluster. The management API stands in for the cluster's own."""

import asyncio
from datetime import UTC, datetime

import pytest

from boatyard.api.cluster import ClusterSpec
from boatyard.bootstrap import registry
from boatyard.controllers.apps import addons
from boatyard.controllers.apps.entries import Source
from boatyard.controllers.apps.keeper import Keeper, Request, Way
from boatyard.controllers.apps.services import ServiceWatch
from boatyard.kube import kinds
from boatyard.kube.connection import connect
from boatyard.kube.kinds import CONFIG_MAP, SERVICE, Kind
from boatyard.policy import exposure, load_balancers

CLAIM = Kind("v1", "PersistentVolumeClaim")
DEPLOYMENT = Kind("apps/v1", "Deployment")
STORAGE_CLASS = Kind("storage.k8s.io/v1", "StorageClass")


async def until(check):
    async with asyncio.timeout(20):
        while not (result := await check()):
            await asyncio.sleep(0.02)
    return result


class Tenant:
    def __init__(self, client, namespace):
        self.client, self.namespace = client, namespace
        self.keeper = Keeper(lambda: None, drift_seconds=0.1)

    def config_map(self, name, data="{a: b}"):
        metadata = f"{{name: {name}, namespace: {self.namespace}}}"
        return f"---\napiVersion: v1\nkind: ConfigMap\nmetadata: {metadata}\ndata: {data}\n"

    async def keep(self, *texts, addons=(), storage=None):
        async def concluded():
            return not (self.keeper.outcome is None or self.keeper.outcome.waits) and self.keeper.outcome

        files = {f"{index}.yaml": text.encode() for index, text in enumerate(texts)}
        request = Request(addons=list(addons), storage=storage, sources=[Source("team", files)])
        self.keeper.keep(request, Way(self.client, None, None))
        return await until(concluded)

    async def names(self, kind=CONFIG_MAP):
        return {each["metadata"]["name"] for each in await self.client.list(kind, self.namespace)}


@pytest.fixture
async def tenant(rig, namespace):
    async with await connect(rig.home / "kubeconfig") as client:
        yield (tenant := Tenant(client, namespace))
        assert (await tenant.keep()).applied
        tenant.keeper.rest()


async def test_drift_is_undone_and_what_is_right_is_not_written(tenant, monkeypatch):
    async def restored():
        found = await tenant.client.list(CONFIG_MAP, tenant.namespace)
        return [each["data"] for each in found] == [{"a": "b"}] * 2

    assert (await tenant.keep(tenant.config_map("edited"), tenant.config_map("deleted"))).applied
    await tenant.client.patch(CONFIG_MAP, "edited", tenant.namespace, {"data": {"a": "changed"}})
    await tenant.client.delete(CONFIG_MAP, "deleted", tenant.namespace)
    await until(restored)

    async def looked_twice():
        return len(methods) > 12

    methods, request = [], tenant.client.request
    monkeypatch.setattr(tenant.client, "request", lambda *a, **k: methods.append(a[0]) or request(*a, **k))
    await until(looked_twice)
    assert set(methods) == {"GET"}


async def test_removed_objects_go_after_a_restart_too_but_data_and_strangers_stay(tenant):
    metadata = {"name": "stranger", "namespace": tenant.namespace}
    await tenant.client.create({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata})
    claim = f"""{{apiVersion: v1, kind: PersistentVolumeClaim,
        metadata: {{name: data, namespace: {tenant.namespace}}},
        spec: {{accessModes: [ReadWriteOnce], resources: {{requests: {{storage: 1Gi}}}}}}}}"""
    assert (await tenant.keep(claim, *map(tenant.config_map, ("stays", "goes", "stranger")))).applied
    tenant.keeper.rest()
    tenant.keeper = Keeper(lambda: None, drift_seconds=0.1)

    assert (await tenant.keep(tenant.config_map("stays"))).applied
    assert await tenant.names() == {"stays", "stranger"}
    assert "deletionTimestamp" not in (await tenant.client.get(CLAIM, "data", tenant.namespace))["metadata"]
    (notice,) = tenant.keeper.notices
    assert f"PersistentVolumeClaim {tenant.namespace}/data" in notice
    assert f"ConfigMap {tenant.namespace}/stranger" in notice


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [
        ("{", "did not find expected"),
        ("{apiVersion: v1, kind: Secret, metadata: {name: x}, daat: {}}", "daat: field not declared"),
        ("{apiVersion: example.test/v1, kind: Gadget, metadata: {name: x}}", "no such kind"),
    ],
)
async def test_a_fault_is_named_holds_up_nothing_else_and_lets_nothing_be_removed(tenant, wrong, cause):
    await tenant.keep(tenant.config_map("old"))
    (fault,) = (await tenant.keep(wrong, tenant.config_map("new"))).faults
    assert fault.message.startswith('ConfigMap "team", key "0.yaml": ')
    assert cause in fault.message
    assert await tenant.names() == {"old", "new"}


async def test_the_list_of_a_newer_boatyard_stalls_and_nothing_is_applied(tenant):
    metadata = {"name": "boatyard-manifests", "namespace": "kube-system"}
    await tenant.client.apply(
        {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"format": "2"}}
    )
    (fault,) = (await tenant.keep(tenant.config_map("new"))).faults
    assert "newer Boatyard" in fault.message
    assert not await tenant.names()
    await tenant.client.delete(CONFIG_MAP, *metadata.values())


async def test_objects_may_come_before_their_namespace_and_their_definition(tenant):
    group = f"{tenant.namespace}.test"
    outcome = await tenant.keep(
        f"{{apiVersion: {group}/v1, kind: Mouse, metadata: {{name: a, namespace: {tenant.namespace}-more}}}}",
        f"{{apiVersion: v1, kind: Namespace, metadata: {{name: {tenant.namespace}-more, namespace: x}}}}",
        f"""{{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,
            metadata: {{name: mice.{group}}},
            spec: {{group: {group}, scope: Namespaced, names: {{kind: Mouse, plural: mice}}, versions: [
                {{name: v1, served: true, storage: true,
                  schema: {{openAPIV3Schema: {{type: object}}}}}}]}}}}""",
    )
    assert outcome.applied
    assert len((await tenant.client.request("GET", f"/apis/{group}/v1/mice"))["items"]) == 1
    await tenant.keep()
    assert (await tenant.client.request("GET", f"/apis/{group}/v1/mice"))["items"] == []
    assert await tenant.client.get(kinds.NAMESPACE, f"{tenant.namespace}-more")
    assert await tenant.client.delete(kinds.CRD, f"mice.{group}")


async def test_the_api_takes_every_add_on_and_disabling_removes_all_of_it(tenant, monkeypatch):
    async def present():
        refs = [entry.ref for name in addons.WITH_PODS for entry in addons.objects(name)]
        spaced = [
            await tenant.client.list(Kind(*ref[:2]), fields=f"metadata.name={ref.name}") for ref in refs
        ]
        return {ref.kind: bool(found) for ref, found in zip(refs, spaced, strict=True)}

    async def no_guest(*_):
        pass

    monkeypatch.setattr(registry, "send", no_guest)
    monkeypatch.setattr(registry, "take_back", no_guest)
    # This API has another range of Service addresses.
    monkeypatch.setitem(registry.PLACEHOLDERS, "registry_address", "None")
    monkeypatch.setattr(addons, "objects", addons.objects.__wrapped__)
    outcome = await tenant.keep(addons=addons.WITH_PODS)
    assert outcome.applied, outcome
    assert {each.reason for each in outcome.addons} == {"Starting"}
    assert [kind for kind, found in (await present()).items() if not found] == ["APIService"]
    await tenant.client.apply(addons.objects("metrics-server")[-1].body, dry_run=True)

    await tenant.keep()
    assert not any((await present()).values())
    assert "/var/lib/boatyard/registry" in tenant.keeper.notices[0]


async def test_the_storage_class_returns_when_the_spec_stops_withholding_it(tenant):
    for wanted, there in ((None, False), (True, True), (False, False), (None, True)):
        await tenant.keep(storage=wanted)
        assert bool(await tenant.client.get(STORAGE_CLASS, "standard")) == there
    await tenant.client.delete(STORAGE_CLASS, "standard")


async def test_a_load_balancer_is_told_its_address_once_and_loses_it_with_the_add_on(tenant):
    key = tenant.namespace, "web"
    metadata, spec = {"namespace": key[0], "name": key[1]}, {"type": "LoadBalancer", "ports": [{"port": 80}]}
    await tenant.client.create({"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": spec})
    watch = ServiceWatch(tenant.client, lambda: None, 0)

    async def settle(*, on):
        if not watch.seen:
            return None
        seen, at = {key: watch.seen[key]}, {"address": "127.20.0.1", "host_port": 23456}
        ports = [port.model_copy(update=at) for port in exposure.exposed(ClusterSpec(), seen, [], local=True)]
        watch.advertise(due := load_balancers.patches(seen, ports, on=on, local=True, now=datetime.now(UTC)))
        return not due and await tenant.client.get(SERVICE, "web", tenant.namespace)

    status = (await until(lambda: settle(on=True)))["status"]
    assert status["loadBalancer"]["ingress"][0]["ip"] == "127.20.0.1"
    assert status["conditions"][0]["message"] == "Port 80 is at 127.20.0.1:23456."
    assert (await until(lambda: settle(on=False)))["status"] == {"loadBalancer": {}}
    watch.task.cancel()
