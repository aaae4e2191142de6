"""`paracap ui` as a process, in a real browser."""

import http.client
import json
import re
import subprocess
import sys
import threading
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

import paracap
from paracap.ui.editor import Editor, Form
from tests.captioning.stub import knowing
from tests.running import environment
from tests.vision.samples import photo

MARKUP = "<img src=x onerror=alert(1)> {{ 7 * 7 }} ${7 * 7}"
ODD_NAME = "<b>&lt;30.png"
expect.set_options(timeout=30_000)


@pytest.fixture
def album(server, tmp_path):
    folder = tmp_path / "album"
    folder.mkdir()
    for width, name in ((10, "10.png"), (20, "20.png"), (30, ODD_NAME)):
        photo(width, (width, 8)).save(folder / name)

    def draft(request):
        return f"A {'new ' * ('seed' in request)}rug. It is {request['photo'].width} wide."

    server.answer = knowing(draft, {"20": 0.95, "30": 0.8}, opening="One rug.")
    return folder


@contextmanager
def opened(browser, server, *arguments):
    """The page. It may ask for nothing but its own server, and run no text as a script."""
    command = [sys.executable, "-m", "paracap", "ui", *arguments, f"--server={server.url}"]
    with subprocess.Popen(command, env=environment(), stdout=subprocess.PIPE, text=True) as process:
        try:
            address = re.search(r"http://127\.0\.0\.1:\d+/", process.stdout.readline())[0]
            page, strays = browser.new_page(), []
            page.route(
                lambda url: not url.startswith(address), lambda route: strays.append(route.request.url)
            )
            page.on("dialog", strays.append)
            page.goto(address)
            yield page
            page.close()
            assert not strays
        finally:
            process.kill()


def test_caption_edit_restart_and_find_the_edit(browser, server, album):
    (album / "broken.jpg").write_text("no photo")
    with opened(browser, server, album) as page:
        heading, text = page.locator("#heading"), page.locator("#text textarea")
        expect(page.locator("#status")).to_contain_text("0 of 4 photos have a paragraph in metadata.jsonl")
        page.get_by_text("Start captioning").click()
        expect(page.locator("#status")).to_contain_text("broken.jpg: this is no photo")
        expect(page.locator("#status")).to_contain_text("3 of 4 photos")
        page.reload()
        expect(heading).to_have_text(f"{ODD_NAME} not reviewed")
        expect(page.locator("#marked mark")).to_have_text("It is 30 wide.")
        page.keyboard.press("Alt+W")
        expect(text).to_have_value("A new rug. It is 30 wide.")
        page.keyboard.press("Control+Enter")
        expect(heading).to_contain_text("20.png")
        expect(text).to_be_editable()
        page.keyboard.press("Alt+E")
        page.keyboard.press("Control+A")
        page.keyboard.type(MARKUP)
        page.keyboard.press("Alt+ArrowDown")  # at once, while the last keys are on their way
        expect(heading).to_have_text("10.png not reviewed")

    rows = map(json.loads, (album / "metadata.jsonl").read_text().splitlines())
    assert {row["file_name"]: row["caption"] for row in rows} == {
        "10.png": "A rug. It is 10 wide.",
        "20.png": MARKUP,
        ODD_NAME: "A new rug. It is 30 wide.",
    }
    with opened(browser, server, album) as page:
        expect(page.locator("#heading")).to_have_text(f"{ODD_NAME} accepted")
        page.locator("#search input").fill("ONERROR")
        expect(page.locator("#heading")).to_have_text("20.png edited")
        expect(page.locator("#marked")).to_have_text(MARKUP)
        page.locator("#text textarea").fill("Pasted.")
        expect(page.locator("#marked")).to_have_text("Pasted.")
        assert "Pasted." in (album / "metadata.jsonl").read_text()
        page.locator("#search input").fill("wide")
        page.locator("#listed").get_by_text("10.png").click()
        expect(page.locator("#heading")).to_have_text("10.png not reviewed")
        page.locator("#search input").fill("zebra")
        expect(page.locator("#heading")).to_have_text("No photo matches.")


def test_neither_a_late_paragraph_nor_another_writer_misplaces_an_edit(browser, server, album):
    review = paracap.Review(album)
    review.caption(paracap.pretrained(server=server.url))
    answer, moved = server.answer, threading.Event()
    server.answer = lambda request: moved.wait(30) and answer(request)
    with opened(browser, server, album) as page:
        heading, text = page.locator("#heading"), page.locator("#text textarea")
        expect(heading).to_contain_text(ODD_NAME)
        page.keyboard.press("Alt+W")
        expect(page.locator("#again")).to_have_text("Writing…")
        page.keyboard.press("Alt+ArrowDown")
        expect(heading).to_contain_text("20.png")
        text.fill("Mine.")
        moved.set()
        expect(page.locator("#again")).to_be_enabled()
        expect(heading).to_have_text("20.png edited")
        review.save("20.png", "Theirs.")
        expect(text).to_have_value("Theirs.")
    assert [review[name].text for name in (ODD_NAME, "20.png")] == ["A new rug. It is 30 wide.", "Theirs."]


def test_a_stale_tab_replaces_anothers_edit_only_when_told_twice(album):
    review = paracap.Review(album)
    editor, form = Editor(review), Form("10.png", "Mine.", "", "", True, False)
    editor.show("10.png")
    review.save("10.png", "Theirs.")
    for accept in (True, False):
        with pytest.raises(paracap.ParacapError, match="changed elsewhere, to: Theirs"):
            editor.save(form, accept)
    editor.save(form, accept=True)
    assert review["10.png"].text == "Mine."


def test_one_photo_in_each_style_and_nothing_else_is_served(browser, server, album, tmp_path):
    (secret := tmp_path / "secret.png").write_bytes((album / "10.png").read_bytes())
    (album / "0.png").symlink_to(secret)
    (tmp_path / "broken.jpg").write_text("no photo")
    with opened(browser, server, album) as page:
        expect(page.locator("#picture")).to_contain_text("outside the folder")
        page.get_by_role("tab", name="One photo").click()
        page.locator("#upload input[type=file]").set_input_files(tmp_path / "broken.jpg")
        expect(page.locator("#result")).to_contain_text("broken.jpg: this is no photo")
        page.locator("#upload").get_by_label("Clear").click()
        page.locator("#upload input[type=file]").set_input_files(album / "10.png")
        expect(page.locator("#result")).to_have_text("A rug. It is 10 wide.")
        page.get_by_label("sentence").click()
        expect(page.locator("#result")).to_have_text("One rug.")

        def status(path, **headers):
            connection = http.client.HTTPConnection(urlsplit(page.url).netloc)
            connection.request("GET", path, headers=headers)
            return connection.getresponse().status

        assert (status("/"), status("/", Host="example.org"), status(f"/gradio_api/file={secret}")) == (
            200,
            400,
            403,
        )
