"""All that the loops share. Whatever is here can be rebuilt from the API and the drivers."""

import asyncio
from collections import defaultdict
from datetime import timedelta
from typing import Any

from boatyard.api import names
from boatyard.api.base import Key
from boatyard.api.cluster import Cluster
from boatyard.api.host import Host
from boatyard.api.nodeclaim import NodeClaim
from boatyard.api.stock import ResourceQuota, Secret
from boatyard.api.warmpool import WarmPool
from boatyard.controllers.apps.attendants import Attendants
from boatyard.controllers.drivers import Drivers
from boatyard.controllers.engine.loop import Loop, now
from boatyard.controllers.engine.store import Store
from boatyard.controllers.insides import Insides
from boatyard.controllers.keyring import Keyring
from boatyard.controllers.ledger import Ledger
from boatyard.controllers.routes import Routes
from boatyard.controllers.settings import Timings
from boatyard.errors import BoatyardError
from boatyard.gateway.mounts.protocol import Outcome
from boatyard.kube import kinds
from boatyard.kube.client import Client


class World:
    def __init__(self, client: Client, installation: str, timings: Timings) -> None:
        self.client, self.installation, self.timings = client, installation, timings

        self.clusters = Store(client, kinds.CLUSTER, Cluster)
        self.claims = Store(client, kinds.NODE_CLAIM, NodeClaim)
        self.hosts = Store(client, kinds.HOST, Host)
        self.warm_pools = Store(client, kinds.WARM_POOL, WarmPool)
        self.quotas = Store(client, kinds.RESOURCE_QUOTA, ResourceQuota)
        self.secrets = Store(client, kinds.SECRET, Secret, labels=names.SECRET_LABEL)
        self.stores: list[Store[Any]] = [
            self.clusters,
            self.claims,
            self.hosts,
            self.warm_pools,
            self.quotas,
            self.secrets,
        ]

        self.clusters_by_uid = self.clusters.index(lambda cluster: cluster.metadata.uid)
        self.clusters_by_identity = self.clusters.index(lambda cluster: cluster.status.identity)
        self.clusters_by_machine = self.clusters.index(lambda cluster: cluster.status.machine_id)
        self.clusters_by_host = self.clusters.index(lambda cluster: cluster.status.host)
        self.clusters_by_phase = self.clusters.index(lambda cluster: cluster.status.phase)
        self.clusters_awaiting_quota = self.clusters.index(
            lambda cluster: cluster.metadata.namespace if cluster.status.waiting_for else None
        )
        self.spares_by_pool = self.clusters.index(lambda cluster: cluster.warm_pool)
        self.spares_by_taker = self.clusters.index(lambda cluster: cluster.taken_by)
        self.claims_by_cluster = self.claims.index(lambda claim: claim.cluster)
        self.claims_by_machine = self.claims.index(lambda claim: claim.spec.machine_id)
        self.claims_by_namespace = self.claims.index(lambda claim: claim.metadata.namespace)
        self.claims_by_host = self.claims.index(lambda claim: claim.spec.host)
        self.quotas_by_namespace = self.quotas.index(lambda quota: quota.metadata.namespace)

        self.cluster_loop = Loop("Cluster")
        self.claim_loop = Loop("NodeClaim")
        self.host_loop = Loop("Host")

        self.drivers = Drivers(self.hosts, self.secrets)
        self.ledger = Ledger(self.clusters, self.claims, self.claims_by_cluster)
        self.awaiting_room: set[Key] = set()
        """Clusters, which are woken when a Host opens or has room."""
        self.keyring = Keyring(self.secrets)
        self.insides = Insides(self.drivers, self.keyring)
        self.routes = Routes()
        self.apps = Attendants(
            client, self.clusters, self.insides, self.cluster_loop.wake, timings.drift_check
        )
        self.mount_outcomes: dict[str, dict[str, Outcome]] = {}
        """By identity: what the gateway last said of each mount on each machine."""
        self.admissions: defaultdict[str | None, asyncio.Lock] = defaultdict(asyncio.Lock)
        """By namespace."""

    def offer_room(self) -> None:
        """To those that wait for a Host. The pause lets a burst of stops share one look."""
        for cluster in self.awaiting_room:
            self.cluster_loop.wake_at(cluster, now() + timedelta(milliseconds=100))
        self.awaiting_room.clear()

    async def confirm_owners(self) -> None:
        """Before anything is removed for having no owner: it is not done on the word of a cache."""
        await asyncio.gather(self.claims.relist(), self.clusters.relist())
        for store in (self.clusters, self.claims):
            for key in store.unreadable.values():
                raise BoatyardError(
                    f"Nothing is collected while the {store.kind.name} {key} cannot be read. See its Events."
                )

    def cluster_of(self, claim: NodeClaim) -> Cluster | None:
        cluster = self.clusters.get(claim.cluster)
        return cluster if cluster and cluster.status.identity == claim.spec.identity else None

    def claims_of(self, cluster: Cluster) -> list[NodeClaim]:
        """In order of index, so the control plane's comes first."""
        claims = self.claims_by_cluster[cluster.key]
        own = (claim for claim in claims if claim.spec.identity == cluster.status.identity)
        return sorted(own, key=lambda claim: claim.spec.index)

    def control_plane_of(self, cluster: Cluster) -> NodeClaim | None:
        claim = self.claims.get(Key(cluster.metadata.namespace, names.claim_name(cluster.metadata.name, 0)))
        return claim if claim and claim.spec.identity == cluster.status.identity else None

    def is_claimed(self, machine_id: str) -> bool:
        return machine_id in self.claims_by_machine or machine_id in self.clusters_by_machine

    def belongs_elsewhere(self, identity: str, cluster: Key) -> bool:
        """Whether a Cluster other than this one owns the identity, as the taker of a spare does."""
        return any(each.key != cluster and not each.taken_by for each in self.clusters_by_identity[identity])
