"""Finds out what is wrong: with this host, and with a cluster."""
