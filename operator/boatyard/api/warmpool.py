from typing import Annotated

from pydantic import ConfigDict, Field

from boatyard.api.base import (
    AGE_COLUMN,
    MESSAGE_COLUMN,
    READY_COLUMN,
    Column,
    Model,
    Resource,
    Status,
    name_rule,
    rules,
)
from boatyard.api.cluster import Shape


class WarmPoolSpec(Model):
    """How many spares, and of what shape."""

    size: Annotated[int, Field(ge=0, le=100)] = 1
    """How many spares to keep."""
    template: Shape = Shape()
    """A new Cluster takes a spare if these fields of its spec come to the same."""
    after_first_cluster: bool | None = None
    """Makes no spare until some Cluster has come up, so as not to slow that one."""


class WarmPoolStatus(Status):
    ready: int = 0
    """Spares that can be taken now."""
    build_seconds: int | None = None
    """How long a cluster takes to make. The pool waits as long after one starts before it refills."""


class WarmPool(Resource):
    """Finished clusters, each with its own keys, saved to disk until a new Cluster takes one."""

    model_config = ConfigDict(json_schema_extra=rules(name_rule("WarmPool", 50)))
    namespaced = False
    columns = (
        Column("Size", ".spec.size", "integer"),
        Column("Spares", ".status.ready", "integer"),
        READY_COLUMN,
        AGE_COLUMN,
        MESSAGE_COLUMN,
    )
    scale = {"specReplicasPath": ".spec.size", "statusReplicasPath": ".status.ready"}

    spec: WarmPoolSpec = WarmPoolSpec()
    status: WarmPoolStatus = WarmPoolStatus()
