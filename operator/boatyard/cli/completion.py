"""What the shell offers for a cluster's name."""

from typer import Context

from boatyard.errors import EXPECTED

ANSWER_SECONDS = 2


def cluster_names(invocation: Context) -> list[str]:
    """Nothing, and no complaint, if the management API does not answer at once."""
    import asyncio

    from boatyard.cli import management
    from boatyard.cli.options import Location
    from boatyard.kube.kinds import CLUSTER

    def given(option: str) -> str | None:
        return invocation.params.get(option) or invocation.find_root().params.get(option)

    async def listed() -> list[str]:
        async with management.connect(
            Location(kubeconfig=given("kubeconfig"), context=given("context"))
        ) as api:
            clusters = await api.client.list(CLUSTER, given("namespace") or api.namespace)
        return [cluster["metadata"]["name"] for cluster in clusters]

    try:
        return asyncio.run(asyncio.wait_for(listed(), ANSWER_SECONDS))
    except EXPECTED:
        return []
