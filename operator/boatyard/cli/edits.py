"""Changes a Cluster, and only the fields that are asked for."""

from collections.abc import Callable, Iterator
from contextlib import suppress

from boatyard.cli.management import MANAGER, Management
from boatyard.cli.progress import note
from boatyard.errors import BoatyardError
from boatyard.kube.client import Conflict, NotFound
from boatyard.kube.kinds import CLUSTER, Object

ATTEMPTS = 30


async def edit(
    api: Management, name: str, change: Callable[[Object], Object], tell: Callable[[str], None] = note
) -> Object:
    """`change` gives a merge patch for the Cluster as it is now. Returns the changed Cluster.

    Unlike an apply, a patch leaves earlier flags in place, and takes over only fields whose value it changes.
    """
    for _ in range(ATTEMPTS):
        before = await api.cluster(name)
        if "deletionTimestamp" in before["metadata"]:
            raise BoatyardError(
                f'Cluster "{name}" is being deleted. {api.hint("delete", name)} waits for that.'
            )
        patch = change(before)
        if not patch:
            return before
        guard = {"resourceVersion": before["metadata"]["resourceVersion"]}
        with suppress(Conflict, NotFound):
            after = await api.client.patch(
                CLUSTER, name, api.namespace, patch | {"metadata": patch.get("metadata", {}) | guard}
            )
            _tell_of_other_owners(before, after, tell)
            return after
    raise BoatyardError(f'Cluster "{name}" keeps being changed by something else. Try again.')


def _tell_of_other_owners(before: Object, after: Object, tell: Callable[[str], None]) -> None:
    taken = _owned_by_others(before) - _owned_by_others(after)
    for manager in sorted({manager for manager, _ in taken}):
        fields = ", ".join(sorted(field for owner, field in taken if owner == manager))
        tell(
            f'Warning: "{manager}" owned {fields}. If that comes from Git or a manifest, '
            "change it there too, or the next apply may undo this."
        )


def _owned_by_others(cluster: Object) -> set[tuple[str, str]]:
    return {
        (entry["manager"], field.removeprefix("."))
        for entry in cluster["metadata"].get("managedFields", [])
        if entry.get("manager", MANAGER) != MANAGER
        for field in _leaves(entry.get("fieldsV1", {}), "")
    }


def _leaves(fields: Object, path: str) -> Iterator[str]:
    """Keys are f:NAME for a field, k:{"name":"NAME"} for a pool, and . for the parent itself."""
    for key, below in fields.items():
        if key != ".":
            step = f".{key[2:]}" if key.startswith("f:") else f"[{key.split(':')[-1].rstrip('}')}]"
            yield from _leaves(below, path + step) if below else [path + step]
