"""A node's mirrors, proxy and CAs: the files that tell containerd and buildah of them."""

from collections.abc import Mapping, Sequence
from urllib.parse import quote, urlsplit

from boatyard.bootstrap import network
from boatyard.bootstrap.files import Files, archive
from boatyard.bootstrap.kubelet import environment_file
from boatyard.bootstrap.protocol import PullSettings
from boatyard.bootstrap.script import call
from boatyard.bootstrap.ssh import Shell

_DIRECT = (
    *("localhost", "127.0.0.0/8", network.HOST, ".svc", ".cluster.local"),
    *map(str, (network.NODES, network.PODS, network.SERVICES)),
)
_PROXY_FILE = "/etc/boatyard/proxy.env"


async def apply(shell: Shell, settings: PullSettings) -> None:
    await call(shell, "set_pulls", stdin=archive({"pulls": files(settings)}), script="pulls.sh")


def files(settings: PullSettings) -> Files:
    # A registry called localhost:PORT takes plain HTTP already, and its file goes with the Host's ports.
    insecure = [each for each in settings.insecure if each.partition(":")[0] != "localhost"]
    registries = {name: settings.mirrors.get(name, ()) for name in (*settings.mirrors, *insecure)}
    found: Files = {
        f"/etc/containerd/certs.d/{name}/hosts.toml": _for_containerd(name, mirrors, settings.insecure)
        for name, mirrors in registries.items()
    }
    if registries:
        found["/etc/containers/registries.conf.d/boatyard.conf"] = _for_buildah(registries, settings.insecure)
    if settings.proxies:
        found[_PROXY_FILE] = environment_file(_proxy_variables(settings))
        found["/etc/systemd/system/containerd.service.d/proxy.conf"] = (
            f"[Service]\nEnvironmentFile=-{_PROXY_FILE}\n"
        )
    if settings.authorities:
        found["/usr/local/share/ca-certificates/boatyard.crt"] = settings.authorities
    return found


def _address(url: str) -> str:
    """As a guest must write it."""
    port = network.host_port(url)
    return f"{network.HOST}:{port}" if port else urlsplit(url).netloc


def _for_containerd(registry: str, mirrors: Sequence[str], insecure: Sequence[str]) -> str:
    """The host tables are tried in order, and then `server`, which is the registry unless it is given."""
    hosts = {}
    for url in mirrors:
        parts = urlsplit(url)
        path = parts.path.rstrip("/")
        hosts[f"{parts.scheme}://{_address(url)}{path}"] = {
            "override_path": bool(path),
            "skip_verify": parts.netloc in insecure,
        }
    server = {}
    if registry in insecure:
        address = "registry-1.docker.io" if registry == "docker.io" else _address(f"https://{registry}")
        hosts[f"https://{address}"] = {"skip_verify": True}
        server = {"server": f"http://{address}"}
    # containerd 1.7 ignores a file that has no host table, so it is written even when it is empty.
    return _toml({**server, "host": hosts})


def _for_buildah(registries: Mapping[str, Sequence[str]], insecure: Sequence[str]) -> str:
    def mirror(url: str) -> dict[str, object]:
        parts = urlsplit(url)
        return {
            "location": _address(url) + parts.path.removeprefix("/v2").rstrip("/"),
            "insecure": parts.scheme == "http" or parts.netloc in insecure,
        }

    tables = [
        {"prefix": name, "location": _address(f"https://{name}"), "insecure": name in insecure}
        | ({"mirror": list(map(mirror, urls))} if urls else {})
        for name, urls in registries.items()
    ]
    return _toml({"registry": tables})


def _proxy_variables(settings: PullSettings) -> dict[str, str]:
    login = ":".join(quote(part, safe="") for part in settings.login) + "@" if settings.login else ""
    variables = {
        f"{scheme}_proxy": f"{urlsplit(url).scheme}://{login}{_address(url)}"
        for scheme, url in settings.proxies.items()
    }
    variables["no_proxy"] = ",".join(dict.fromkeys((*_DIRECT, *settings.no_proxy)))
    return variables | {name.upper(): value for name, value in variables.items()}


def _toml(document: Mapping[str, object]) -> str:
    import tomlkit  # Few clusters need it, and every first start would wait for it.

    return tomlkit.dumps(document)
