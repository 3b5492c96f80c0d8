"""Reads a proxy's address as people put it in the environment."""

from urllib.parse import SplitResult, urlsplit


def parse(text: str) -> SplitResult | None:
    """None if it is no address. Its `port` can be read."""
    text = text.strip()
    try:
        url = urlsplit(text if "://" in text else f"http://{text}")
        # With a bare /, ? or # in a password, the user's name would be taken for the host.
        whole = text.count("@") == url.netloc.count("@")
        return url if whole and url.hostname and url.port != 0 else None
    except ValueError:
        return None
