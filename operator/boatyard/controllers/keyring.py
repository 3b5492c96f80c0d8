"""The Secrets in boatyard-system: each cluster's keys, and the installation's id."""

import secrets
from contextlib import suppress

from boatyard.api import names
from boatyard.api.base import Key
from boatyard.api.stock import Secret
from boatyard.bootstrap.keys import ClusterKeys
from boatyard.controllers.engine.store import Store
from boatyard.errors import NeedsPerson
from boatyard.kube import kinds
from boatyard.kube.client import Client, Conflict, NotFound
from boatyard.kube.kinds import Object

FORMAT_ANNOTATION, FORMAT = f"{names.GROUP}/format", "1"


def random_id() -> str:
    """It starts with a letter, so that no YAML reader takes it for a number."""
    return secrets.choice("abcdef") + secrets.token_hex(8)[1:]


async def installation_id(client: Client) -> str:
    """Makes it, and its namespace, the first time."""
    found = await client.get(kinds.SECRET, names.INSTALLATION_SECRET, names.SYSTEM_NAMESPACE)
    if found is None:
        metadata = _metadata(Key(names.SYSTEM_NAMESPACE, names.INSTALLATION_SECRET))
        body = {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "immutable": True}
        with suppress(Conflict):
            try:
                await client.create(body | {"stringData": {"id": random_id()}})
            except NotFound:  # Only now: a controller in a pod may not make namespaces.
                await client.create(
                    {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": names.SYSTEM_NAMESPACE}}
                )
        return await installation_id(client)
    return _files(Secret.model_validate(found))["id"]


class Keyring:
    def __init__(self, store: Store[Secret]) -> None:
        self._store = store

    def __getitem__(self, identity: str) -> ClusterKeys:
        secret = self._store.get(_key(identity))
        if secret is None:
            raise NeedsPerson(
                "KeysLost",
                f"The cluster's keys, in the Secret {_key(identity)}, are gone. "
                "Restore that Secret from a backup, or delete the Cluster.",
            )
        try:
            return ClusterKeys.from_files(identity, _files(secret))
        except KeyError as missing:
            raise NeedsPerson(
                "KeysLost", f"The Secret {secret.key} lacks {missing}. Restore it, or delete the Cluster."
            ) from None

    def secrets(self) -> dict[str, Secret]:
        """By identity."""
        labelled = ((secret.metadata.labels.get(names.IDENTITY_LABEL, ""), secret) for secret in self._store)
        return {identity: secret for identity, secret in labelled if secret.key == _key(identity)}

    async def create(self) -> str:
        """Returns the new identity."""
        keys = ClusterKeys.generate(random_id())
        labels = {names.IDENTITY_LABEL: keys.identity, names.SECRET_LABEL: "keys"}
        metadata = _metadata(_key(keys.identity)) | {"labels": labels}
        await self._store.create({"metadata": metadata, "immutable": True, "stringData": keys.files()})
        return keys.identity

    async def delete(self, identity: str) -> None:
        if secret := self._store.get(_key(identity)):
            await self._store.delete(secret)


def _key(identity: str) -> Key:
    return Key(names.SYSTEM_NAMESPACE, f"keys-{identity}")


def _metadata(key: Key) -> Object:
    return {"name": key.name, "namespace": key.namespace, "annotations": {FORMAT_ANNOTATION: FORMAT}}


def _files(secret: Secret) -> dict[str, str]:
    if secret.metadata.annotations.get(FORMAT_ANNOTATION, FORMAT) != FORMAT:
        raise NeedsPerson("TooNew", f"The Secret {secret.key} is from a newer Boatyard. Upgrade this one.")
    return secret.files
