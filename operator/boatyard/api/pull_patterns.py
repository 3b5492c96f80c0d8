"""How registries and proxies are spelt. The CLI reads these, and cannot afford the models."""

PROXY_SECRET = "proxy"
"""The value of the label boatyard.dev/secret, on a Secret that holds a proxy's password."""

_HOST = "[A-Za-z0-9_]([-A-Za-z0-9_.]*[A-Za-z0-9])?"
_PORT = "(:([1-9][0-9]{0,3}|[1-5][0-9]{4}|6[0-4][0-9]{3}|65[0-4][0-9]{2}|655[0-2][0-9]|6553[0-5]))?"
REGISTRY = f"^{_HOST}{_PORT}$"
MIRROR = f"^https?://{_HOST}{_PORT}(/v2(/[-a-z0-9._]+)*)?/?$"
PROXY = f"^(https?|socks5h?)://{_HOST}{_PORT}/?$"
EXCEPTION = "^[-A-Za-z0-9_.:/*]+$"
MOST_EXCEPTIONS = 256
