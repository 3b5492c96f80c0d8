"""Serves one directory to one client at a time, on the listening socket that is its standard input.

Its one line of output is empty if it serves, and says why if it does not.
"""

import json
import os
import socket
import sys

from boatyard.gateway.sftp.session import serve
from boatyard.gateway.sftp.tree import Tree


class Unfit(Exception):
    pass


def main(directory: str, roots: list[str], hidden: list[str], writable: bool) -> None:
    try:
        tree = _tree(directory, roots, hidden)
    except Unfit as why:
        print(why)
        return
    print(flush=True)
    os.umask(0)  # The guest has applied its own.
    listener = socket.socket(fileno=0)
    while True:
        serve(listener.accept()[0], tree, writable=writable)


def _tree(directory: str, roots: list[str], hidden: list[str]) -> Tree:
    real = os.path.realpath(directory)
    # Before any look at it: whether something exists outside the roots is not a tenant's to learn.
    if not any(_within(real, root) for root in roots):
        raise Unfit(
            "A symbolic link leads it out of the Host's mountRoots. Mount a directory that is really in one."
        )
    if any(_within(real, own) for own in hidden):
        raise Unfit("It is among Boatyard's own files. Mount another directory.")
    tree = Tree(real, hidden)
    try:
        with tree.pinned(b"") as top:
            os.scandir(top).close()
    except OSError as error:
        raise Unfit(f"{error.strerror}. Put that right on the host, or remove the mount.") from error
    return tree


def _within(path: str, directory: str) -> bool:
    return f"{path}/".startswith(f"{directory}/")


if __name__ == "__main__":
    main(**json.loads(sys.argv[1]))
