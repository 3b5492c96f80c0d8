"""Turns the models into CustomResourceDefinitions."""

from typing import Any

from boatyard.api import names
from boatyard.api.base import Resource
from boatyard.api.cluster import Cluster
from boatyard.api.host import Host
from boatyard.api.nodeclaim import NodeClaim
from boatyard.api.quotaautoscaler import QuotaAutoscaler
from boatyard.api.warmpool import WarmPool

Schema = dict[str, Any]
RESOURCES: tuple[type[Resource], ...] = (Cluster, NodeClaim, Host, WarmPool, QuotaAutoscaler)


def definition(resource: type[Resource]) -> Schema:
    singular = resource.__name__.lower()
    columns = [
        {"name": column.name, "type": column.type, "jsonPath": column.path}
        | ({"priority": 1} if column.wide else {})
        for column in resource.columns
    ]
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{singular}s.{names.GROUP}"},
        "spec": {
            "group": names.GROUP,
            "scope": "Namespaced" if resource.namespaced else "Cluster",
            "names": {
                "kind": resource.__name__,
                "singular": singular,
                "plural": f"{singular}s",
                "categories": ["boatyard"],
            },
            "versions": [
                {
                    "name": names.VERSION,
                    "served": True,
                    "storage": True,
                    "subresources": {"status": {}} | ({"scale": resource.scale} if resource.scale else {}),
                    "additionalPrinterColumns": columns,
                    "schema": {"openAPIV3Schema": schema_of(resource)},
                }
            ],
        },
    }


def schema_of(resource: type[Resource]) -> Schema:
    whole = resource.model_json_schema(by_alias=True)
    schema = _structural(whole, whole.pop("$defs"))
    properties = schema["properties"]
    # The API server defines these three; the bound on the name is for CEL's cost estimate.
    properties["metadata"] = {"type": "object", "properties": {"name": {"type": "string", "maxLength": 253}}}
    properties["apiVersion"] = {"type": "string"}
    properties["kind"] = {"type": "string"}
    properties["spec"] = _with_bounds_told(properties["spec"])
    properties["status"] = _without_defaults(properties["status"]) | {"default": {"observedGeneration": -1}}
    properties["status"].setdefault("description", "What the controller has seen and done.")
    schema["required"].remove("metadata")
    return {name: value for name, value in schema.items() if value}


def _structural(schema: Schema, definitions: Schema) -> Schema:
    """Kubernetes takes no references, and leaves a field out where pydantic would make it null."""
    schema = {name: value for name, value in schema.items() if name != "title" and value is not None}
    if reference := schema.pop("$ref", None):
        if isinstance(schema.get("default"), dict):
            schema["default"] = {}  # the fields' own defaults fill it in
        return _structural(definitions[reference.rpartition("/")[2]] | schema, definitions)
    if choices := schema.pop("anyOf", None):
        (present,) = (choice for choice in choices if choice.get("type") != "null")
        return _structural(present | schema, definitions)
    if "properties" in schema:
        schema["properties"] = {
            name: _structural(field, definitions) for name, field in schema["properties"].items()
        }
    for nested in ("items", "additionalProperties"):
        if isinstance(schema.get(nested), dict):
            schema[nested] = _structural(schema[nested], definitions)
    if "description" in schema:
        schema["description"] = " ".join(schema["description"].split())
    return schema


def _with_bounds_told(schema: Schema) -> Schema:
    """In each description, and so in `kubectl explain` and the reference."""
    told = {name: value for name, value in schema.items() if name != "span"}
    if bounds := _bounds(schema):
        told["description"] = f"{schema.get('description', '')} {bounds[0].upper()}{bounds[1:]}.".lstrip()
    if "properties" in schema:
        told["properties"] = {name: _with_bounds_told(field) for name, field in schema["properties"].items()}
    if "properties" in schema.get("items", {}):
        told["items"] = _with_bounds_told(schema["items"])
    return told


def _bounds(schema: Schema) -> str:
    if "span" in schema:
        return str(schema["span"])
    if "maximum" in schema:
        return f"from {schema['minimum']:,} to {schema['maximum']:,}"
    if most := schema.get("maxItems") or schema.get("maxProperties"):
        each = _bounds(schema.get("items") or schema["additionalProperties"])
        return f"at most {most:,} entries" + f", each {each}" * bool(each)
    return f"at most {schema['maxLength']:,} characters" if "maxLength" in schema else ""


def _without_defaults(schema: Schema) -> Schema:
    """A status says only what the controller wrote."""
    schema = {name: value for name, value in schema.items() if name != "default"}
    if "properties" in schema:
        schema["properties"] = {
            name: _without_defaults(field) for name, field in schema["properties"].items()
        }
    return schema
