"""Programs that are downloaded once and kept in the cache. A warm cache needs no network."""

from pathlib import Path

from boatyard import paths
from boatyard.sources import receipts, systems
from boatyard.sources.cache import Progress, cached

KUBERNETES = (
    "kube-apiserver",
    "kube-controller-manager",
    "kube-scheduler",
    "kube-proxy",
    "kubelet",
    "kubeadm",
    "kubectl",
)
ETCD_VERSION = "3.4.16"
COREDNS_VERSION = "1.8.4"


def entry(package: str, version: str) -> Path:
    return paths.cache() / "programs" / f"{package}-{version}"


def cached_kubernetes_versions() -> set[str]:
    """Those that have all of their programs here, or just kubectl."""
    pattern = entry("kube*", "*")
    return {path.name.partition("-")[2] for path in pattern.parent.glob(pattern.name)}


async def kubernetes(version: str, progress: Progress) -> Path:
    """A directory that holds each of `KUBERNETES`, for a full version such as 1.34.3."""

    async def download(directory: Path) -> None:
        from boatyard.sources import conda, upstream

        if version in await conda.kubernetes_versions():
            for package in conda.KUBERNETES_PACKAGES:
                progress(f"Downloading {package} {version}")
                await conda.fetch(package, version, KUBERNETES, directory)
        else:
            for program in KUBERNETES:
                progress(f"Downloading {program} {version}")
                await upstream.fetch(program, version, directory)

    return await cached(entry("kubernetes", version), download, progress)


async def kubectl(version: str, progress: Progress) -> Path:
    """For this computer, which may be only a client, and of any kind."""
    system = systems.current()
    program = "kubectl.exe" if system.startswith("windows") else "kubectl"

    async def download(directory: Path) -> None:
        from boatyard.sources import conda, upstream

        progress(f"Downloading kubectl {version}")
        if system == systems.NODES and version in await conda.kubernetes_versions():
            await conda.fetch("kubernetes-client", version, [program], directory)
        else:
            await upstream.fetch(program, version, directory, system)

    if system == systems.NODES and receipts.state(entry("kubernetes", version)) is receipts.State.WHOLE:
        return entry("kubernetes", version) / program
    return await cached(entry("kubectl", version), download, progress) / program


async def etcd(progress: Progress) -> Path:
    """For the host. Guests run Debian's."""
    return await _from_conda_forge("etcd", ETCD_VERSION, progress)


async def coredns(progress: Progress) -> Path:
    return await _from_conda_forge("coredns", COREDNS_VERSION, progress)


async def _from_conda_forge(program: str, version: str, progress: Progress) -> Path:
    async def download(directory: Path) -> None:
        from boatyard.sources import conda

        progress(f"Downloading {program} {version}")
        await conda.fetch(program, version, [program], directory)

    return await cached(entry(program, version), download, progress) / program
