"""The controller's image, with the Containerfile's layout, user and variables."""

import compileall
import tarfile
import tempfile
from importlib import metadata
from pathlib import Path
from py_compile import PycInvalidationMode

from boatyard.nodeimage.archives import write_container_image
from hack.container import packages, system
from hack.container.system import PYTHON

TAG = f"boatyard:{metadata.version('boatyard')}"
USER = 65532
HOME = "var/lib/boatyard"
ENVIRONMENT = [
    "PATH=/opt/boatyard/bin:/usr/local/bin:/bin",
    f"BOATYARD_HOME=/{HOME}/home",
    f"BOATYARD_CACHE=/{HOME}/cache",
]
_FILES = {
    "etc/passwd": f"root:x:0:0::/root:/bin/sh\nboatyard:x:{USER}:{USER}::/{HOME}:/bin/sh\n",
    "etc/group": f"root:x:0:\nboatyard:x:{USER}:\n",
    "opt/boatyard/pyvenv.cfg": "home = /usr/local/bin\ninclude-system-site-packages = false\n",
    "opt/boatyard/bin/boatyard": "#!/opt/boatyard/bin/python\nfrom boatyard.cli.main import main\nmain()\n",
}


def build(file: Path, tag: str = TAG) -> Path:
    with tempfile.TemporaryDirectory() as scratch:
        root, layer = Path(scratch, "root"), Path(scratch, "layer.tar")
        _fill(root)
        with tarfile.open(layer, "w") as archive:
            for path in sorted(root.iterdir()):
                archive.add(path, path.name, filter=_normalised)
        settings = {"Env": ENVIRONMENT, "User": f"{USER}:{USER}"}
        return write_container_image(
            file, [_qualified(tag)], [layer], ["boatyard"], ["controller"], **settings
        )


def _fill(root: Path) -> None:
    system.install(root)
    packages.install(root / "opt/boatyard/lib" / PYTHON / "site-packages")
    system.add_libraries(root)
    for name, text in _FILES.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    (root / "opt/boatyard/bin/boatyard").chmod(0o755)
    (root / "opt/boatyard/bin/python").symlink_to(f"/usr/local/bin/{PYTHON}")
    for name in (HOME, "tmp"):
        (root / name).mkdir(parents=True)
    # Unchecked, as the archive keeps no times. Some packages ship files that are not meant to compile.
    unchecked = PycInvalidationMode.UNCHECKED_HASH
    compileall.compile_dir(root, ddir="/", quiet=2, invalidation_mode=unchecked)


def _normalised(member: tarfile.TarInfo) -> tarfile.TarInfo:
    member.uid = member.gid = USER if member.name == HOME else 0
    member.uname = member.gname = ""
    member.mtime = 0
    member.mode = 0o1777 if member.name == "tmp" else 0o755 if member.mode & 0o100 else 0o644
    return member


def _qualified(tag: str) -> str:
    """containerd keeps a name as it is given, and the kubelet asks for the long form."""
    first, slash, _ = tag.partition("/")
    if ":" not in tag.rpartition("/")[2]:
        tag += ":latest"
    if not slash:
        return f"docker.io/library/{tag}"
    return tag if first == "localhost" or {".", ":"} & set(first) else f"docker.io/{tag}"
