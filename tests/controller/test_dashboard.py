"""The dashboard in headless Chromium, on a real API server and the sim driver."""

import json
import socket
import socketserver
import stat
import threading
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from boatyard.api.durations import format_time
from boatyard.kube import kinds
from tests.browser import beside_playwright, chromium, dashboard
from tests.controller.test_tenants import acting_as
from tests.rig import Handle, eventually

expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def rig(rig):
    with beside_playwright(rig) as moved:
        yield moved


@pytest.fixture(scope="module")
def served(rig, tmp_path_factory):
    """The address, and the command line that a pretend browser was given."""
    browser = tmp_path_factory.mktemp("browser") / "browser"
    browser.write_text('#!/bin/sh\necho "$@" >"$0.new" && mv "$0.new" "$0.arguments"\n')
    browser.chmod(0o700)
    with dashboard(rig, BROWSER=str(browser)) as address:
        eventually(browser.with_suffix(".arguments").exists)
        yield address, browser.with_suffix(".arguments").read_text().strip()


@pytest.fixture(scope="module")
def tab(rig):
    """After the rig, which cannot be made while Playwright runs."""
    with chromium() as browser:
        yield browser.new_page(locale="en-GB")


@pytest.fixture
def blank(tab):
    """Fails the test if a script fails, or if the page's policy has to stop anything."""
    tab.goto("about:blank")
    tab.set_viewport_size({"width": 1280, "height": 800})
    yield tab
    assert not tab.page_errors()
    assert not [each.text for each in tab.console_messages() if "Content Security Policy" in each.text]


@pytest.fixture
def page(blank, served, cluster):
    """Narrowed to the namespace of `cluster`, which runs."""
    cluster.apply().ready()
    blank.goto(served[0])
    blank.get_by_role("searchbox").fill(cluster.namespace)
    expect(blank.locator("tbody tr")).to_have_count(1)
    return blank


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def shows(page, phase):
    expect(page.locator("tbody .phase")).to_have_text(phase)


def ask(address, method, path, **headers):
    connection = HTTPConnection(urlsplit(address).netloc)
    connection.request(method, path, headers=headers)
    response = connection.getresponse()
    connection.close()
    return response


@contextmanager
def relay(server):
    """A way to the API server. Yields its port, and a context in which it is cut."""
    sockets, cut = [], threading.Event()

    def pump(source, sink):
        with suppress(OSError):
            while data := source.recv(65536):
                sink.sendall(data)
        with suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)

    def forward(near, *_):
        if not cut.is_set():
            with socket.create_connection((server.hostname, server.port)) as far:
                sockets.append(near)
                threading.Thread(target=pump, args=(far, near), daemon=True).start()
                pump(near, far)

    @contextmanager
    def outage():
        cut.set()
        for each in sockets:
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
        yield
        cut.clear()

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), forward) as listener:
        threading.Thread(target=listener.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield listener.server_address[1], outage
        finally:
            listener.shutdown()


def test_the_buttons_change_the_power_and_say_what_git_owned(page, cluster):
    cluster.apply({"power": "Running"})
    for action, power in [("Pause", "Paused"), ("Start", "Running"), ("Stop", "Stopped")]:
        button(page, f"{action} dev").click()
        shows(page, power)
        assert cluster.body["spec"]["power"] == power
    expect(page.get_by_role("log")).to_contain_text('"test" owned spec.power')
    expect(button(page, "Pause dev")).to_be_disabled()
    cluster.delete()
    expect(page.locator("tbody tr")).to_have_count(0)


def test_a_scheduled_stop_counts_down_and_can_be_postponed(page, cluster):
    due = datetime.now(UTC).replace(microsecond=0) + timedelta(minutes=30)
    countdown = page.locator("tbody .countdown")
    cluster.annotate(stop_at=format_time(due))
    expect(countdown).to_contain_text("Stops in 29m")
    expect(countdown).not_to_have_text(countdown.text_content())
    button(page, "Postpone the sleep of dev").click()
    expect(countdown).to_contain_text("Stops in 1h 29m")
    assert cluster.status["nextTransition"]["at"] == format_time(due + timedelta(hours=1))


def test_the_download_is_the_command_lines_kubeconfig(page, cluster, rig):
    with page.expect_download() as download:
        button(page, "Download the kubeconfig of dev").click()
    assert download.value.suggested_filename == "dev.kubeconfig"
    assert download.value.path().read_text() == rig.boatyard("kubeconfig", "-n", cluster.namespace).stdout


def test_the_keyboard_reaches_nodes_and_problems_and_a_users_markup_stays_text(page, cluster):
    markup = "<img src=x onerror=alert(1)>"
    page.set_viewport_size({"width": 360, "height": 700})
    page.get_by_role("searchbox").blur()
    for key in ("/", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    details = page.get_by_role("dialog")
    expect(details.get_by_role("region", name="Nodes")).to_contain_text("control-plane")
    cluster.annotate(stop_after=markup)
    expect(details.locator(".callout")).to_contain_text(markup)
    expect(details.get_by_role("region", name="Events")).to_contain_text(markup)
    page.keyboard.press("Escape")
    expect(page.locator("tbody .name")).to_be_focused()
    assert page.locator("img[src=x]").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")

    filters = page.get_by_role("group", name="Filter by state")
    filters.get_by_role("button", name="Stopped").click()
    expect(page.locator("tbody tr")).to_have_count(0)
    filters.get_by_role("button", name="Problems").click()
    expect(page.locator("tbody tr")).to_contain_text("InvalidAnnotation")


def test_a_tenant_gets_its_own_namespace_and_the_page_outlives_a_lost_api(blank, rig, cluster, namespace):
    rig.apply(kinds.RESOURCE_QUOTA, "machines", namespace, spec={"hard": {"boatyard.dev/cpu": "8"}})
    doomed = Handle(rig, namespace, "doomed").apply({"power": "Stopped"})
    cluster.apply().ready()
    with (
        acting_as(rig, namespace, "boatyard-tenant", "RoleBinding") as tenant,
        relay(urlsplit(rig.client.server)) as (port, outage),
    ):
        config = json.loads(tenant.account.read_text())
        config["clusters"][0]["cluster"]["server"] = f"https://127.0.0.1:{port}"
        config["contexts"][0]["context"]["namespace"] = namespace
        tenant.account.write_text(json.dumps(config))
        with dashboard(rig, "--url", "--kubeconfig", tenant.account) as address:
            blank.goto(address)
            expect(blank.locator("tbody .name")).to_have_text(["dev", "doomed"])
            expect(blank.get_by_role("region", name="Quotas")).to_contain_text("2 / 8")
            expect(blank.get_by_role("region", name="Hosts")).to_have_count(0)
            with outage():
                expect(blank.get_by_role("alert")).to_contain_text("does not answer")
                doomed.delete()
                cluster.change(power="Paused")
            expect(blank.locator("tbody .name")).to_have_text(["dev"])
            shows(blank, "Paused")
            expect(blank.get_by_role("alert")).to_be_empty()

            rig.delete(
                kinds.Kind("rbac.authorization.k8s.io/v1", "RoleBinding"),
                f"boatyard-tenant-{namespace}",
                namespace,
            )
            eventually(lambda: not rig.call(tenant.client.answers(kinds.CLUSTER.path(namespace))))
            button(blank, "Stop dev").click()
            expect(blank.get_by_role("log")).to_contain_text("is forbidden")
    expect(blank.get_by_role("alert")).to_contain_text("run boatyard dashboard again")


def test_the_browser_gets_the_token_from_a_private_file_and_keeps_no_cookie(blank, served):
    address, arguments = served
    assert address.partition("token=")[2] not in arguments
    assert stat.S_IMODE(Path(urlsplit(arguments).path).stat().st_mode) == 0o600
    blank.goto(arguments, wait_until="commit")
    expect(blank.get_by_role("region", name="Hosts")).to_contain_text("Memory")
    assert "token" not in blank.url
    blank.reload()
    expect(blank.get_by_role("status")).to_contain_text("Live")
    assert not blank.context.cookies()


def test_requests_without_the_token_or_from_other_sites_are_refused(served, cluster):
    address, _ = served
    token = {"Authorization": f"Bearer {address.partition('token=')[2]}"}
    path = f"/api/clusters/{cluster.apply().ready().namespace}/dev"
    for method, route in [("GET", "/api/fleet"), ("GET", f"{path}/kubeconfig"), ("POST", f"{path}/stop")]:
        assert ask(address, method, route).status == 401
        assert ask(address, method, route, Authorization="Bearer \xe9").status == 401
        assert ask(address, method, route, Host="127.0.0.1.example", **token).status == 403
        assert ask(address, method, route, Origin="http://127.0.0.1:1", **token).status == 403
    assert ask(address, "GET", f"{path}/stop", **token).status == 405
    assert ask(address, "POST", "/api/clusters/..%2Fx/dev/stop", **token).status == 422
    assert cluster.body["spec"]["power"] == "Running"
    policy = ask(address, "GET", "/").headers["Content-Security-Policy"].split("; ")
    assert {"default-src 'none'", "script-src 'self'", "frame-ancestors 'none'"} <= set(policy)
