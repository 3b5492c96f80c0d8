"""The dashboard: a page on loopback that watches the fleet, and writes what the command line would."""
