"""Turns a kubeconfig, a pod's service account or bare keys into a client."""

import os
import ssl
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import aiohttp

from boatyard.errors import BoatyardError
from boatyard.kube import configfile, plain
from boatyard.kube.allowance import MANAGEMENT
from boatyard.kube.client import Client

TOKEN_SECONDS = 60
"""How long a bearer token is used before its source is asked again."""


@dataclass(frozen=True, kw_only=True, repr=False)
class Access:
    server: str
    tls: ssl.SSLContext
    tls_server_name: str | None = None
    authorization: str | None = None
    proxy: str | None = None
    namespace: str = "default"


async def connect(
    kubeconfig: str | Path | None, context: str | None = None, *, manager: str = "boatyard"
) -> Client:
    """`kubeconfig` may list files, as KUBECONFIG does. Without one, this must be a pod."""
    access = await load_access(kubeconfig, context)
    session = open_session(access, kubeconfig, context)
    return Client(access.server, session, manager=manager, memory=MANAGEMENT)


def open_session(access: Access, kubeconfig: str | Path | None, context: str | None) -> aiohttp.ClientSession:
    """The environment's proxy settings are ignored: only the kubeconfig's `proxy-url` counts."""
    loaded = time.monotonic()

    async def authenticate(
        request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
    ) -> aiohttp.ClientResponse:
        nonlocal access, loaded
        if access.authorization and time.monotonic() - loaded > TOKEN_SECONDS:
            loaded = time.monotonic()
            access = await load_access(kubeconfig, context)
        if access.authorization:
            request.headers["Authorization"] = access.authorization
        request.server_hostname = access.tls_server_name
        return await send(request)

    # No limit on connections: watches would use it up and starve requests.
    connector = aiohttp.TCPConnector(ssl=access.tls, limit=0)
    return aiohttp.ClientSession(connector=connector, middlewares=[authenticate], proxy=access.proxy)


async def load_access(kubeconfig: str | Path | None, context: str | None) -> Access:
    chosen = None if kubeconfig is None else configfile.choose(str(kubeconfig), context)
    if chosen and (fields := plain.read(chosen)):
        return Access(**fields)

    from kubernetes.aio.client.configuration import Configuration
    from kubernetes.aio.config import ConfigException, incluster_config, kube_config

    settings: Any = Configuration()
    settings.proxy = None
    try:
        # The loader writes inline keys to files, and remembers their names for later loads.
        with tempfile.TemporaryDirectory() as scratch:
            kube_config._temp_files.clear()
            if chosen is None:
                incluster_config.load_incluster_config(settings, try_refresh_token=False)
            else:
                await kube_config.load_kube_config_from_dict(_alone(chosen), "chosen", settings, scratch)
            tls = ssl.create_default_context(cafile=settings.ssl_ca_cert)
            tls.verify_flags &= ~ssl.VERIFY_X509_STRICT  # many cluster CAs lack extensions that it demands
            if settings.cert_file:
                tls.load_cert_chain(settings.cert_file, settings.key_file)
    except (ConfigException, OSError, ValueError) as error:
        raise BoatyardError(f"Cannot use {kubeconfig or 'the service account'}: {error}") from error
    except (TypeError, AttributeError, KeyError) as error:  # the loader takes the file's shape on trust
        raise BoatyardError(
            f"Cannot use {kubeconfig}: a field of its cluster or user has the wrong type."
        ) from error
    if not settings.verify_ssl:
        tls.check_hostname = False
        tls.verify_mode = ssl.CERT_NONE
    return Access(
        server=settings.host,
        tls=tls,
        tls_server_name=settings.tls_server_name,
        authorization=settings.api_key.get("BearerToken", "").strip()
        or None,  # a tokenFile ends in a newline
        proxy=settings.proxy,
        namespace=chosen.namespace if chosen else "default",
    )


def _alone(chosen: configfile.Chosen) -> dict[str, Any]:
    """The loader is given no file: it merges unlike kubectl, and its errors quote whole entries."""
    context = {"cluster": "chosen", "user": "chosen"}
    parts = {"cluster": chosen.cluster, "user": chosen.user, "context": context}
    return {f"{part}s": [{"name": "chosen", part: fields}] for part, fields in parts.items()}


def mutual_tls(authority: str, certificate: str, key: str) -> ssl.SSLContext:
    """From PEM text. The key never touches a disk."""
    tls = ssl.create_default_context(cadata=authority)
    with os.fdopen(os.memfd_create("key"), "w") as file:
        file.write(certificate + key)
        file.flush()
        tls.load_cert_chain(f"/proc/self/fd/{file.fileno()}")
    return tls
