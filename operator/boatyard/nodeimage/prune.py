"""Frees the cache. A machine keeps its own link to its base disk, so no cluster notices."""

from boatyard import paths
from boatyard.nodeimage import debian, recipe, store
from boatyard.nodeimage.store import NodeImage
from boatyard.sources import cache, receipts


def prune(*, everything: bool) -> list[NodeImage]:
    """Removes the images that would not be used again, or all, and whatever is damaged or unfinished."""
    entries = set(paths.images().glob(recipe.ANY_DIGEST))  # First, so that one built meanwhile stays.
    images = store.images()
    for entry in entries - {image.path for image in images}:
        cache.discard(entry)
    removed = [
        image for image in images if (everything or not _usable(image, images)) and cache.discard(image.path)
    ]
    building = [entry for entry in cache.unfinished(paths.images()) if not cache.discard(entry)]
    if not building:
        stages = debian.entry().parent
        for entry in {*stages.glob(recipe.ANY_DIGEST), *cache.unfinished(stages)}:
            if everything or entry != debian.entry() or receipts.state(entry) is not receipts.State.WHOLE:
                cache.discard(entry)
    return removed


def _usable(image: NodeImage, images: list[NodeImage]) -> bool:
    """An imported image stands in until there is a current one of its version."""
    replaced = any(other.current and other.version == image.version for other in images)
    return image.current or (image.imported and not replaced)
