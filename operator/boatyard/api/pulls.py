"""How a cluster's nodes reach registries, on a network that does not simply let them."""

from typing import Annotated

from pydantic import ConfigDict, Field

from boatyard.api.base import Model, Name, rule, rules
from boatyard.api.pull_patterns import EXCEPTION, MIRROR, MOST_EXCEPTIONS, PROXY, REGISTRY

MOST_PEM_CHARACTERS = 2**19
"""Twice Debian's whole bundle. More would leave a Cluster too little of what etcd stores for one object."""


def _matching(pattern: str, message: str) -> object:
    return Field(max_length=253, json_schema_extra=rules(rule(f"self.matches('{pattern}')", message)))


Registry = Annotated[
    str, _matching(REGISTRY, "write a registry as HOST or HOST:PORT, with no scheme, path or address range")
]
# These rules are on the list or object, since a refused string is quoted in the error, password and all.
Mirrors = Annotated[
    list[Name],
    Field(
        max_length=8,
        json_schema_extra=rules(
            rule(
                f"self.all(url, url.matches('{MIRROR}'))",
                "write a mirror as https://HOST[:PORT], or https://HOST/v2/PREFIX, with no password",
            )
        ),
    ),
]


class ProxySecret(Model):
    name: Name


class Proxy(Model):
    """For pulls and builds. Traffic to nodes, pods, Services and the APIs goes round it."""

    model_config = ConfigDict(
        json_schema_extra=rules(
            *(
                rule(
                    f"!has(self.{field}) || self.{field}.matches('{PROXY}')",
                    f"write {field} as http://HOST:PORT; a username and password go in secretRef's Secret",
                )
                for field in ("httpProxy", "httpsProxy")
            ),
            rule("has(self.httpProxy) || has(self.httpsProxy)", "give httpsProxy, httpProxy or both"),
        )
    )

    https_proxy: Name | None = None
    """For https:// addresses, which is most registries. localhost is the Host, if it allows the port."""
    http_proxy: Name | None = None
    """For http:// addresses."""
    no_proxy: (
        list[Annotated[str, _matching(EXCEPTION, "write one host, .domain or address range in each entry")]]
        | None
    ) = Field(default=None, max_length=MOST_EXCEPTIONS)
    """More hosts, .domains and address ranges to reach directly."""
    secret_ref: ProxySecret | None = None
    """A Secret in this namespace with a username and a password, labelled boatyard.dev/secret=proxy."""


class Pulls(Model):
    registry_mirrors: dict[str, Mirrors] | None = Field(
        default=None,
        max_length=32,
        json_schema_extra=rules(
            rule(
                f"self.all(name, name.matches('{REGISTRY}') && !name.matches('^localhost(:|$)'))",
                "each key is a registry other than localhost, such as docker.io or example.com:5000",
            )
        ),
    )
    """By registry, such as docker.io: the URLs to try, in order, before the registry itself."""
    insecure_registries: list[Registry] | None = Field(default=None, max_length=32)
    """Registries and mirrors, as HOST[:PORT], that may use plain HTTP or any certificate."""
    proxy: Proxy | None = None
    trusted_cas: list[Annotated[str, Field(max_length=MOST_PEM_CHARACTERS)]] | None = Field(
        default=None,
        alias="trustedCAs",
        max_length=8,
        json_schema_extra=rules(
            rule(
                "self.all(pem, !pem.contains('PRIVATE KEY'))",
                "this holds a private key; give only certificates",
            ),
            rule(
                f"self.map(pem, size(pem)).sum() <= {MOST_PEM_CHARACTERS}",
                f"the entries have at most {MOST_PEM_CHARACTERS} characters between them",
            ),
        ),
    )
    """Certificates, in PEM, that nodes trust beside Debian's. An entry may hold several."""
