"""The work behind `boatyard image` and `boatyard cache`."""
