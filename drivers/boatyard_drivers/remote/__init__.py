"""Reaches a host over SSH, for the drivers that do. All of it blocks, so it runs in threads."""
