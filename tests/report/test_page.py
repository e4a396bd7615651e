import shutil

import pytest

import clustergauge as cg
from clustergauge.errors import InputError
from clustergauge.report import plot_points, to_html
from clustergauge.results.result import with_notes

PHONE = {"width": 360, "height": 720}


@pytest.fixture(scope="module")
def browser():
    names = ("chromium", "chromium-browser", "google-chrome")
    if not (program := next(filter(None, map(shutil.which, names)), None)):
        pytest.skip("Chromium is not on the PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def open_page(browser, tmp_path):
    """Opens HTML from a file, and gives the page with all that it logged or asked for."""
    page = browser.new_page(viewport=PHONE, offline=True)
    file, events = tmp_path / "report.html", []
    page.on("console", lambda message: events.append(message.text))
    page.on("pageerror", lambda error: events.append(error.message))
    page.on("request", lambda request: events.append(request.url))

    def open_html(html):
        file.write_text(html, encoding="utf-8")
        page.goto(file.as_uri())
        return page, [each for each in events if not each.startswith(("data:", file.as_uri()))]

    yield open_html
    page.close()


def compare(penguins, X):
    pair = penguins.species, penguins.kmeans_3
    return to_html(cg.compare(*pair, confidence=0.95), errors=cg.explain(*pair))


def assess(penguins, X):
    labels = penguins.kmeans_3
    errors = cg.explain(X=X, labels=labels)
    return to_html(cg.assess(X, labels), figures=[plot_points(X, labels)], errors=errors)


def rank(penguins, X):
    return to_html(cg.rank(penguins.filter(like="kmeans"), truth=penguins.species, by="ari"))


def explain(penguins, X):
    return to_html(cg.explain(penguins.species, penguins.kmeans_3))


def explain_points(penguins, X):
    return to_html(cg.explain(X=X, labels=penguins.kmeans_3))


@pytest.fixture(scope="module")
def expected(penguins, measurements):
    """A number from each report's first table, by scikit-learn and pandas."""
    from sklearn.metrics import adjusted_rand_score, silhouette_samples

    labels = penguins.kmeans_3.to_numpy(int)
    ari = adjusted_rand_score(penguins.species, labels)
    silhouettes = silhouette_samples(measurements, labels)
    adelie = penguins.kmeans_3[penguins.species == "Adelie"]
    return {
        compare: ari,
        assess: silhouettes.mean(),
        rank: ari,
        explain: adelie.value_counts(normalize=True).max(),
        explain_points: silhouettes[labels == 0].mean(),
    }


@pytest.mark.parametrize(
    ("report", "plots"), [(compare, 3), (assess, 1), (rank, 1), (explain, 2), (explain_points, 2)]
)
def test_a_report_opens_offline_with_its_scores_and_plots(
    report, plots, open_page, penguins, measurements, expected
):
    page, events = open_page(report(penguins, measurements))
    assert events == []
    assert f"{expected[report]:.4f}" in page.locator("#scores td").all_inner_texts()
    assert page.evaluate("[...document.images].map(i => i.naturalWidth > 0)") == [True] * plots
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]


def test_a_page_that_asked_for_another_file_or_logged_an_error_would_be_noticed(open_page):
    _, events = open_page('<img src="absent.png"><script>console.error("broken")</script>')
    assert "broken" in events
    assert any(event.endswith("absent.png") for event in events)


def test_a_report_goes_from_the_reading_to_what_reproduces_it(open_page):
    pair = list("aabb"), [0, 0, 0, 1]
    html = to_html(
        cg.compare(*pair),
        errors=cg.explain(*pair),
        inputs={"reference": "truth.csv"},
        options={"seed": 7},
        command="clustergauge compare truth.csv pred.csv",
    )
    page, _ = open_page(html)
    assert page.locator(".reading").inner_text().startswith("The labelings agree")
    headings = ["Scores", "Plots", "Worst errors", "To reproduce"]
    assert page.locator("h2").all_inner_texts() == headings
    for text in ("truth.csv", "seed\n7", "clustergauge compare", cg.__version__):
        assert text in page.locator("#reproduce").inner_text()


def test_labels_ids_paths_and_notes_stay_text(open_page, awkward):
    mixed = " ".join(awkward)
    found = cg.explain(awkward * 2, sorted(awkward * 2), ids=awkward * 2)
    html = to_html(
        with_notes(found, mixed),
        figures=[],
        inputs={mixed: mixed},
        options={mixed: mixed},
        command=mixed,
    )
    page, events = open_page(html)
    assert events == []
    assert page.locator("script").count() == 0
    shown = [label.replace("\x1b", r"\x1b") for label in awkward]
    assert set(shown) <= set(page.locator("#scores td").all_inner_texts())
    places = page.locator(".notes li:first-child, #reproduce :is(pre, dt, dd)")
    assert places.all_inner_texts() == [" ".join(shown)] * 6


def test_anything_but_a_result_is_refused():
    with pytest.raises(InputError, match="not a dict"):
        to_html({"ari": 0.5})
