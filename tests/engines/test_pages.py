"""The web pages, in headless Chromium."""

import pytest
from playwright.sync_api import expect

from harness.browser import launch_chromium, populate_sample_catalog
from harness.skep import Skep

PATHS = [
    "/",
    "/connect",
    "/search?q=order",
    "/database/shop",
    "/table/shop.orders",
    "/table/shop.orders/history",
    "/table/shop.drafts",
    "/table/shop.order_totals",
    "/table/site.visits/partitions",
]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Skep(tmp_path_factory.mktemp("shop")) as server:
        populate_sample_catalog(server)
        yield server


@pytest.fixture(scope="module")
def browser():
    with launch_chromium() as browser:
        yield browser


@pytest.fixture
def page(browser, server):
    """Fails the test on a script error, a Content Security Policy violation, or a cross-origin request."""
    with browser.new_context(base_url=server.web_url, permissions=["clipboard-read", "clipboard-write"]) as context:
        page, errors = context.new_page(), []
        page.on("pageerror", errors.append)
        page.on("console", lambda message: message.type == "error" and errors.append(message.text))
        page.on("request", lambda request: request.url.startswith(server.web_url) or errors.append(request.url))
        yield page
        assert errors == []


def test_the_keyboard_alone_searches_opens_a_table_and_reads_a_diff(page):
    page.goto("/")
    page.keyboard.type("/CURR")
    expect(page.locator("#suggestions a")).to_have_text(["currency in shop.ordersFlink"])
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("orders Flink")
    expect(page.locator("tr:target td")).to_have_text(["currency", "STRING", "ISO 4217"])
    expect(page.locator(".facts")).to_contain_text("`placed_at` - INTERVAL '5' SECOND")

    page.keyboard.press("Shift+Tab")
    expect(page.locator(":focus")).to_have_text("History")
    page.keyboard.press("Enter")
    expect(page.locator("#version-3 del")).to_have_text(["'topic' = 'orders',", "'value.format' = 'json'"])
    expect(page.locator("#version-3 ins")).to_have_text(["'topic' = 'orders-v2',", "'value.format' = 'avro'"])


def test_the_copied_ddl_equals_the_output_of_skep_sql(page, server):
    page.goto("/table/shop.orders")
    page.get_by_role("button", name="Copy").click()
    expect(page.locator(".copy")).to_have_text("Copied")
    clipboard_text = page.evaluate("navigator.clipboard.readText()")
    assert clipboard_text == server.run_cli("sql", "-e", "SHOW CREATE TABLE shop.orders").stdout.strip()
    assert "hunter2" not in page.content()


def test_partitions_are_paged_filtered_and_charted(page):
    page.goto("/table/site.visits/partitions")
    expect(page.locator(".chart rect")).to_have_count(60)
    page.get_by_role("link", name="Next").click()
    expect(page.locator("tbody tr")).to_have_count(30)
    page.get_by_label("Filter the partitions").fill("dt < '2026-01-03'")
    page.keyboard.press("Enter")
    expect(page.locator("tbody code")).to_have_text(["dt=2026-01-02", "dt=2026-01-01"])


def test_every_page_fits_a_mobile_viewport(page):
    page.set_viewport_size({"width": 360, "height": 740})
    for path in PATHS:
        assert page.goto(path).ok
        assert page.evaluate("document.documentElement.scrollWidth") == 360, path
