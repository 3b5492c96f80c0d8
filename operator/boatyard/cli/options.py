"""Options that several commands share. A parameter whose type is a `Group` stands for all of its fields."""

import functools
import inspect
import sys
from collections.abc import Callable
from dataclasses import dataclass, fields
from datetime import timedelta
from enum import StrEnum
from typing import Annotated, Any

import typer
from typer import Argument, Option

from boatyard.cli import defaults, values
from boatyard.cli.completion import cluster_names
from boatyard.cli.progress import note
from boatyard.errors import BoatyardError

DEFAULT_CLUSTER = "dev"


def default_cluster() -> str:
    return defaults.load("profile").get("profile", DEFAULT_CLUSTER)


class Format(StrEnum):
    JSON = "json"
    YAML = "yaml"


Output = Annotated[
    Format | None, Option("--output", "-o", metavar="FORMAT", help="Print data for programs: json or yaml.")
]
All = Annotated[bool, Option("--all", help="Every cluster of the namespace.")]
KeepContext = Annotated[bool, Option("--keep-context", help="Leave kubectl's current context.")]
KubernetesVersion = Annotated[str | None, Option(metavar="VERSION", help="Such as 1.34 or 1.34.3.")]
DriverName = Annotated[
    str | None,
    Option(
        "--driver",
        metavar="NAME",
        help="For a new home's Host: qemu (the default), a plug-in, or sim to pretend.",
    ),
]


class Group:
    pass


@dataclass(frozen=True, kw_only=True)
class Location(Group):
    """Which management API."""

    kubeconfig: Annotated[
        str | None, Option(metavar="FILE", help="Of the management API, in place of standalone mode.")
    ] = None
    context: Annotated[
        str | None, Option(metavar="NAME", help="Of the management API, in place of standalone mode.")
    ] = None

    @property
    def standalone(self) -> bool:
        return self.kubeconfig is None and self.context is None


@dataclass(frozen=True, kw_only=True)
class Target(Location):
    """Which cluster."""

    profile: Annotated[
        str | None,
        Option(
            "--profile",
            "-p",
            metavar="NAME",
            help=f"The cluster; if none is named, the config's profile, or {DEFAULT_CLUSTER}.",
            autocompletion=cluster_names,
        ),
    ] = None
    namespace: Annotated[
        str | None,
        Option("--namespace", "-n", metavar="NAME", help="The Cluster's namespace, if not the context's."),
    ] = None

    def __post_init__(self) -> None:
        values.check_name(self.name, "cluster")
        if self.namespace is not None:
            values.check_name(self.namespace, "namespace")

    @property
    def named(self) -> str | None:
        return self.profile

    @property
    def name(self) -> str:
        return default_cluster() if self.named is None else self.named


@dataclass(frozen=True, kw_only=True)
class NamedTarget(Target):
    cluster: Annotated[
        str | None, Argument(metavar="NAME", help="The cluster, as with -p.", autocompletion=cluster_names)
    ] = None

    @property
    def named(self) -> str | None:
        if self.cluster is None:
            return self.profile
        if self.profile not in (None, self.cluster):
            raise BoatyardError(f'Both "{self.cluster}" and "{self.profile}" are named. Name one cluster.')
        return self.cluster

    def check_all(self, everything: bool) -> None:
        if everything and self.named:
            raise BoatyardError(f'Both "{self.named}" and --all are given. Give one of them.')


@dataclass(frozen=True, kw_only=True)
class Patience(Group):
    wait: Annotated[bool, Option(help="Wait until it is done.")] = True
    timeout: Annotated[str, Option(metavar="DURATION", help="How long to wait.")] = "30m"

    def __post_init__(self) -> None:
        values.duration(self.timeout, "--timeout")

    @property
    def limit(self) -> timedelta:
        return values.duration(self.timeout, "--timeout")


@dataclass(frozen=True, kw_only=True)
class Sizes(Group):
    cpus: Annotated[int | None, Option(min=1, metavar="N", help="Virtual CPUs.")] = None
    memory: Annotated[
        str | None, Option(metavar="SIZE", help="Such as 4g, 4Gi or 4096mb. A bare number is mebibytes.")
    ] = None
    disk_size: Annotated[str | None, Option(metavar="SIZE", help="Such as 40g. It can only grow.")] = None

    def given(self) -> dict[str, Any]:
        """As a spec has them."""
        sizes = {
            "cpus": self.cpus,
            "memory": None if self.memory is None else values.size(self.memory, "--memory"),
            "disk": None if self.disk_size is None else values.size(self.disk_size, "--disk-size"),
        }
        return {name: size for name, size in sizes.items() if size is not None}


def command(function: Callable[..., Any]) -> Callable[..., None]:
    """What typer can take: groups are spread into options, and a coroutine is run."""
    parameters = [inspect.Parameter("invocation", inspect.Parameter.KEYWORD_ONLY, annotation=typer.Context)]
    groups = {}
    for name, parameter in inspect.signature(function).parameters.items():
        if isinstance(parameter.annotation, type) and Group in parameter.annotation.__mro__:
            groups[name] = parameter.annotation
            parameters += inspect.signature(parameter.annotation).parameters.values()
        else:
            parameters.append(parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY))

    @functools.wraps(function, assigned=("__name__", "__doc__"))
    def run(invocation: typer.Context, **given: Any) -> None:
        if invocation.invoked_subcommand:
            return
        _inherit(invocation, given)
        for name, group in groups.items():
            given[name] = group(**{field.name: given.pop(field.name) for field in fields(group)})
        _call(function, given)

    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def _call(function: Callable[..., Any], arguments: dict[str, Any]) -> None:
    try:
        if inspect.iscoroutinefunction(function):
            import asyncio

            asyncio.run(function(**arguments))
        else:
            function(**arguments)
    except KeyboardInterrupt:
        note("Interrupted.")
        raise
    sys.stdout.flush()  # here, where typer ends quietly if the reader has gone


def _inherit(invocation: typer.Context, given: dict[str, Any]) -> None:
    """As in minikube and kubectl, the shared options may come before the command too."""
    parent = invocation.parent
    while parent:
        for name in (field.name for field in fields(Target) if parent.params.get(field.name) is not None):
            if name not in given:
                raise BoatyardError(f"`{invocation.command_path}` does not take --{name}.")
            if given[name] is None:
                given[name] = parent.params[name]
        parent = parent.parent
