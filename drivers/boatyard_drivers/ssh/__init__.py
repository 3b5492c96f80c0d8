"""An existing Linux machine as a node: the node image runs on it as a system container."""
