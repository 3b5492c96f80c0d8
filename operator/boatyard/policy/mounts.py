"""Which of a Cluster's mounts its Host allows. It goes by names: the file server deals with links."""

from collections.abc import Sequence
from pathlib import PurePosixPath

from boatyard.api.mounts import Mount, MountRoot


def usable_roots(mount: Mount, namespace: str, roots: Sequence[MountRoot]) -> tuple[str, ...]:
    """All that the mount's directory may turn out to be in."""
    return tuple(
        root.path
        for root in roots
        if namespace in root.namespaces and (mount.read_only or not root.read_only)
    )


def refusal(mount: Mount, namespace: str, host: str, roots: Sequence[MountRoot]) -> str | None:
    if any(map(PurePosixPath(mount.host_path).is_relative_to, usable_roots(mount, namespace, roots))):
        return None
    own = [root.path for root in roots if namespace in root.namespaces]
    if any(map(PurePosixPath(mount.host_path).is_relative_to, own)):
        return f'The Host "{host}" offers it only for reading. Make the mount read-only.'
    offer = f"only {', '.join(own)}" if own else "no directory"
    return (
        f'The Host "{host}" offers the namespace {namespace} {offer}. '
        "To mount this one, have it added to the Host's mountRoots."
    )
