"""Kinds of command that skip work which libraries do at start-up, and which they do not need."""

import importlib
import os
from functools import partial
from typing import Any, get_args, get_type_hints

from typer.core import TyperCommand

_TRUSTED = "SSL_CERT_FILE"


class Quick(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        pass_text_through(self, ctx)
        return super().parse_args(ctx, args)


class ApiOnly(Quick):
    def invoke(self, ctx: Any) -> Any:
        """On import, aiohttp parses the system's certificates twice, for defaults that this never uses."""
        before = os.environ.get(_TRUSTED)
        os.environ[_TRUSTED] = os.devnull
        try:
            importlib.import_module("aiohttp")
        finally:
            if before is None:
                del os.environ[_TRUSTED]
            else:
                os.environ[_TRUSTED] = before
        return super().invoke(ctx)


def pass_text_through(command: Any, invocation: Any) -> None:
    """typer imports pydantic to convert each value, even an absent one or text. `values` checks our text."""
    annotations = get_type_hints(command.callback) if command.callback else {}
    for parameter in command.get_params(invocation):
        if not parameter.required:
            annotation = annotations.get(parameter.name)
            is_text = str in (annotation, *get_args(annotation))
            parameter.process_value = partial(_process, parameter, parameter.process_value, is_text)


def _process(parameter: Any, usual: Any, is_text: bool, invocation: Any, value: object) -> Any:
    if value is not None and not (is_text and isinstance(value, str)):
        return usual(invocation, value)
    return parameter.callback(invocation, parameter, value) if parameter.callback else value
