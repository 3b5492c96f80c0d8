"""hack/image"""

import argparse
import sys
from pathlib import Path

from hack.container import image, packages

parser = argparse.ArgumentParser("hack/image", description="Writes the controller's image as an OCI archive.")
parser.add_argument("file", type=Path, metavar="FILE")
parser.add_argument("--tag", default=image.TAG, metavar="NAME", help="as manifests name it; %(default)s")
arguments = parser.parse_args()
try:
    arguments.file.touch()  # so that a bad path is refused before the work
    image.build(arguments.file, arguments.tag)
except OSError as error:
    sys.exit(f"Error: {error}")
print(f"Wrote {arguments.tag} to {arguments.file} ({arguments.file.stat().st_size >> 20} MiB).")
if not packages.has_libvirt():
    print("It lacks the libvirt driver. `hack/setup --all-tests` installs that; then run this again.")
