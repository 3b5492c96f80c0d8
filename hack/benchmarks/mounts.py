"""Mount reads, beside plain ssh piping the same bytes into the same guest. The guest times them."""

import random
import tarfile
import tempfile
from pathlib import Path

from boatyard import paths
from tests.e2e import shared_files
from tests.e2e.real import RealCluster, real_rig

LARGE_MEBIBYTES = 256
WALKED, READ = 50_000, 2_000


def measure():
    with (
        tempfile.TemporaryDirectory(prefix="bench-", dir=paths.cache()) as directory,
        real_rig(Path(directory)) as rig,
    ):
        return compare(RealCluster(rig).apply().ready())


def compare(cluster, mebibytes=LARGE_MEBIBYTES, read=READ):
    """Seconds. The cluster's mounts are replaced."""
    # Not in the rig's directory, which may be in the cache, and so cannot be mounted.
    with tempfile.TemporaryDirectory(prefix="bench-") as name:
        directory = Path(name).resolve()
        with (directory / "large").open("wb") as file:
            file.writelines(random.randbytes(2**20) for _ in range(mebibytes))
        shared_files.make_tree(directory / "walked", WALKED, size=0)
        shared_files.make_tree(directory / "small", read, size=4096)
        with tarfile.open(directory / "small.tar", "w") as tar:
            tar.add(directory / "small", "small")
        shared_files.offer(cluster, directory)
        cluster.change(mounts=[{"hostPath": str(directory), "guestPath": "/bench"}]).ready()

        def timed(command, expected, **options):
            script = f'began=$EPOCHREALTIME; echo "$({command}) $began $EPOCHREALTIME"'
            said = cluster.rig.boatyard("ssh", "-p", cluster.name, "--", script, **options).stdout
            count, began, ended = said.split()
            assert int(count) == expected, said
            return round(float(ended) - float(began), 2)

        def both(command, piped):
            size = (directory / piped).stat().st_size
            with (directory / piped).open("rb") as file:
                return {"mount": timed(*command), "ssh": timed("wc -c", size, stdin=file)}

        cluster.ssh("ls /bench")
        figures = {
            "large": both(("cat /bench/large | wc -c", mebibytes * 2**20), "large"),
            "small": both(("find /bench/small -type f -exec cat {} + | wc -c", read * 4096), "small.tar"),
            "walk": {"mount": timed("find /bench/walked -type f | wc -l", WALKED)},
        }
        cluster.change(mounts=None).ready()
        return figures
