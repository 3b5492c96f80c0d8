"""Serves host directories to guests. Child processes do the work: no file passes through the gateway."""
