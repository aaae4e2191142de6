"""The server backend's requests and failures, against a server on loopback."""

import socket
import threading
import time
from functools import partial

import pytest
from PIL import Image

import paracap
from paracap import ParacapError
from paracap.captioning.backends import server as backend
from paracap.cli.main import main
from tests.captioning.stub import KEY, TEXT, reply
from tests.vision.samples import photo

unchecked = partial(paracap.pretrained, check=False)


@pytest.fixture
def folder(tmp_path):
    """Each photo's width is ten times its name."""
    for number in (1, 2, 3):
        photo(number).resize((10 * number, 20)).save(tmp_path / f"{number}.png")
    return tmp_path


def test_the_command_sends_the_name_the_prompt_and_the_key(server, folder, capsys):
    main(
        [
            "caption",
            f"{folder}/1.png",
            "--server",
            f"{server.url}/api/v1",
            "--pretrained=big",
            "--no-check",
            "--prompt=Who: me?",
        ]
    )
    assert capsys.readouterr().out == f"1\t{TEXT}\n"
    [sent] = server.requests
    assert (sent["model"], sent["prompt"], sent["key"]) == ("big", "Who: me?", f"Bearer {KEY}")
    assert (sent["path"], sent["temperature"]) == ("/api/v1/chat/completions", 0)


def test_the_only_model_needs_no_name_and_the_only_path_none(server):
    caption = unchecked(server=server.url).caption(photo(0), method="sample", seed=3)
    assert caption.sentences == ["A dog lies on a rug.", "Mr. Lee waves."]
    assert [server.requests[0][key] for key in ("model", "path", "seed")] == [
        "tiny",
        "/v1/chat/completions",
        3,
    ]
    server.models = ["tiny", "big"]
    with pytest.raises(ParacapError, match=r"offers .*tiny.*big.*--pretrained"):
        unchecked(server=server.url).caption(photo(0))


@pytest.mark.parametrize("colours", [256, 2])
def test_a_photo_is_sent_upright_and_without_its_metadata(server, tmp_path, colours):
    exif = Image.Exif()
    exif[0x0112], exif[0x010F] = 6, "secret maker"
    picture = photo(0).resize((60, 40)).quantize(colours).convert("RGB")
    kind = {256: "jpeg", 2: "png"}[colours]
    picture.save(tmp_path / f"a.{kind}", exif=exif, comment=b"secret note", icc_profile=b"secret profile")
    unchecked(server=server.url).caption(tmp_path / f"a.{kind}")
    [sent] = server.requests
    assert (sent["photo"].size, sent["photo"].format.lower()) == ((40, 60), kind)
    assert b"secret" not in sent["bytes"]
    assert not {"exif", "icc_profile", "comment"} & sent["photo"].info.keys()


def test_requests_run_side_by_side_and_come_back_in_order(server, folder):
    all_there = threading.Barrier(3, timeout=30)
    server.answer = lambda request: (all_there.wait(), reply(f"It is {request['photo'].width} wide."))[1]
    texts = unchecked(server=server.url).caption_files(folder)
    assert texts == {number: f"It is {number}0 wide." for number in "123"}


def test_a_busy_or_failing_server_is_asked_again(server):
    answers = iter([(429, {}), (503, {}), (500, {}), reply()])
    server.answer = lambda request: next(answers)
    assert unchecked(server=server.url).caption(photo(0)).text == TEXT


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (reply(None, refusal="I cannot help"), "refused it (I cannot help)"),
        (reply("A", "content_filter"), "refused it"),
        (reply(" \n"), "was empty"),
        (reply(None, reasoning_content="Hm."), "was empty"),
        (reply("<think>Hm, a dog"), "was empty"),
        (reply("A dog lies on", "length"), "cut at the token limit"),
        ((400, {"error": {"message": f"too large for {KEY}"}}), "answered 400 (too large for ***)"),
        ((500, {}), "answered 500"),
        ((200, {"choices": []}), "did not answer as an OpenAI-compatible server"),
        ((200, "<html>"), "did not answer as an OpenAI-compatible server"),
    ],
)
def test_a_failed_photo_is_named_and_never_saved(server, folder, caplog, answer, message):
    server.answer = lambda request: answer if request["photo"].width == 20 else reply()
    assert unchecked(server=server.url).caption_files(folder) == {"1": TEXT, "3": TEXT}
    [warning] = [one.getMessage() for one in caplog.records if one.levelname == "WARNING"]
    assert "2.png: " in warning
    assert message in warning


@pytest.mark.parametrize("content", [f"<think>Hm.\nA cat?</think>\n\n{TEXT}", f"Hm.</think>{TEXT}"])
def test_reasoning_is_kept_out(server, content):
    server.answer = lambda request: reply(content, reasoning_content="Perhaps a cat.")
    assert unchecked(server=server.url).caption(photo(0)).text == TEXT


def test_a_refused_key_stops_the_command_and_is_not_printed(server, folder, capsys):
    server.answer = lambda request: (401, {"error": {"message": f"Incorrect key {KEY}"}})
    with pytest.raises(SystemExit):
        main(
            [
                "caption",
                str(folder),
                f"--server={server.url.replace('//', '//me:word@')}",
                f"--out={folder}/a.json",
            ]
        )
    said = capsys.readouterr().err
    assert f"{server.url} answered 401 (Incorrect key ***); check $OPENAI_API_KEY" in said
    assert not (folder / "a.json").exists()


def test_a_silent_or_absent_server_is_explained(server, monkeypatch):
    monkeypatch.setattr(backend, "RETRIES", 0)
    server.answer = lambda request: time.sleep(1) or reply()
    with pytest.raises(ParacapError, match="did not answer in time"):
        unchecked("tiny", server=server.url, timeout=0.05).caption(photo(0))
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(ParacapError, match="cannot be reached"):
            unchecked("tiny", server=f"http://127.0.0.1:{unused.getsockname()[1]}").caption([photo(0)])


def test_what_a_server_cannot_do_is_refused_before_any_request(server, scene_store):
    captioner = unchecked(server=server.url)
    with pytest.raises(ParacapError, match="cannot decode with the method greedy, trigram_penalty"):
        captioner.caption(photo(0), trigram_penalty=2)
    with pytest.raises(ParacapError, match="needs the photos"):
        captioner.caption_store(scene_store)
    with pytest.raises(ParacapError, match="takes an address such as"):
        unchecked(server="localhost:8000")
    assert not server.requests


def test_a_checker_that_would_not_check_is_refused(server, capsys):
    with pytest.raises(SystemExit):
        main(["caption", "photo.jpg", f"--server={server.url}", "--no-check", "--checker=other"])
    assert "have no effect with --no-check" in capsys.readouterr().err
