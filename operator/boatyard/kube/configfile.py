"""Reads kubeconfig files as kubectl does. No message quotes one, as they hold keys."""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from boatyard import paths
from boatyard.errors import BoatyardError
from boatyard.kube.kinds import Object

SECTIONS = {"clusters": "cluster", "users": "user", "contexts": "context"}
CURRENT = "current-context"
_PATHS = ("certificate-authority", "client-certificate", "client-key", "tokenFile")


class Chosen(NamedTuple):
    cluster: Object
    user: Object
    namespace: str


def choose(kubeconfig: str, context: str | None) -> Chosen:
    """`kubeconfig` may list files, as KUBECONFIG does. The first to define a name wins."""
    is_one = os.path.exists(kubeconfig)  # noqa: PTH110 - the method raises for a long list
    names = [kubeconfig] if is_one else filter(None, kubeconfig.split(os.pathsep))
    configs = {file: read(file) for file in map(paths.expanded, names)}

    def entry(part: str, name: object) -> Object:
        for file, config in configs.items():
            for each in config.get(f"{part}s") or ():
                if each.get("name") == name:
                    fields = {key: value for key, value in (each.get(part) or {}).items() if value}
                    return fields | {
                        key: str(file.parent / str(fields[key])) for key in fields.keys() & _PATHS
                    }
        raise BoatyardError(f'{kubeconfig} has no {part} "{name}". `kubectl config view` shows what it has.')

    context = context or next(filter(None, (config.get(CURRENT) for config in configs.values())), None)
    if context is None:
        raise BoatyardError(f"{kubeconfig} has no {CURRENT}. Name one with --context, or another kubeconfig.")
    chosen = entry("context", context)
    cluster = entry("cluster", chosen.get("cluster", ""))
    if not str(cluster.get("server")).startswith(("https://", "http://")):
        raise BoatyardError(
            f'In {kubeconfig}, the context "{context}" has no server, such as https://HOST:6443.'
        )
    user = entry("user", chosen["user"]) if "user" in chosen else {}
    return Chosen(cluster, user, str(chosen.get("namespace", "default")))


def read(file: Path, loader: Any = None) -> Object:
    """Empty if the file is, or is missing. `loader` is PyYAML's, in place of the usual one."""
    try:
        content = file.read_bytes()
    except FileNotFoundError:
        return {}
    config, *others = [each for each in _documents(file, content, loader) if each is not None] or [{}]
    if others:
        raise BoatyardError(f"{file} has several YAML documents. List separate files in KUBECONFIG instead.")
    if not isinstance(config, dict) or not isinstance(config.get(CURRENT), str | None):
        raise BoatyardError(f"{file} is not a kubeconfig. Mend it, or name another.")
    for section, part in SECTIONS.items():
        entries = config.get(section) or []
        if not isinstance(entries, list) or not all(_is_entry(entry, part) for entry in entries):
            raise BoatyardError(
                f"In {file}, {section} is not a list of names, each with its {part}. Mend it."
            )
    return config


def _documents(file: Path, content: bytes, loader: Any) -> list[Any]:
    if loader is None:
        with suppress(ValueError):  # standalone mode's own is JSON, which spares every command an import
            return [json.loads(content)]

    import yaml

    try:
        return list(yaml.load_all(content, loader or yaml.CSafeLoader))
    except yaml.reader.ReaderError:
        raise BoatyardError(f"{file} is not UTF-8 text. Save it as UTF-8.") from None
    except (yaml.YAMLError, ValueError) as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", None)
        place = f" at line {mark.line + 1}" if mark else ""
        cause = f": {problem}" if problem and not isinstance(error, yaml.constructor.ConstructorError) else ""
        raise BoatyardError(f"{file} is not valid YAML{place}{cause}. Mend it, or name another.") from None


def _is_entry(entry: object, part: str) -> bool:
    return (
        isinstance(entry, dict)
        and isinstance(entry.get("name"), str | None)
        and isinstance(entry.get(part), dict | None)
    )
