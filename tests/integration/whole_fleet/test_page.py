"""The status page of made-up fleets, in Chromium. It needs no host: `pytest` runs this file alone too."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

from ansible_collections.meshfleet.compute.plugins.plugin_utils._reports import page as status_page
from tests.lab.layout import REPOSITORY
from tests.support import made_up_reports

SCREENSHOTS = REPOSITORY / "meshfleet-output/pages"
# Whatever sticks out of its section or its picture, other than within a box that scrolls.
STICKING_OUT = """() => [...document.querySelectorAll('section *')].filter(element => {
    const frame = element.parentElement.closest('.scroll, figure svg, section');
    const own = element.getBoundingClientRect(), around = frame.getBoundingClientRect();
    const sticksOut = own.left < around.left - 1 || own.right > around.right + 1;
    return !frame.matches('.scroll') && own.width && sticksOut;
}).map(element => element.outerHTML.slice(0, 200))"""
TOUCHING_LABELS = """() => [...document.querySelectorAll('figure svg')].flatMap(plot => {
    const labels = [...plot.querySelectorAll('text')].map(label => [label.textContent, label.getBBox()]);
    const touch = (a, b) => a.x < b.x + b.width && b.x < a.x + a.width
        && a.y < b.y + b.height && b.y < a.y + a.height;
    return labels.filter(([, a], index) => labels.slice(0, index).some(([, b]) => touch(a, b)))
        .map(([text]) => text);
})"""
# The least contrast between any text and the sections' background, as WCAG defines it.
LEAST_CONTRAST = """() => {
    const linear = value => value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4;
    const light = colour => colour.match(/[\\d.]+/g).slice(0, 3).reduce(
        (sum, value, index) => sum + [0.2126, 0.7152, 0.0722][index] * linear(value / 255), 0.05);
    const ground = light(getComputedStyle(document.querySelector('section')).backgroundColor);
    const colours = new Set([...document.querySelectorAll('section *')].map(
        element => getComputedStyle(element)[element.matches('text') ? 'fill' : 'color']));
    return Math.min(...[...colours].map(light).map(own => Math.max(own / ground, ground / own)));
}"""


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture(scope="module", params=[2, 100])
def saved(request, tmp_path_factory):
    file = tmp_path_factory.mktemp("page") / f"{request.param}-hosts.html"
    file.write_text(status_page.render(made_up_reports.fleet(request.param), now=made_up_reports.NOW))
    return file


@pytest.mark.parametrize("scheme", ["light", "dark"])
@pytest.mark.parametrize("width", [375, 1400])
def test_the_page_fits_and_is_legible(browser, saved, width, scheme):
    page, requests = browser.new_page(viewport={"width": width, "height": 800}, color_scheme=scheme), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(saved.as_uri())
    page.screenshot(path=SCREENSHOTS / f"{saved.stem}-{width}-{scheme}.png", full_page=True)
    assert requests == [page.url]
    assert page.locator("script").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.evaluate(STICKING_OUT) == []
    assert page.evaluate(TOUCHING_LABELS) == []
    assert page.evaluate(LEAST_CONTRAST) >= 4.5
    # A host's load needs no scrolling sideways, and no list of hosts pushes the rest out of reach.
    assert page.locator("#compute .scroll").evaluate("box => box.scrollWidth <= box.clientWidth")
    assert max(page.locator(".scroll").evaluate_all("all => all.map(box => box.clientHeight)")) <= 480
    for selector in ("#compute .used", "#compute .reserved", "#storage .used", "#batch figure .best"):
        assert page.locator(selector).first.is_visible()
    page.close()
