"""Makes, shows and deletes clusters."""

from typing import Annotated

from typer import Option

from boatyard.cli import defaults, output, values
from boatyard.cli.images.pull_options import PullOptions
from boatyard.cli.options import (
    All,
    DriverName,
    Format,
    KeepContext,
    KubernetesVersion,
    NamedTarget,
    Output,
    Patience,
    Sizes,
    Target,
)
from boatyard.cli.progress import note
from boatyard.errors import BoatyardError


async def start(
    target: NamedTarget,
    sizes: Sizes,
    pulls: PullOptions,
    patience: Patience,
    kubernetes_version: KubernetesVersion = None,
    nodes: Annotated[
        int | None, Option(min=1, metavar="N", help="The control plane, plus N-1 in the pool `workers`.")
    ] = None,
    extra_config: Annotated[
        list[str] | None,
        Option(
            metavar="COMPONENT.FLAG=VALUE",
            help=f"A flag for {', '.join(values.COMPONENTS)}. Repeatable; COMPONENT.FLAG- removes it.",
        ),
    ] = None,
    feature_gates: Annotated[
        list[str] | None, Option(metavar="GATE=BOOL,...", help="For every component; GATE- removes one.")
    ] = None,
    addons: Annotated[list[str] | None, Option(metavar="ADDON,...", help="Add-ons to enable.")] = None,
    ports: Annotated[
        list[str] | None,
        Option(metavar="[HOST_PORT:]PORT,...", help='Control plane ports to publish; "" removes all.'),
    ] = None,
    mount_string: Annotated[
        list[str] | None, Option(metavar="HOST:GUEST", help="As `boatyard mount` does. Repeatable.")
    ] = None,
    mount: Annotated[bool, Option("--mount", help="Allowed beside --mount-string, as in minikube.")] = False,
    driver: DriverName = None,
    keep_context: KeepContext = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Print these flags as a manifest, and stop.")] = False,
    form: Output = None,
) -> None:
    """Create a cluster, or wake and change one.

    It starts standalone mode if need be, cancels a scheduled stop or pause, and adds a context to your
    kubeconfig. Flags stick, as they are the Cluster's spec: only those that you give are changed. Sizes are
    the control plane's, and those of a pool that --nodes creates. A new cluster also gets the defaults of
    `boatyard config`, and this host is checked first.
    """
    if (count := target.namespace) and count.isdecimal() and len(count) <= 2:  # minikube's -n is --nodes
        raise BoatyardError(f"-n names a namespace here. For {count} nodes, write --nodes {count}.")
    if mount and not mount_string:  # minikube would mount all of the home
        raise BoatyardError("--mount needs to be told what to mount, as in --mount-string ~/src:/src.")

    from boatyard.cli.patches import Wishes

    wishes = Wishes(
        version=None if kubernetes_version is None else values.version(kubernetes_version),
        sizes=sizes.given(),
        nodes=nodes,
        pulls=pulls.wishes(target),
        extra_args=values.extra_args(extra_config or []),
        feature_gates=values.feature_gates(feature_gates or []),
        addons=values.addons(addons) if addons else (),
        ports=values.ports(ports) if ports else None,
        mounts=[values.mount(pair, local=target.standalone) for pair in mount_string or ()],
    )
    if dry_run:
        output.data(defaults.complete(wishes).manifest(target.name, target.namespace), form or Format.YAML)
        return

    from boatyard.cli import starting

    cluster, summary = await starting.start(target, wishes, patience, driver, keep_context=keep_context)
    if form:
        note(summary)
        output.data(output.resource(cluster), form)
    else:
        print(summary)


async def status(target: NamedTarget, form: Output = None) -> None:
    """Show a cluster's state, and what happens to it next."""
    from boatyard.cli import management, report

    async with management.connect(target) as api:
        cluster = await api.cluster(target.name)
        if form:
            output.data(output.resource(cluster), form)
        else:
            for label, text in await report.details(api, cluster):
                print(f"{label + ':':15}{text}")


async def list_(
    target: Target,
    everywhere: Annotated[bool, Option("--all-namespaces", "-A", help="Of every namespace.")] = False,
    form: Output = None,
) -> None:
    """List clusters."""
    from boatyard.cli import management, report
    from boatyard.kube.kinds import CLUSTER

    async with management.connect(target) as api:
        only = f"metadata.name={target.named}" if target.named else ""
        clusters = await api.client.list(CLUSTER, None if everywhere else api.namespace, fields=only)
    if form:
        output.data([output.resource(cluster) for cluster in clusters], form)
    elif not clusters:
        note("There are no clusters" + ("." if everywhere else f" in the namespace {api.namespace}."))
    elif everywhere:
        rows = ([cluster["metadata"]["namespace"], *report.row(cluster)] for cluster in clusters)
        output.table(("namespace", *report.LIST_HEADER), rows)
    else:
        output.table(report.LIST_HEADER, map(report.row, clusters))


async def delete(
    target: NamedTarget,
    patience: Patience,
    everything: All = False,
    purge: Annotated[
        bool,
        Option(
            "--purge", help="With --all: every namespace's clusters, then the home, cache and systemd unit."
        ),
    ] = False,
) -> None:
    """Delete a cluster, with its disks and its context."""
    target.check_all(everything)
    if purge:
        if not (everything and patience.wait and target.standalone) or target.namespace:
            raise BoatyardError(
                "--purge removes all of standalone mode, with every namespace's clusters. "
                "Give it --all, and not -n, --no-wait, --kubeconfig or --context."
            )

        from boatyard.cli import purging

        await purging.purge(patience)
        return

    from boatyard.cli import deleting, management

    async with management.connect(target) as api:
        await (
            deleting.delete_all(api, patience) if everything else deleting.delete(api, target.name, patience)
        )
