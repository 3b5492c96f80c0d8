"""A node's mirrors, proxy and CAs: the files that tell containerd and buildah of them."""

import json
from collections.abc import Mapping, Sequence
from urllib.parse import quote, urlsplit

from boatyard.bootstrap import network
from boatyard.bootstrap.files import Files, archive, guest_file
from boatyard.bootstrap.kubelet import environment_file
from boatyard.bootstrap.protocol import PullSettings
from boatyard.bootstrap.ssh import Shell

_DIRECT = (
    *("localhost", "127.0.0.0/8", network.HOST, ".svc", ".cluster.local"),
    *map(str, (network.NODES, network.PODS, network.SERVICES)),
)
_PROXY_FILE = "/etc/boatyard/proxy.env"


async def apply(shell: Shell, settings: PullSettings) -> None:
    stdin = archive({"pulls": files(settings)})
    await shell.run("set_pulls", functions=guest_file("pulls.sh"), stdin=stdin)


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
    server = ""
    if registry in insecure:
        address = "registry-1.docker.io" if registry == "docker.io" else _address(f"https://{registry}")
        hosts[f"https://{address}"] = {"skip_verify": True}
        server = _toml({"server": f"http://{address}"})
    tables = (f"[host.{json.dumps(url)}]\n{_toml(fields)}" for url, fields in hosts.items())
    return server + "[host]\n" + "".join(tables)


def _for_buildah(registries: Mapping[str, Sequence[str]], insecure: Sequence[str]) -> str:
    text = ""
    for name, mirrors in registries.items():
        own = {"prefix": name, "location": _address(f"https://{name}"), "insecure": name in insecure}
        text += f"[[registry]]\n{_toml(own)}"
        for url in mirrors:
            parts = urlsplit(url)
            mirror = {
                "location": _address(url) + parts.path.removeprefix("/v2").rstrip("/"),
                "insecure": parts.scheme == "http" or parts.netloc in insecure,
            }
            text += f"[[registry.mirror]]\n{_toml(mirror)}"
    return text


def _proxy_variables(settings: PullSettings) -> dict[str, str]:
    login = ":".join(quote(part, safe="") for part in settings.login) + "@" if settings.login else ""
    variables = {
        f"{scheme}_proxy": f"{urlsplit(url).scheme}://{login}{_address(url)}"
        for scheme, url in settings.proxies.items()
    }
    variables["no_proxy"] = ",".join(dict.fromkeys((*_DIRECT, *settings.no_proxy)))
    return variables | {name.upper(): value for name, value in variables.items()}


def _toml(fields: Mapping[str, object]) -> str:
    return "".join(f"{name} = {json.dumps(value)}\n" for name, value in fields.items())
