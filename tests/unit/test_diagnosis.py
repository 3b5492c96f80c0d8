"""Reading causes out of logs and statuses, and credentials out of text."""

import asyncio
import base64
import json
from datetime import UTC, datetime, timedelta

import pytest

from boatyard.bootstrap import kills as watching
from boatyard.bootstrap.keys import ClusterKeys
from boatyard.cli.diagnosis import signs, sources
from boatyard.cli.diagnosis.printing import added
from boatyard.cli.diagnosis.redaction import redact
from boatyard.kube.kinds import POD
from boatyard.policy import shortages

NOW = datetime(2027, 1, 2, 12, tzinfo=UTC)


def causes(*lines, age=0):
    stamp = (NOW - timedelta(minutes=age)).isoformat()
    return [each.message for each in signs.in_logs("n", {"journal": [f"{stamp} {x}" for x in lines]}, NOW)]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("Error: unknown flag: --nope", "refused a flag"),
        ('Error: invalid argument "x" for "--v" flag: parse error', "refused a flag"),
        ("write /var/lib/etcd/x: no space left on device", "disk is full"),
        ('PullImage \\"a\\" failed" error="proxyconnect tcp: connection refused"', "its proxy"),
        ('PullImage \\"a\\" failed" error="x509: certificate signed by unknown authority"', "not trust"),
        ('PullImage \\"a\\" failed" error="not found"', "cannot pull"),
    ],
)
def test_a_cause_is_named_once_and_only_while_it_is_recent(line, words):
    (cause,) = causes(line, "dial tcp 10.243.0.1:6443: connect: connection refused", line)
    assert words in cause
    assert not causes(line, age=16)


@pytest.mark.parametrize(
    ("row", "full"), [("20G 17G 9% 2%", False), ("20G 0 100% 2%", True), ("20G 9G 50% 99%", True)]
)
def test_a_disk_is_full_by_its_blocks_or_its_inodes(row, full):
    assert bool(signs.in_logs("n", {"disk": ["Size Avail Use% IUse%", f"  {row}"]}, NOW)) == full


def test_a_log_cannot_drive_the_terminal():
    assert sources.plain("\x1b[31mred\x1b[0m\r\x1b]0;title\x07\tü") == "red]0;title\tü"


@pytest.mark.parametrize(
    ("old", "new", "news"),
    [
        ("", "ab", "ab"),
        ("aa", "aaa", "a"),
        ("abcdefg", "cdefgh", "h"),
        ("abx", "abyz", "yz"),
        ("ab", "c", "c"),
    ],
)
def test_following_prints_what_is_new_however_the_log_was_cut(old, new, news):
    assert added(list(old), list(new)) == list(news)


@pytest.mark.parametrize(
    "form",
    [
        str,
        json.dumps,
        lambda key: base64.b64encode(key.encode()).decode(),
        lambda key: "\n".join(f"2027-01-02T12:00:00+00:00 cat[7]: {line}" for line in key.splitlines()[1:]),
    ],
    ids=["plain", "quoted", "encoded", "logged-and-cut"],
)
def test_keys_are_removed_even_when_they_are_not_known(form):
    keys = ClusterKeys.generate("a")
    for key in (keys.ca.key, keys.ssh_client):
        left = redact(form(key), [])
        assert form(key) not in left
        assert not [line for line in key.splitlines()[1:-1] if len(line) > 5 and line[:6] in left]


@pytest.mark.parametrize(
    "line",
    [
        "pull through http://ann:hunter2@proxy:3128 failed",
        "pull through http://ann:a@hunter2@proxy:3128 failed",
        'FLAG: --oidc-client-secret="a hunter2"',
        "    db-password: hunter2",
        '{"token":"hunter2"}',
        'msg="{\\"password\\":\\"hunter2\\"}"',
        "Authorization: Bearer hunter2hunter2",
        "with eyJhbGc.eyJzdWI.hunter2",
        "joins with abc123.hunter2hunter2ab",
    ],
)
def test_passwords_and_tokens_are_removed(line):
    assert "hunter2" not in redact(line, [])


def test_a_keys_line_that_has_no_digit_is_told_from_a_long_name():
    name = "DisableNodeKubeProxyVersionAndOtherLongFeatureNames"
    line = "PQMBBwNCAAQbVwXPxWNvFhyENNTdoHyNiZyQVscwOlRzYfQfoEJnWzwdueaGvwvR"
    assert redact(f"{name} {line}", []) == f"{name} [redacted]"


def test_what_helps_a_diagnosis_is_kept():
    line = f'container {"0a" * 32} of /var/lib/kubelet/pods/x, secret "db" not found at https://a.test/v2/'
    assert redact(f"{line} open-sesame", ["open-sesame\n"]) == f"{line} [redacted]"


def killed_pod(limit):
    end = {"terminated": {"reason": "OOMKilled", "finishedAt": "2027-01-02T12:00:00Z"}}
    return {
        "metadata": {"namespace": "shop", "name": "web"},
        "spec": {"nodeName": "n", "containers": [{"name": "main", "resources": {"limits": limit}}]},
        "status": {"containerStatuses": [{"name": "main", "state": {"running": {}}, "lastState": end}]},
    }


def system_oom(node, at):
    return {"metadata": {"name": "e"}, "involvedObject": {"name": node}, "lastTimestamp": f"2027-01-02T{at}Z"}


@pytest.mark.parametrize(
    ("limit", "events", "reason"),
    [
        ({"memory": "1Gi"}, [], "ContainerOverLimit"),
        ({"memory": "1Gi"}, [system_oom("n", "11:00:00")], "ContainerOverLimit"),
        ({"memory": "1Gi"}, [system_oom("n", "11:59:58")], "NodeOutOfMemory"),
        ({"cpu": "1"}, [], "NodeOutOfMemory"),
    ],
)
def test_a_containers_own_limit_is_told_from_a_node_that_ran_out(limit, events, reason):
    kills = shortages.recent(shortages.kills([killed_pod(limit)], events), NOW)
    assert len(kills) == 1
    assert shortages.of_memory(kills, set()).reason == reason


async def test_a_burst_of_pod_changes_is_reviewed_once_and_its_last_is_not_missed(monkeypatch):
    monkeypatch.setattr(watching, "DELAY_SECONDS", 0)
    monkeypatch.setattr(watching, "PAUSE_SECONDS", 0.05)
    reports = asyncio.Queue()

    class Client:
        async def follow(self, kind, **_):
            for _ in range(100):
                yield {}
                await asyncio.sleep(0)
            yield {"uid": killed_pod({"memory": "1Gi"})} if kind == POD else {}

    task, quiet = asyncio.create_task(watching.watch(Client(), reports.put_nowait)), 0
    while not (found := await reports.get()):
        quiet += 1
    task.cancel()
    assert [kill.container for kill in found] == ["shop/web/main"]
    assert quiet < 50
