import shutil

from playwright.sync_api import sync_playwright


def test_the_report_is_one_page_whose_plots_show(run, tmp_path, chromium):
    alone = shutil.copy(run.report, tmp_path / "report.html")
    requests = []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        page.on("request", lambda request: requests.append(request.url))
        page.goto(alone.as_uri())
        widths = page.eval_on_selector_all("img", "images => images.map(i => i.naturalWidth)")
        verdict = page.inner_text(".verdict")
    assert [url for url in requests if not url.startswith("data:")] == [alone.as_uri()]
    assert len(widths) == 3
    assert all(widths)
    assert run.findings.delivered in verdict
    assert f"{run.findings.delivered_round.error_rate:.1f}%" in verdict


def test_users_text_stays_text(run):
    from auricle.adaptation.report import render_report

    page = render_report(run.findings.model_copy(update={"problems": ["<script>x</script>"]}))
    assert "&lt;script&gt;x" in page
    assert "<script>" not in page
