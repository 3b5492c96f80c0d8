"""What `pip install '.[libvirt]'` would put in site-packages, taken from this environment."""

import re
import shutil
import tempfile
from collections.abc import Iterable
from importlib import metadata, util
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

CHECKOUT = Path(__file__).parents[2]
_LEFT_OUT = re.compile(
    r"^\.\./|/__pycache__/|/direct_url\.json$"  # scripts, bytecode and notes that name this host's paths
    r"|^kubernetes/(aio/)?client/(api|models)/(?!__init__)"  # 120 MB, and only its kubeconfig loader is used
)


def has_libvirt() -> bool:
    return util.find_spec("libvirt") is not None


def install(site: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        [wheel] = WheelBuilder(str(CHECKOUT)).build(directory=scratch, versions=["standard"])
        shutil.unpack_archive(wheel, site, "zip")
    [boatyard] = metadata.distributions(path=[str(site)])
    for name in _needed(boatyard, ["libvirt"] if has_libvirt() else [], set()):
        for file in metadata.files(name) or ():
            if not _LEFT_OUT.search(str(file)):
                (site / file).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(file.locate(), site / file)


def _needed(package: metadata.Distribution, extras: Iterable[str], found: set[str]) -> set[str]:
    for requirement in map(Requirement, package.requires or ()):
        name, marker = canonicalize_name(requirement.name), requirement.marker
        applies = not marker or any(marker.evaluate({"extra": extra}) for extra in ("", *extras))
        if applies and (name not in found or requirement.extras):
            found.add(name)
            _needed(metadata.distribution(name), requirement.extras, found)
    return found
