"""The page in real Chromium, against the real server."""

import queue
import shutil
import subprocess
import sys
import threading
import urllib.error
import urllib.request

import pytest
from playwright.sync_api import expect, sync_playwright

from auricle import read_corpus
from auricle.corpus.folder import CORRECTIONS
from auricle.server.review import review
from auricle.store.corrections import JOURNAL, Journal

PATIENCE_MS = 120_000
expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="module")
def browser(chromium):
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def serve():
    stop, threads = threading.Event(), []

    def serve(path):
        links = queue.Queue()
        options = {"on_ready": links.put, "stop": stop}
        threads.append(threading.Thread(target=review, args=[path], kwargs=options))
        threads[-1].start()
        return links.get(timeout=PATIENCE_MS / 1000)

    yield serve
    stop.set()
    for thread in threads:
        thread.join()


@pytest.fixture
def open_page(browser):
    """Any script error, dialogue or request to another place fails the test."""
    faults, context = [], browser.new_context()
    context.set_default_timeout(PATIENCE_MS)

    def open_page(link):
        page, own = context.new_page(), link.partition("/?")[0]
        page.on("pageerror", faults.append)
        page.on("dialog", lambda dialog: faults.append(dialog.message) or dialog.dismiss())
        page.on("request", lambda r: own in r.url or r.url[:5] == "data:" or faults.append(r.url))
        page.goto(link)
        expect(page.locator("#wave")).to_have_attribute("aria-busy", "false")
        return page

    yield open_page
    context.close()
    assert not faults


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)
        expect(page.locator("body")).to_have_attribute("aria-busy", "false")


def on_disk(folder):
    journal = Journal(folder / CORRECTIONS)
    return [(each.speaker, each.text) for r in journal.recordings for each in journal.of(r)]


def playing(page, seconds):
    """Waits until a sound of about this length has been played, and gives its rate."""
    is_it = """seconds => {
        const { duration, played } = document.querySelector("audio");
        return Math.abs(duration - seconds) < 0.01 && played.length;
    }"""
    for _ in range(PATIENCE_MS // 50):
        if page.evaluate(is_it, seconds):
            return page.evaluate("document.querySelector('audio').playbackRate")
        page.wait_for_timeout(50)
    pytest.fail(f"nothing of {seconds} s was played")


def test_a_recording_is_corrected_from_the_keyboard(transcribed, serve, open_page):
    out = transcribed()
    page = open_page(serve(out))
    press(page, "Enter")
    assert on_disk(out) == [("S1", "what do you see")]
    assert playing(page, 2.4) == 1
    expect(page.locator("#words .unlikely")).to_have_text("stall")
    drawn = "c => c.getContext('2d').getImageData(0, 0, c.width / 2, c.height).data.some(Boolean)"
    assert page.eval_on_selector("#wave", drawn)

    press(page, "Alt+l", "Alt+j")
    assert playing(page, 0.4 + 0.08) == pytest.approx(0.65)
    page.click("#words >> text=boy")
    assert playing(page, 0.4 + 0.16)
    press(page, "Alt+x", "Alt+j")
    page.keyboard.type("stool")
    press(page, "Alt+w")
    assert playing(page, 0.4 + 0.08)
    press(page, "Enter")
    assert on_disk(out)[-1] == ("S2", "the [unintelligible] is on a stool")

    expect(page.locator("#lines li").nth(2)).to_contain_text("<img src=x onerror=alert(1)>")
    assert not page.locator("img").count()
    press(page, "Alt+x")
    assert on_disk(out)[-1] == ("S2", "[unintelligible]")
    press(page, "Alt+z")
    assert len(on_disk(out)) == 2
    expect(page.locator("#text")).to_have_value("he <img src=x onerror=alert(1)> falls")
    press(page, "Alt+1", "Alt+ArrowDown", "Alt+s")
    page.keyboard.type("<b>Nurse</b>")
    press(page, "Enter")
    assert on_disk(out)[2:] == [("S1", None), ("<b>Nurse</b>", None)]

    press(page, "Alt+r")
    page.keyboard.type("Ann")
    press(page, "Enter")
    for button, row in ((".merge", 3), (".swap", 0)):
        page.locator(button).nth(row).click()
        expect(page.locator("body")).to_have_attribute("aria-busy", "false")
    page.select_option("#format", "eaf")
    press(page, "Control+s")
    expect(page.locator("#notice")).to_contain_text("visit.eaf")
    rows = read_corpus(out / "visit.eaf")
    assert [u.speaker.partition("/")[2] for u in rows] == ["S2", "Ann", "S2", "<b>Nurse</b>", "S2"]
    assert [u.source == "model" for u in rows] == [False, False, True, True, True]


def test_utterances_are_cut_joined_and_added_and_undo_gives_back_what_was_typed(
    transcribed, serve, open_page
):
    page = open_page(serve(transcribed()))
    listed = page.locator("#lines li div")
    page.keyboard.type(" now")
    press(page, "Alt+x", "Alt+z")
    expect(page.locator("#text")).to_have_value("what do you see now")
    page.eval_on_selector("#text", "box => box.setSelectionRange(7, 7)")
    press(page, "Alt+c", "Alt+ArrowDown", "Alt+n")
    assert listed.all_inner_texts()[:2] == ["what do", "you see now the boy is on a stall"]
    expect(page.locator("#wave")).to_have_attribute("aria-busy", "false")
    page.click("#wave", modifiers=["Shift"])
    expect(listed.nth(2)).to_have_text("the boy is on a stall")
    press(page, "Alt+z", "Alt+z", "Alt+z")
    expect(page.locator("#text")).to_have_value("what do you see now")
    press(page, "Alt+a")
    expect(listed.nth(1)).to_have_text("…")


def test_keys_belong_to_the_input_method_while_it_composes(transcribed, serve, open_page):
    out = transcribed()
    page = open_page(serve(out))
    page.fill("#text", "")
    devtools = page.context.new_cdp_session(page)
    devtools.send(
        "Input.imeSetComposition", {"text": "ngo", "selectionStart": 3, "selectionEnd": 3}
    )
    for key, code, modifiers in (("Enter", 13, 0), ("x", 88, 1), ("ArrowDown", 40, 1)):
        down = {"key": key, "windowsVirtualKeyCode": code, "modifiers": modifiers}
        devtools.send("Input.dispatchKeyEvent", {"type": "rawKeyDown", **down})
    devtools.send("Input.insertText", {"text": "我"})
    after = {"type": "rawKeyDown", "key": "Enter", "windowsVirtualKeyCode": 229}  # As in Safari.
    devtools.send("Input.dispatchKeyEvent", after)
    page.keyboard.insert_text("哋")
    press(page, "Enter")
    assert on_disk(out) == [("S1", "我哋")]
    assert len(Journal(out / CORRECTIONS).changes) == 1


def test_no_text_is_lost_to_another_tab_or_to_a_failed_write(transcribed, serve, open_page):
    out = transcribed()
    link = serve(out)
    pages = open_page(link), open_page(link)
    for page, text in zip(pages, ("first tab", "second tab"), strict=True):
        page.fill("#text", text)
        press(page, "Enter")
    expect(page.locator("#notice")).to_contain_text("It now reads: first tab")
    assert on_disk(out) == [("S1", "first tab")]

    journal = out / CORRECTIONS / JOURNAL
    aside = journal.rename(out / "aside")
    journal.mkdir()
    press(page, "Enter")
    expect(page.locator("#status")).to_have_text("Not saved")
    expect(page.locator("#notice")).to_contain_text("The disk refused that")
    expect(page.locator("#text")).to_have_value("second tab")
    journal.rmdir()
    aside.rename(journal)
    press(page, "Enter")
    assert on_disk(out) == [("S1", "second tab")]


def test_the_command_serves_a_runs_queue_without_torch_and_only_by_its_link(
    run, tmp_path, open_page
):
    copy = shutil.copytree(run.path, tmp_path / "run")
    command = [sys.executable, "-X", "importtime", "-m", "auricle", "review", copy]
    with (
        (tmp_path / "log").open("w") as log,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, text=True) as process,
    ):
        try:
            link = process.stdout.readline().strip()
            page = open_page(link)
            expect(page.locator("#save")).to_be_hidden()
            page.fill("#text", "secret words")
            press(page, "Enter")
            expect(page.locator("#count")).to_contain_text("1 of 6 checked")
            for url, headers, status in (
                (link.partition("?")[0] + "api/desk", {}, 401),
                (page.url + "api/desk", {"Host": "elsewhere.invalid"}, 403),
                (page.url + "api/desk", {"Origin": "http://elsewhere.invalid"}, 403),
                (page.url + "run.json", {}, 404),
            ):
                with pytest.raises(urllib.error.HTTPError, match=str(status)):
                    urllib.request.urlopen(urllib.request.Request(url, headers=headers))
        finally:
            process.kill()
    assert on_disk(copy) == [("s03", "secret words")]
    logged = (tmp_path / "log").read_text()
    assert " torch\n" not in logged
    assert "secret words" not in logged
