"""Gives the user a context for a cluster, and takes it back."""

from pathlib import Path

import yaml

from boatyard import paths
from boatyard.api import names
from boatyard.cli import contexts
from boatyard.cli.management import Management, users_kubeconfigs
from boatyard.errors import BoatyardError
from boatyard.kube.configfile import CURRENT
from boatyard.kube.kinds import Object

_ALLOWED = {
    "cluster": ("server", "certificate-authority-data", "tls-server-name"),
    "user": ("client-certificate-data", "client-key-data"),
}


async def admin_kubeconfig(api: Management, name: str) -> Object:
    """Only an address and keys are taken: whoever can write the Secret must not run commands here."""
    text = (await api.credentials(name))[names.KUBECONFIG_KEY]
    context = names.context_name(api.namespace, name)
    config: Object = {"apiVersion": "v1", "kind": "Config"}
    try:
        given = yaml.safe_load(text)
        for part, fields in _ALLOWED.items():
            entry = given[f"{part}s"][0][part]
            config[f"{part}s"] = [
                {"name": context, part: {key: entry[key] for key in fields if key in entry}}
            ]
    except (yaml.YAMLError, LookupError, TypeError):
        secret = names.kubeconfig_secret(name)
        raise BoatyardError(
            f"The Secret {secret} holds no kubeconfig. Delete it, and it is made anew."
        ) from None
    entry = {"name": context, "context": {"cluster": context, "user": context}}
    return config | {"contexts": [entry], CURRENT: context}


async def give(api: Management, name: str, *, keep_context: bool) -> str:
    """Returns what to tell the user."""
    if not (files := _files()):
        return f"KUBECONFIG is no file of your own, so it gets no context. Use {api.hint('kubectl', name)}."
    admin = await admin_kubeconfig(api, name)
    select = not keep_context and not _found_by_current_context(api)
    context = contexts.add(files, _owner(api, name), admin, select=select)
    wanted = admin[CURRENT]
    clash = f' (the name "{wanted}" is taken)' if context.startswith(f"{wanted}@") else ""
    return (
        f'kubectl now uses the context "{context}"{clash}.'
        if select
        else f'Its context is "{context}"{clash}.'
    )


def take_back(api: Management, name: str) -> list[str]:
    return contexts.remove(_files(), _owner(api, name))


def take_back_all() -> None:
    """Those of this home's clusters, in every namespace."""
    for owner in contexts.owners(_files()):
        if owner.endswith(f" of {paths.home()}"):
            contexts.remove(_files(), owner)


def given(api: Management) -> list[str]:
    """The clusters of this namespace that the user has a context for, whether or not they still exist."""
    named = {owner: owner.partition("/")[2].partition(" ")[0] for owner in contexts.owners(_files())}
    return [name for owner, name in named.items() if owner == _owner(api, name)]


def _files() -> list[Path]:
    """Not /dev/null, which a write would replace. Nor standalone mode's own: scripts rely on its context."""
    return [
        file
        for file in users_kubeconfigs()
        if (file.is_file() or not file.exists()) and file.resolve() != paths.kubeconfig()
    ]


def _found_by_current_context(api: Management) -> bool:
    """If so, switching contexts would send the next command to the wrong API."""
    listed = [file.resolve() for file in users_kubeconfigs()]
    return paths.kubeconfig() in listed or (api.location.context is None and _given_file(api) in listed)


def _given_file(api: Management) -> Path | None:
    return paths.expanded(api.location.kubeconfig).resolve() if api.location.kubeconfig else None


def _owner(api: Management, name: str) -> str:
    """The same for a Cluster that is made again, so that its stale entries are replaced."""
    local = api.location.standalone or _given_file(api) == paths.kubeconfig()
    return f"{api.namespace}/{name} of {paths.home() if local else api.client.server}"
