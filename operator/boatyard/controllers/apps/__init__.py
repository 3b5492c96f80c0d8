"""What runs in a cluster by its spec, and the ways to it: add-ons, manifests and ports."""
