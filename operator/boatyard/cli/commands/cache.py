"""Images that are kept on this computer, for every cluster that is started from it."""

from boatyard.cli import output
from boatyard.cli.commands.images import Names, Sources, Tag
from boatyard.cli.options import Output, Patience, Target
from boatyard.images import references


def add(sources: Sources, tag: Tag = None) -> None:
    """Keep images, for `boatyard start` to load into any cluster that lacks them."""
    from boatyard.cli.images import cache
    from boatyard.cli.images.sources import opened

    with opened(sources, tag) as images:
        cache.add(images)
    for name in dict.fromkeys(name for image in images for name in image.names):
        print(f"{name} is cached. `boatyard cache reload` gives it to a cluster that is running.")


def list_(form: Output = None) -> None:
    """List the cached images."""
    from boatyard.cli.images import cache
    from boatyard.cli.images.meter import amount

    with cache.opened() as images:
        rows = [
            {"name": image.names[0], "size": image.size if form else amount(image.size)} for image in images
        ]
    output.records(rows, form, empty="The cache is empty.")


def delete(names: Names) -> None:
    """Drop images from the cache. Clusters keep their copies."""
    from boatyard.cli.images import cache

    cache.delete(list(map(references.full, names)))


def reload(target: Target, patience: Patience) -> None:
    """Load the cached images into a cluster, in place of any with the same names."""
    from boatyard.cli import management
    from boatyard.cli.images import cache, loading

    with cache.opened() as images:
        changed = loading.send(management.run(target, loading.route_to, target.name), images)
    management.run(target, loading.spread, target.name, patience)
    print(f"Loaded: {', '.join(changed)}." if changed else "The cluster has all that is in the cache.")
