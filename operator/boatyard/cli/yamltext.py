"""YAML that means the same to kubectl's parser as to ours, which differ on plain y, 1e3 or a date."""

import re
from typing import Any

import yaml

_TAG = "tag:yaml.org,2002:"


class _Scalar(str):
    """Text that was read, and is written back as it was."""

    node: yaml.ScalarNode


class Verbatim(yaml.CSafeLoader):
    """Every scalar but null is a string, which `dump` gives its old spelling.

    libyaml, like kubectl and unlike the Python parser, takes tabs in JSON and at the end of a line.
    """

    def construct_document(self, node: Any) -> Any:
        """Of files that were joined with `cat`, writing back would keep only the last."""
        pairs = node.value if isinstance(node, yaml.MappingNode) else []
        for index, (key, _) in enumerate(pairs):
            if any(key.value == earlier.value for earlier, _ in pairs[:index]):
                raise yaml.MarkedYAMLError(problem="a key is given twice", problem_mark=key.start_mark)
        return super().construct_document(node)

    def keep(self, node: Any) -> _Scalar:
        scalar = _Scalar(node.value)
        scalar.node = node
        return scalar


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True

    def kept(self, scalar: _Scalar) -> yaml.ScalarNode:
        return self.represent_scalar(scalar.node.tag, scalar.node.value, scalar.node.style)

    def text(self, text: str) -> yaml.ScalarNode:
        doubtful = re.fullmatch("[yYnN]|[-+.0-9][-+._0-9a-fA-FxXoO]*", text)
        return self.represent_scalar(f"{_TAG}str", text, '"' if doubtful else None)


for _kind in ("str", "int", "float", "bool", "timestamp", "value"):
    Verbatim.add_constructor(_TAG + _kind, Verbatim.keep)
_Dumper.add_representer(_Scalar, _Dumper.kept)
_Dumper.add_representer(str, _Dumper.text)


def dump(value: object) -> str:
    return yaml.dump(value, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=2**30)
