"""Directories of the host, for a cluster to mount."""

import random

from boatyard.kube import kinds

PER_DIRECTORY = 100


def offer(cluster, *directories):
    """Makes these the only roots of the cluster's Host."""
    roots = [{"path": str(directory), "namespaces": [cluster.namespace]} for directory in directories]
    cluster.rig.patch(kinds.HOST, "local", None, {"spec": {"mountRoots": roots}})


def make_tree(top, files, size):
    for number in range(files):
        directory = top / str(number // PER_DIRECTORY)
        if number % PER_DIRECTORY == 0:
            directory.mkdir(parents=True)
        (directory / f"file-{number}").write_bytes(random.randbytes(size))
