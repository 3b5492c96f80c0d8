"""The steps of `start`."""

from contextlib import suppress

from boatyard.cli import defaults, handover, management, patches, report
from boatyard.cli.diagnosis import preflight
from boatyard.cli.edits import edit
from boatyard.cli.images import starting as images
from boatyard.cli.management import Management
from boatyard.cli.options import Patience, Target
from boatyard.cli.progress import note, steps
from boatyard.errors import EXPECTED, BoatyardError
from boatyard.kube.client import Conflict
from boatyard.kube.kinds import CLUSTER, NAMESPACE, Object
from boatyard.standalone import control
from boatyard_drivers.protocol import Power


async def start(
    target: Target, wishes: patches.Wishes, patience: Patience, driver: str | None, *, keep_context: bool
) -> tuple[Object, str]:
    """Returns the Cluster, and what to tell the user."""
    name = target.name
    if driver and not target.standalone:
        raise BoatyardError("--driver is for standalone mode. Elsewhere, a Host's spec.driver chooses it.")
    if target.standalone and not control.is_up():
        chosen = preflight.before_up(driver)
        with steps() as progress:
            await control.up(driver=chosen, progress=progress)
    async with management.connect(target) as api:
        if driver:
            from boatyard.standalone import local

            local.check_choices(driver, None)
            await local.provide_host(api.client, driver)
        await images.open_ports(api, wishes.pulls)
        announced, mounts = False, []
        if cluster := await api.client.get(CLUSTER, name, api.namespace):
            mounts = cluster["spec"].get("mounts", [])
            await preflight.before_changing(api, cluster, wishes)
            await images.store_login(api, wishes.pulls, cluster)
            cluster = await edit(api, name, lambda now: patches.start(wishes.spec(now["spec"])))
        else:
            wishes = defaults.complete(wishes)
            announced = await preflight.before_making(api, wishes)
            cluster = await _create(api, name, wishes)
            await images.store_login(api, wishes.pulls, cluster)
        if not patience.wait:
            return (
                cluster,
                f'Cluster "{name}" is starting. {api.hint("start", name)} waits, and adds its context.',
            )

        from boatyard.cli import mounting, waiting  # their imports overlap with the controller's work

        async with mounting.undone_if_refused(api, name, wishes.mounts, mounts):
            cluster = await waiting.settle(api, cluster, patience, Power.RUNNING)
        for port in cluster["status"].get("ports", ()) if wishes.ports else ():
            if not port.get("service") and "hostPort" in port:
                note(f"The node's {report.where(port)}.")
        if not announced and (caveat := await report.driver_caveat(api, cluster)):
            note(f"Note: the {cluster['status']['driver']} driver uses {caveat}.")
        await images.finish(api, cluster, patience)
        running = f'Cluster "{name}" is running Kubernetes {cluster["status"].get("kubernetesVersion")}'
        try:
            return cluster, f"{running}. {await handover.give(api, name, keep_context=keep_context)}"
        except EXPECTED as error:
            raise BoatyardError(f"{running}, but its context could not be added. {error}") from error


async def _create(api: Management, name: str, wishes: patches.Wishes) -> Object:
    if api.location.standalone and api.namespace != "default":
        with suppress(Conflict):
            await api.client.create(
                {"apiVersion": "v1", "kind": NAMESPACE.name, "metadata": {"name": api.namespace}}
            )
    await images.store_login(api, wishes.pulls, None)
    manifest = wishes.manifest(name, api.namespace)
    manifest["metadata"] |= patches.annotate({"wake": patches.new_value()})["metadata"]
    # A create would make us the owner of every default, and a later apply from Git would conflict with them.
    return await api.client.apply(manifest, force=False)
