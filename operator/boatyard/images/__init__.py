"""Container images on the host: their names, archives and build inputs. It knows no cluster."""
