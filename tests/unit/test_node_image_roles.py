import re

import pytest

from boatyard.nodeimage import stock_roles
from boatyard.sources import programs, versions


@pytest.mark.own_api
async def test_the_data_holds_the_default_roles_and_nothing_of_one_cluster(tmp_path):
    kubernetes, etcd = await programs.kubernetes(versions.DEFAULT, print), await programs.etcd(print)
    await stock_roles.write(tmp_path / "data", kubernetes, etcd)
    stored = b"".join(path.read_bytes().rstrip(b"\0") for path in tmp_path.rglob("*") if path.is_file())
    resources = {name.decode() for name in re.findall(rb"/registry/(\w+)/", stored)}
    assert resources == {name for names in stock_roles.KEPT.values() for name in names}
    assert b"/registry/clusterroles/system:node-proxier" in stored
    assert b"PRIVATE KEY" not in stored
