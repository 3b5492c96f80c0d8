"""Reads CA certificates in the forms in which people save them."""

import base64
import re
import ssl
from functools import lru_cache

_BLOCK = re.compile(r"-----BEGIN (?:TRUSTED |X509 )?CERTIFICATE-----([^-]*)(-----END)?")
_LONG_SEQUENCE = b"\x30\x82"


@lru_cache(maxsize=64)
def tidy(text: str) -> str:
    """Just the certificates, as plain PEM. ValueError ends a sentence about the text.

    Line ends, indentation and words around the blocks do not matter.
    """
    blocks = _BLOCK.findall(text)
    if not blocks:
        raise ValueError('has no "BEGIN CERTIFICATE" line')
    if not all(end for _, end in blocks):
        raise ValueError("has a certificate that is cut short")
    return "".join(_checked(re.sub(r"\s|\\[rn]", "", body)) for body, _ in blocks)


def from_file(content: bytes) -> str:
    """As `tidy`, and also DER, and the UTF-16 that PowerShell writes."""
    if content.startswith(_LONG_SEQUENCE):
        return tidy(ssl.DER_cert_to_PEM_cert(content))
    wide = content.startswith((b"\xff\xfe", b"\xfe\xff"))
    return tidy(content.decode("utf-16" if wide else "latin-1", errors="replace"))


def _checked(body: str) -> str:
    try:
        der = base64.b64decode(body, validate=True)
        if der.startswith(_LONG_SEQUENCE):  # a TRUSTED CERTIFICATE goes on with OpenSSL's own settings
            der = der[: 4 + int.from_bytes(der[2:4])]
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=der)
    except (ValueError, ssl.SSLError):
        raise ValueError("has a certificate that is damaged") from None
    return ssl.DER_cert_to_PEM_cert(der)
