"""What may have been applied to a cluster. It is kept in that cluster, so the two never disagree."""

from collections.abc import Iterable

from pydantic import TypeAdapter

from boatyard.api.apps import ADDON_NAMESPACE
from boatyard.controllers.apps.entries import Ref
from boatyard.errors import NeedsPerson
from boatyard.kube.client import Client
from boatyard.kube.kinds import CONFIG_MAP

FORMAT = "1"
_REFS = TypeAdapter(list[Ref])


class Inventory:
    def __init__(self, client: Client, name: str) -> None:
        self._client, self._name = client, f"boatyard-{name}"
        self.refs: list[Ref] = []

    async def load(self) -> None:
        found = await self._client.get(CONFIG_MAP, self._name, ADDON_NAMESPACE)
        data = (found or {}).get("data", {})
        if data.get("format", FORMAT) != FORMAT:
            raise NeedsPerson(
                "InventoryTooNew",
                f"The ConfigMap {ADDON_NAMESPACE}/{self._name} was made by a newer Boatyard. "
                "Upgrade this one.",
            )
        try:
            self.refs = _REFS.validate_json(data["objects"])
        except (KeyError, ValueError):  # To lose it only means that nothing is removed.
            self.refs = []

    async def save(self, refs: Iterable[Ref]) -> None:
        """Of two versions of an object, the later counts."""
        wanted = sorted({ref.identity: ref for ref in refs}.values())
        if wanted == self.refs:
            return
        if wanted:
            await self._client.apply(
                {
                    "apiVersion": "v1",
                    "kind": "ConfigMap",
                    "metadata": {"name": self._name, "namespace": ADDON_NAMESPACE},
                    "data": {"format": FORMAT, "objects": _REFS.dump_json(wanted).decode()},
                }
            )
        else:
            await self._client.delete(CONFIG_MAP, self._name, ADDON_NAMESPACE)
        self.refs = wanted
