import shutil

import pytest
from playwright.sync_api import sync_playwright

import chalkgrad

pytestmark = pytest.mark.browser


@pytest.fixture(scope="module")
def open_page(tmp_path_factory):
    path = tmp_path_factory.mktemp("page") / "steps.html"
    chalkgrad.derive("y = exp(exp(x) + exp(x)^2) + sin(exp(x) + exp(x)^2)", at="x=1/2").save(path)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))

        def opened(**options):
            page = browser.new_page(offline=True, **options)
            page.goto(path.as_uri())
            return page

        yield opened
        browser.close()


def lit(page):
    def values(selector, name):
        return [element.get_attribute(name) for element in page.locator(selector).all()]

    edges = values("svg .lit[data-edge]", "data-edge")
    return values(".step.lit", "data-focus"), values("svg .lit[data-node]", "data-node"), edges


def test_buttons_and_keys_light_a_node_with_its_edges_and_equation(open_page):
    page = open_page()
    page.get_by_role("button", name="Next step").click()
    page.keyboard.press("ArrowRight")
    page.keyboard.press("ArrowRight")
    assert lit(page) == (["f3"], ["f3"], ['["f1", "f3"]', '["f2", "f3"]'])
    for _ in range(6):
        page.keyboard.press("ArrowRight")
    assert lit(page) == (["f3"], ["f3"], ['["f3", "f4"]', '["f3", "f5"]'])  # On the way back.
    step, graph = (page.locator(part).bounding_box() for part in (".step.lit", ".docked"))
    assert 0 <= step["y"] < step["y"] + step["height"] <= graph["y"]
    page.get_by_role("button", name="Back").click()
    assert lit(page)[0] == ["f4"]
    page.keyboard.press("Escape")
    assert lit(page) == ([], [], [])


def test_the_page_reads_in_full_without_javascript_and_in_print(open_page):
    without, printed = open_page(java_script_enabled=False), open_page()
    printed.emulate_media(media="print")
    assert "555.97" in without.inner_text("article")
    assert without.inner_text("article") == printed.inner_text("article")


def test_the_page_fits_a_phone(open_page):
    page = open_page(viewport={"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    hidden = "parts => parts.filter(part => part.scrollWidth > part.clientWidth + 1).length"
    assert page.locator(".link .scrolls").evaluate_all(hidden) == 0
