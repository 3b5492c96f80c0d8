"""What a Cluster asks of its nodes' pulls, with the Secret that it names."""

from boatyard import authorities
from boatyard.api import names
from boatyard.api.base import Key
from boatyard.api.cluster import Cluster
from boatyard.api.pull_patterns import PROXY_SECRET
from boatyard.api.pulls import Proxy, Pulls
from boatyard.api.stock import Secret
from boatyard.bootstrap.protocol import PullSettings
from boatyard.controllers.digest import digest
from boatyard.controllers.world import World
from boatyard.errors import NeedsPerson


def fingerprint(world: World, cluster: Cluster) -> str | None:
    """None if nothing is asked. It takes the Secret's version, as a digest would give a password away."""
    asked = [getattr(cluster.spec, field) for field in Pulls.model_fields]
    if not any(asked):
        return None
    secret = _secret(world, cluster)
    version = secret and (secret.metadata.uid, secret.metadata.resource_version)
    return digest([each.body() if isinstance(each, Proxy) else each for each in asked], version)


def settings(world: World, cluster: Cluster) -> PullSettings:
    spec, proxy = cluster.spec, cluster.spec.proxy or Proxy()
    urls = {"http": proxy.http_proxy, "https": proxy.https_proxy}
    return PullSettings(
        mirrors=spec.registry_mirrors or {},
        insecure=spec.insecure_registries or (),
        proxies={scheme: url for scheme, url in urls.items() if url},
        no_proxy=proxy.no_proxy or (),
        login=_login(world, cluster),
        authorities="".join(_authorities(*entry) for entry in enumerate(spec.trusted_cas or ())),
    )


def secret_key(cluster: Cluster) -> Key | None:
    proxy = cluster.spec.proxy
    return Key(cluster.metadata.namespace, proxy.secret_ref.name) if proxy and proxy.secret_ref else None


def _secret(world: World, cluster: Cluster) -> Secret | None:
    key = secret_key(cluster)
    secret = world.secrets.get(key) if key else None
    # The label's value is its owner's consent: no kubeconfig or Host's credentials are sent to a guest.
    return secret if secret and secret.metadata.labels[names.SECRET_LABEL] == PROXY_SECRET else None


def _login(world: World, cluster: Cluster) -> tuple[str, str] | None:
    if (key := secret_key(cluster)) is None:
        return None
    secret = _secret(world, cluster)
    try:
        fields = secret.files if secret else {}
        # `echo` and editors end a value with a line break.
        return fields["username"].rstrip("\r\n"), fields.get("password", "").rstrip("\r\n")
    except KeyError:
        raise NeedsPerson(
            "ProxySecretMissing",
            f'The proxy needs a Secret "{key.name}" in this namespace, with the keys username and password, '
            f"and the label {names.SECRET_LABEL}={PROXY_SECRET}. Make it, or remove spec.proxy.secretRef.",
        ) from None


def _authorities(index: int, text: str) -> str:
    try:
        return authorities.tidy(text)
    except ValueError as error:
        raise NeedsPerson(
            "BadCertificate",
            f"spec.trustedCAs[{index}] {error}. Paste the text of the PEM file, or use "
            "boatyard start --trusted-ca FILE.",
        ) from None
