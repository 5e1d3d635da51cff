import shutil

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

import ogive as og

from support import dataset

LONG = "a_very_long_column_name_with_no_place_to_break_" * 3


def awkward():
    data = dataset("iris").rename(columns={"Petal.Width": LONG, "Petal.Length": "<img src=x onerror=alert(1)>"})
    return data.assign(Species=data["Species"] + LONG)


def wide():
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 6000))).add_prefix("gene")
    return data.assign(y=3 * data["gene7"] + np.random.default_rng(1).normal(size=40) / 2)


ANALYSES = {
    "two classes": lambda: og.analyze(dataset("Pima.tr"), "type", models=["additive", "logistic"]),
    "a number": lambda: og.analyze(dataset("Hitters"), "Salary", models=["forest", "lm"]),
    "awkward names": lambda: og.analyze(awkward(), "Species", models="tree"),
    "6,000 columns": lambda: og.analyze(wide(), "y", models="lasso"),
    "no target": lambda: og.analyze(awkward()),
}


@pytest.fixture(scope="module")
def browser():
    if (chromium := shutil.which("chromium")) is None:
        pytest.skip("Chromium is not installed (on Debian: apt-get install chromium)")
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium)


@pytest.mark.parametrize("name", ANALYSES)
def test_the_report_is_small_offline_and_fits_a_desktop_and_a_phone(name, browser, tmp_path):
    ANALYSES[name]().report(path := tmp_path / "report.html")
    page, requests, complaints = browser.new_page(), [], []
    page.on("request", lambda request: requests.append(request.url))
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda message: complaints.append(message))
    page.goto(path.as_uri())

    assert path.stat().st_size < 2_000_000
    for width in (1280, 360):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
    pictures = page.evaluate("[...document.images].map(image => [image.naturalWidth, image.alt.length])")
    assert len(pictures) >= 4
    assert all(drawn > 0 and words > 15 for drawn, words in pictures)
    assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]
    assert complaints == []
