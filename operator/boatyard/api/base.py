"""What all resources share, and the vocabulary in which their schemas are written."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any, ClassVar, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, Field, WithJsonSchema
from pydantic.alias_generators import to_camel

from boatyard.api import quantity

_PART = "[a-z0-9]([-a-z0-9]*[a-z0-9])?"
DNS_LABEL = f"^{_PART}$"
SUBDOMAIN = f"{_PART}([.]{_PART})*"


class Model(BaseModel):
    model_config = ConfigDict(
        alias_generator=to_camel, validate_by_name=True, use_attribute_docstrings=True, defer_build=True
    )

    def body(self) -> dict[str, Any]:
        """As the API has it."""
        return self.model_dump(mode="json", by_alias=True, exclude_none=True)


def rule(test: str, message: str = "", *, expression: str = "", path: str = "") -> dict[str, str]:
    """A CEL rule. `expression` is a message that is itself CEL."""
    parts = {"rule": test, "message": message, "messageExpression": expression, "fieldPath": path}
    return {name: " ".join(text.split()) for name, text in parts.items() if text}


def rules(*each: dict[str, str]) -> dict[str, Any]:
    return {"x-kubernetes-validations": list(each)}


def keyed_by(*fields: str) -> dict[str, Any]:
    return {"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": list(fields)}


def name_rule(kind: str, longest: int) -> dict[str, str]:
    return rule(
        f"size(self.metadata.name) <= {longest} && self.metadata.name.matches('{DNS_LABEL}')",
        f"a {kind}'s name has at most {longest} lower-case letters, digits and hyphens",
    )


def is_quantity(text: str) -> str:
    """In CEL. Its own isQuantity() can take minutes over a long exponent."""
    return f"{text}.matches(r'{quantity.PATTERN}')"


def quantity_schema(*checks: dict[str, str], span: str = "") -> WithJsonSchema:
    """`span` says in words what the checks allow."""
    return WithJsonSchema(
        {"x-kubernetes-int-or-string": True, "maxLength": 32, "span": span} | rules(*checks)
    )


Quantity = Annotated[
    str | int,
    quantity_schema(
        rule(
            f"type(self) == int ? self >= 0 : {is_quantity('self')}",
            "must be a quantity, such as 500m, 2 or 4Gi",
        )
    ),
]
Name = Annotated[str, Field(max_length=253)]
Label = Annotated[str, Field(max_length=63, pattern=DNS_LABEL)]
ObjectName = Annotated[Name, Field(pattern=f"^{SUBDOMAIN}$")]
PortNumber = Annotated[int, Field(ge=1, le=65535)]
Token = Annotated[str, Field(max_length=64)]
Message = Annotated[str, Field(max_length=4096)]


class Key(NamedTuple):
    namespace: str | None
    name: str

    def __str__(self) -> str:
        return f"{self.namespace}/{self.name}" if self.namespace else self.name


class Metadata(Model):
    name: str
    namespace: str | None = None
    uid: str = ""
    resource_version: str = "0"
    generation: int = 0
    creation_timestamp: datetime | None = None
    deletion_timestamp: datetime | None = None
    labels: dict[str, str] = {}
    annotations: dict[str, str] = {}
    finalizers: list[str] = []


class Stored(Model):
    """Any object of the API."""

    metadata: Metadata

    @property
    def key(self) -> Key:
        return Key(self.metadata.namespace, self.metadata.name)

    @property
    def deleting(self) -> bool:
        return self.metadata.deletion_timestamp is not None


class Condition(Model):
    type: Token
    status: Literal["True", "False", "Unknown"]
    reason: Token
    message: Message = ""
    last_transition_time: datetime
    observed_generation: int | None = None


class Status(Model):
    """What the controller has seen and done."""

    observed_generation: int = -1
    """The generation that this status describes."""
    conditions: list[Condition] = Field(default=[], max_length=16, json_schema_extra=keyed_by("type"))
    """Ready, and while it is not, either Reconciling or Stalled. Their messages say why."""

    def condition(self, kind: str) -> Condition | None:
        return next((each for each in self.conditions if each.type == kind), None)

    def holds(self, kind: str) -> bool:
        found = self.condition(kind)
        return found is not None and found.status == "True"


@dataclass(frozen=True)
class Column:
    name: str
    path: str
    type: str = "string"
    wide: bool = False

    @classmethod
    def of_condition(cls, kind: str) -> "Column":
        return cls(kind, f'.status.conditions[?(@.type=="{kind}")].status')


READY_COLUMN = Column.of_condition("Ready")
AGE_COLUMN = Column("Age", ".metadata.creationTimestamp", "date")
MESSAGE_COLUMN = Column("Message", '.status.conditions[?(@.type=="Ready")].message', wide=True)


class Resource(Stored):
    """One of Boatyard's own kinds. The class's name is the kind."""

    namespaced: ClassVar[bool] = True
    columns: ClassVar[tuple[Column, ...]] = ()
    scale: ClassVar[dict[str, str] | None] = None

    status: Status

    @property
    def settled(self) -> bool:
        """Ready, and not merely as it was before the latest change to its spec."""
        return self.status.observed_generation == self.metadata.generation and self.status.holds("Ready")
