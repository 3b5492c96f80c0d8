import os

from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# A version that conda-forge lacks must never send a test to the real release site.
os.environ["BOATYARD_KUBERNETES_MIRROR"] = "http://127.0.0.1:1"

# `boatyard start` would give a developer's own proxy to every test's cluster.
for variable in ("https_proxy", "http_proxy", "HTTPS_PROXY", "HTTP_PROXY"):
    os.environ.pop(variable, None)
