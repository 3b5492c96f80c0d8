"""Where a cluster serves each kind. A tenant's kinds can have any plural, so the server is asked."""

from urllib.parse import quote

from boatyard.controllers.apps.entries import Ref
from boatyard.kube.client import Client, NotFound
from boatyard.kube.kinds import Object


class Discovery:
    """It remembers its answers, so use one only briefly."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._served: dict[str, dict[str, Object]] = {}

    async def place(self, ref: Ref) -> Ref | None:
        """It loses its namespace if its kind has none. None if the kind is not served."""
        if ref.api_version not in self._served:
            try:
                resources = (await self._client.request("GET", _root(ref)))["resources"]
            except NotFound:
                resources = []
            whole = (each for each in resources if "/" not in each["name"])
            self._served[ref.api_version] = {each["kind"]: each for each in whole}
        resource = self._served[ref.api_version].get(ref.kind)
        if resource is None:
            return None
        return ref if resource["namespaced"] else ref._replace(namespace="")

    def collection(self, placed: Ref) -> str:
        """Of its kind, in all namespaces."""
        return f"{_root(placed)}/{self._plural(placed)}"

    def path(self, placed: Ref) -> str:
        within = f"/namespaces/{quote(placed.namespace, safe='')}" if placed.namespace else ""
        return f"{_root(placed)}{within}/{self._plural(placed)}/{quote(placed.name, safe='')}"

    def _plural(self, placed: Ref) -> str:
        return str(self._served[placed.api_version][placed.kind]["name"])


def _root(ref: Ref) -> str:
    return f"/{'apis' if '/' in ref.api_version else 'api'}/{quote(ref.api_version)}"
