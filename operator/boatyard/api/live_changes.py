"""The changes to a live Cluster that the API server refuses.

The rules compare with status, so that a change that failed can be taken back. They pass when the field is
untouched, so that they never refuse a status.
"""

from boatyard.api.base import is_quantity, rule
from boatyard.api.quantity import MI

_ASKED, _RUNS = "self.spec.kubernetesVersion", "self.status.kubernetesVersion"
_VERSION_UNTOUCHED = f"""!has({_ASKED}) || !has({_RUNS}) || !{_ASKED}.matches('^v?1([.][0-9]{{1,3}}){{1,2}}$')
    || has(oldSelf.spec.kubernetesVersion) && oldSelf.spec.kubernetesVersion == {_ASKED}"""


def _part(version: str, index: int) -> str:
    return f"int({version}.split('.')[{index}])"


def _smaller(asked: str, actual: str) -> str:
    """A disk is rounded up to whole mebibytes, so one of 20G is a little larger than was asked."""
    text = f"string({asked})"
    return f"({is_quantity(text)} && !quantity({text}).add({MI}).isGreaterThan(quantity({actual})))"


RULES = (
    rule(
        f"""{_VERSION_UNTOUCHED} || {_part(_ASKED, 1)} > {_part(_RUNS, 1)}
            || {_part(_ASKED, 1)} == {_part(_RUNS, 1)}
            && (size({_ASKED}.split('.')) == 2 || {_part(_ASKED, 2)} >= {_part(_RUNS, 2)})""",
        expression=f"'cannot downgrade from ' + {_RUNS} + '; make a new Cluster instead'",
        path=".spec.kubernetesVersion",
    ),
    rule(
        f"{_VERSION_UNTOUCHED} || {_part(_ASKED, 1)} <= {_part(_RUNS, 1)} + 1",
        expression=f"'upgrade one minor version at a time; this cluster runs ' + {_RUNS}",
        path=".spec.kubernetesVersion",
    ),
    rule(
        f"""!has(self.status.disk) || self.spec.controlPlane.disk == oldSelf.spec.controlPlane.disk
            || !{_smaller("self.spec.controlPlane.disk", "self.status.disk")}""",
        expression="'a disk cannot shrink; this one has ' + self.status.disk",
        path=".spec.controlPlane.disk",
    ),
    rule(
        f"""!has(self.spec.nodePools) || !has(self.status.nodePools) || self.spec == oldSelf.spec
            || !self.spec.nodePools.exists(pool, self.status.nodePools.exists(made,
                made.name == pool.name && has(made.disk) && {_smaller("pool.disk", "made.disk")}))""",
        "a pool's disks cannot shrink; add a new pool instead",
        path=".spec.nodePools",
    ),
)
