"""Keeps a QEMU guest off its host's loopback, from outside the guest.

The guest's frames reach QEMU's user network only through a socket, on which the kernel filters them.
"""
