"""docs/cli.md, from the commands themselves."""

import inspect
from collections.abc import Iterator
from dataclasses import fields
from typing import Any

from typer.main import get_command

from boatyard.cli.main import application
from boatyard.cli.options import Target

_SHARED = [field.name for field in fields(Target)]

_INTRODUCTION = """\
# The boatyard command

It writes Clusters and watches their status, so all that it does to a cluster can be done with kubectl or from
Git too. `boatyard --install-completion` sets up your shell.

```sh
boatyard start --memory 4g --nodes 2     # create the cluster "dev", or wake and change it
boatyard image load app.tar
boatyard kubectl -- get pods -A
boatyard stop --after 30m                # repeat it as a keep-alive
boatyard start --dry-run > dev.yaml      # a manifest for Git
```

| Exit code | Meaning |
|---|---|
| 0 | Done. Progress and warnings go to standard error, results to standard output. |
| 1 | It failed, was refused or timed out; the message says what to do. |
| 2 | The command line is wrong. |
| 130 | Interrupted. What was already asked of a cluster still happens. |

`ssh` and `kubectl` exit with the code of what they ran.

## Which cluster

These go before or after the command. With neither `--kubeconfig` nor `--context`, the management API is
standalone mode in `$BOATYARD_HOME`, whatever `KUBECONFIG` says.

{shared}

A command changes only the fields that it is asked to, as the field manager `boatyard-cli`. If another manager
owned one of them, it is changed anyway, with a warning that names both.

## Your kubeconfig

`start` adds a context named after the cluster (`NAME.NAMESPACE` outside the namespace `default`), and `delete`
removes it. `delete --all` also removes those of the namespace's clusters that were deleted in other ways.

| Case | Result |
|---|---|
| `KUBECONFIG` lists several files | As with kubectl, entries are updated where they are; new ones go to the first file that exists, or else the last. |
| The name is somebody else's | Ours becomes `NAME@boatyard`. Only entries with our `boatyard.dev` extension are changed or removed. |
| You rename the context, or set its namespace | That is kept. |
| The current context is how the management API was found | It is not switched. |
| It lists only `/dev/null`, or standalone mode's own file | No context is added. |
| A file is damaged, or is several joined into one | It is left as it is, and the error says what is wrong. |
| Other programs write at once | The file is locked as kubectl locks it and replaced whole. Links and modes are kept; comments are not. |
"""  # noqa: E501


def markdown() -> str:
    root: Any = get_command(application())
    shared = _table([each for each in root.params if each.name in _SHARED])
    return "\n".join([_INTRODUCTION.format(shared="\n".join(shared)), *_sections(root, "boatyard")])


def _sections(group: Any, path: str) -> Iterator[str]:
    for name, command in group.commands.items():
        is_group = hasattr(command, "commands")
        if not is_group or command.invoke_without_command:
            arguments = [_argument(each) for each in command.params if each.param_type_name == "argument"]
            yield from (f"## {' '.join([path, name, *arguments])}", "", inspect.cleandoc(command.help), "")
            own = [each for each in command.params if each.param_type_name == "option"]
            if own := [each for each in own if each.name not in _SHARED]:
                yield from (*_table(own), "")
        if is_group:
            yield from _sections(command, f"{path} {name}")


def _argument(argument: Any) -> str:
    name = argument.metavar + "..." * (argument.nargs != 1)
    return str(name if argument.required else f"[{name}]")


def _table(options: list[Any]) -> Iterator[str]:
    yield from ("| Option | Default | Meaning |", "|---|---|---|")
    for option in options:
        spellings = ", ".join(f"`{each}`" for each in option.opts + option.secondary_opts)
        value = f" {option.metavar}" if option.metavar else ""
        default = option.opts[0] if option.default is True else option.default
        yield f"| {spellings}{value} | {f'`{default}`' if default else ''} | {option.help} |"
