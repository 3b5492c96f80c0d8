"""Looks for real keys in text, in every form that they are kept in."""

import base64
import re

PIECE = 16


def assert_holds_no_key(text, secrets, *more):
    """`secrets` are Secrets, and `more` the contents of files."""
    stored = [value for secret in secrets for name, value in secret["data"].items() if name != "id"]
    forms = [*stored, *(base64.b64decode(value).decode() for value in stored), *more]
    runs = {run for form in forms for run in re.findall(r"[A-Za-z0-9+/]{40,}|^[A-Za-z0-9+/=]+$", form, re.M)}
    pieces = {run[at : at + PIECE] for run in runs for at in range(0, len(run) - PIECE + 1, PIECE)}
    assert len(pieces) > 100
    leaked = [piece for piece in pieces if piece in text]
    assert not leaked, leaked
