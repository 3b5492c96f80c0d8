"""A cluster's entries in the user's kubeconfig. Each carries a mark, and no entry without it is touched."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from boatyard.api import names
from boatyard.cli import configfiles
from boatyard.kube.configfile import CURRENT, SECTIONS
from boatyard.kube.kinds import Object
from boatyard_drivers.files import make_private

Configs = Mapping[Path, Object]


def add(files: Sequence[Path], owner: str, admin: Object, *, select: bool) -> str:
    """Adds or refreshes the entries of `admin`, and returns the name of their context."""
    default = configfiles.default_file(files).resolve()
    make_private(default.parent)
    with configfiles.editing(files) as configs:
        if not configs[default]:
            configs[default] |= {"apiVersion": "v1", "kind": "Config"}
        chosen = _names(configs, owner, admin["contexts"][0]["name"])
        for section, part in SECTIONS.items():
            entry = next((each for each in _entries(configs, section) if _is_of(each, owner)), None)
            if entry is None:
                entry = {"name": "", part: {}}
                configs[default][section] = [*(configs[default].get(section) or []), entry]
            entry["name"] = chosen[section]
            # A context keeps the namespace that its user gave it.
            fresh = (
                entry[part] | {"cluster": chosen["clusters"], "user": chosen["users"]}
                if section == "contexts"
                else entry[part] | admin[section][0][part]
            )
            entry[part] = fresh | {"extensions": fresh.get("extensions") or [_mark(owner)]}
        if select:
            configs[default][CURRENT] = chosen["contexts"]
    return chosen["contexts"]


def remove(files: Sequence[Path], owner: str) -> list[str]:
    """Returns the contexts that were removed."""
    with configfiles.editing(files) as configs:
        removed = [each["name"] for each in _entries(configs, "contexts") if _is_of(each, owner)]
        for config, section in itertools.product(configs.values(), SECTIONS):
            if config.get(section):
                config[section] = [each for each in config[section] if not _is_of(each, owner)]
        remaining = {each.get("name") for each in _entries(configs, "contexts")}
        for config in configs.values():
            if config.get(CURRENT) in set(removed) - remaining:
                config[CURRENT] = ""
    return removed


def owners(files: Sequence[Path]) -> list[str]:
    """Of the contexts that carry a mark."""
    configs = {file: configfiles.read(file) for file in files}
    return [owner for each in _entries(configs, "contexts") for owner in _owners(each)]


def _names(configs: Configs, owner: str, wanted: str) -> dict[str, str]:
    """By section: the name that our entry has, which the user may have chosen, or else a free one."""
    taken = {
        section: {each.get("name") for each in _entries(configs, section) if not _is_of(each, owner)}
        for section in SECTIONS
    }
    # A Cluster's name has no @, so these never stand in the way of another Cluster's first choice.
    others = (f"{wanted}@boatyard{f'-{number}' if number > 1 else ''}" for number in itertools.count(1))
    free = next(
        name for name in itertools.chain([wanted], others) if all(name not in each for each in taken.values())
    )
    ours = {
        section: each["name"]
        for section in SECTIONS
        for each in reversed(list(_entries(configs, section)))
        if _is_of(each, owner) and each["name"] not in taken[section]
    }
    return dict.fromkeys(SECTIONS, free) | ours


def _entries(configs: Configs, section: str) -> Iterator[Object]:
    for config in configs.values():
        yield from config.get(section) or []


def _mark(owner: str) -> Object:
    return {"name": names.GROUP, "extension": {"owner": owner}}


def _is_of(entry: Object, owner: str) -> bool:
    return owner in _owners(entry)


def _owners(entry: Object) -> Iterator[str]:
    for part in SECTIONS.values():
        match entry.get(part):
            case {"extensions": list(extensions)}:
                for extension in extensions:
                    match extension:
                        case {"name": names.GROUP, "extension": {"owner": str(owner)}}:
                            yield owner
