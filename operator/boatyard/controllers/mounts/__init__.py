"""The host's half of mounts."""
