"""The options of `start` for restricted networks, and the proxy in the environment."""

import os
import re
from dataclasses import dataclass, field
from typing import Annotated, Any
from urllib.parse import SplitResult, unquote

from typer import Option

from boatyard import paths
from boatyard.api import pull_patterns
from boatyard.cli import proxy_urls
from boatyard.cli.options import Group, Target
from boatyard.cli.progress import note
from boatyard.errors import BoatyardError

LARGEST_CA_FILE = 1 << 20


@dataclass(frozen=True)
class PullWishes:
    spec: dict[str, Any] = field(default_factory=dict)
    """A merge patch."""
    login: tuple[str, str] | None = field(default=None, repr=False)
    """The proxy's, for the Secret that the patch names."""

    @property
    def urls(self) -> list[str]:
        proxy, mirrors = self.spec.get("proxy") or {}, self.spec.get("registryMirrors") or {}
        proxies = filter(None, (proxy.get("httpsProxy"), proxy.get("httpProxy")))
        return [*proxies, *(url for urls in mirrors.values() for url in urls)]


@dataclass(frozen=True, kw_only=True)
class PullOptions(Group):
    registry_mirror: Annotated[
        list[str] | None,
        Option(
            metavar="[REGISTRY=]URL", help='For docker.io unless one is named. Repeatable; "" removes all.'
        ),
    ] = None
    insecure_registry: Annotated[
        list[str] | None,
        Option(metavar="HOST[:PORT]", help='May use HTTP or any certificate. Repeatable; "" removes all.'),
    ] = None
    trusted_ca: Annotated[
        list[str] | None,
        Option(metavar="FILE", help='CA certificates for nodes to trust. Repeatable; "" removes all.'),
    ] = None
    env_proxy: Annotated[
        bool | None,
        Option(
            help="Give the cluster HTTPS_PROXY, HTTP_PROXY and NO_PROXY, as in standalone mode by default; "
            "or remove its proxy."
        ),
    ] = None

    def wishes(self, target: Target) -> PullWishes:
        spec: dict[str, Any] = {}
        if self.registry_mirror:
            spec["registryMirrors"] = _mirrors(_listed(self.registry_mirror)) or None
        if self.insecure_registry:
            spec["insecureRegistries"] = list(map(_registry, _listed(self.insecure_registry))) or None
        if self.trusted_ca:
            spec["trustedCAs"] = [_certificates(file) for file in self.trusted_ca if file] or None
        if self.env_proxy is False:
            return PullWishes(spec | {"proxy": None})
        # Another management API's hosts are on another network, and its namespace may be a whole team's.
        proxy = _proxy(target.name) if self.env_proxy or target.standalone else PullWishes()
        if self.env_proxy and not proxy.spec:
            raise BoatyardError("--env-proxy needs HTTPS_PROXY or HTTP_PROXY, set to http://HOST:PORT.")
        return PullWishes(spec | proxy.spec, proxy.login)


def _listed(values: list[str]) -> list[str]:
    return list(dict.fromkeys(each for value in values for each in value.replace(",", " ").split()))


def _mirrors(values: list[str]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for value in values:
        registry, _, url = value.rpartition("=")
        if "@" in value or not re.fullmatch(pull_patterns.MIRROR, url):
            raise BoatyardError(
                "--registry-mirror takes https://HOST[:PORT] or https://HOST/v2/PREFIX, with no password. "
                "For a registry other than docker.io, put its name and = in front."
            )
        found.setdefault(_registry(registry or "docker.io"), []).append(url)
    return found


def _registry(text: str) -> str:
    name = re.sub("^https?://", "", text).rstrip("/")
    if not re.fullmatch(pull_patterns.REGISTRY, name):
        raise BoatyardError(
            f'"{name.rpartition("@")[2]}" is not a registry. Write HOST or HOST:PORT: containerd takes no '
            "path, password or address range."
        )
    return name


def _certificates(file: str) -> str:
    from boatyard import authorities

    try:
        with paths.expanded(file).open("rb") as stream:
            content = stream.read(LARGEST_CA_FILE + 1)
        if len(content) > LARGEST_CA_FILE:
            raise ValueError("is larger than 1 MiB")
        return authorities.from_file(content)
    except OSError as error:
        raise BoatyardError(f'--trusted-ca cannot read "{file}": {error.strerror}.') from None
    except ValueError as error:
        raise BoatyardError(f"{file} {error}. --trusted-ca takes certificates in PEM or DER.") from None


def _proxy(cluster: str) -> PullWishes:
    urls = {scheme: url for scheme in ("https", "http") if (url := _proxy_url(f"{scheme}_proxy"))}
    if not urls:
        return PullWishes()
    first = next(iter(urls.values()))
    proxy: dict[str, Any] = dict.fromkeys(("httpsProxy", "httpProxy", "secretRef"))
    for scheme, url in urls.items():
        if (url.username, url.password) == (first.username, first.password):
            proxy[f"{scheme}Proxy"] = _without_login(url)
        else:
            note("Warning: HTTP_PROXY has another login than HTTPS_PROXY, so the cluster does not get it.")
    exceptions = _listed([_variable("no_proxy")])
    usable = [each for each in exceptions if re.fullmatch(pull_patterns.EXCEPTION, each)]
    if len(usable) > pull_patterns.MOST_EXCEPTIONS:
        note(f"Warning: the cluster gets only the first {pull_patterns.MOST_EXCEPTIONS} entries of NO_PROXY.")
    proxy["noProxy"] = usable[: pull_patterns.MOST_EXCEPTIONS] or None
    if not first.username:
        return PullWishes({"proxy": proxy})
    proxy["secretRef"] = {"name": f"{cluster}-proxy-login"}
    return PullWishes({"proxy": proxy}, (unquote(first.username), unquote(first.password or "")))


def _proxy_url(variable: str) -> SplitResult | None:
    if not (text := _variable(variable)):
        return None
    if (url := proxy_urls.parse(text)) and re.fullmatch(pull_patterns.PROXY, _without_login(url)):
        return url
    note(
        f"Warning: the cluster does not get {variable.upper()}, which is not like "
        "http://[USER:PASSWORD@]HOST:PORT. Percent-encode any / ? # [ or ] in a password."
    )
    return None


def _without_login(url: SplitResult) -> str:
    return f"{url.scheme}://{url.netloc.rpartition('@')[2].replace('[::1]', 'localhost')}"


def _variable(name: str) -> str:
    return (os.environ.get(name.upper()) or os.environ.get(name, "")).strip()
