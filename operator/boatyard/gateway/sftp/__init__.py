"""The file server of one mount: as much of SFTP as sshfs uses, for a client that cannot be trusted.

OpenSSH's server has no confinement of its own. Landlock does not cover stat or chmod, and many hosts allow no
user namespaces. This one starts with every wake, so it imports only the standard library.
"""
