"""Turns a table of commands into typer's groups. A command is imported and built only when it is run."""

import importlib
import inspect
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from typer import Typer
from typer.core import TyperCommand, TyperGroup
from typer.main import get_group

from boatyard.cli import shortcuts
from boatyard.cli.options import command


class Command(NamedTuple):
    words: str
    source: str
    """MODULE:NAME under boatyard.cli, of a function, or of a Typer that has several commands."""
    passes_on: bool = False
    """What follows its first argument is another program's, options included."""
    api_only: bool = False
    """It speaks to no server but the management API, which lets it start sooner."""


class Heading(NamedTuple):
    """A word that only has commands under it."""

    words: str
    summary: str


Entry = Command | Heading


def group(entries: Sequence[Entry], **settings: Any) -> Typer:
    commands = _Commands(entries)

    class Lazy(TyperGroup):
        def __init__(self, **given: Any) -> None:
            super().__init__(**given)
            self.commands = commands  # type: ignore[assignment]

        def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
            shortcuts.pass_text_through(self, ctx)
            return super().parse_args(ctx, args)

        def list_commands(self, ctx: Any) -> list[str]:
            return list(commands)

        def get_command(self, ctx: Any, cmd_name: str) -> Any:
            """Enough for a line of help or a completion."""
            return TyperCommand(cmd_name, help=commands.help(cmd_name)) if cmd_name in commands.own else None

        def resolve_command(self, ctx: Any, args: list[str]) -> Any:
            name, _, rest = super().resolve_command(ctx, args)
            return name, name and commands[name], rest

    return Typer(cls=Lazy, rich_markup_mode=None, **settings)


class _Commands(Mapping[str, Any]):
    def __init__(self, entries: Sequence[Entry]) -> None:
        self._entries = entries
        self.own = {entry.words: entry for entry in entries if " " not in entry.words}

    def __iter__(self) -> Iterator[str]:
        return iter(self.own)

    def __len__(self) -> int:
        return len(self.own)

    def __getitem__(self, name: str) -> Any:
        entry = self.own[name]
        under = [
            each._replace(words=each.words.removeprefix(f"{name} "))
            for each in self._entries
            if each.words.startswith(f"{name} ")
        ]
        parent = Typer(rich_markup_mode=None)
        if isinstance(entry, Heading):
            parent.add_typer(group(under, help=entry.summary, no_args_is_help=True), name=name)
        elif isinstance(source := _load(entry), Typer):
            parent.add_typer(source, name=name)
        elif under:
            parent.add_typer(group(under, callback=command(source), invoke_without_command=True), name=name)
        else:
            settings = {"allow_interspersed_args": not entry.passes_on}
            kind = shortcuts.ApiOnly if entry.api_only else shortcuts.Quick
            parent.command(name, cls=kind, context_settings=settings)(command(source))
        return get_group(parent).commands[name]

    def help(self, name: str) -> str | None:
        entry = self.own[name]
        if isinstance(entry, Heading):
            return entry.summary
        source = _load(entry)
        return source.info.help if isinstance(source, Typer) else inspect.getdoc(source)


def _load(entry: Command) -> Any:
    module, _, name = entry.source.partition(":")
    return getattr(importlib.import_module(f"boatyard.cli.{module}"), name)
