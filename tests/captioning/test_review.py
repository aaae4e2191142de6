import json

import pytest

import paracap
from paracap import ParacapError, Review
from tests.captioning.stub import knowing
from tests.vision.samples import photo

FORMS = [{"table": "out.csv"}, {"table": "metadata.jsonl"}, {"sidecars": True}]


@pytest.fixture
def captioner(server, tmp_path, monkeypatch):
    """The wider a photo is, the less its paragraph is supported."""
    monkeypatch.chdir(tmp_path)
    for width in (10, 20, 30):
        photo(width, (width, 8)).save(tmp_path / f"{width}.png")

    def draft(request):
        return f"A {'new ' * ('seed' in request)}rug. It is {request['photo'].width} wide."

    server.answer = knowing(draft, {"20": 0.9, "30": 0.8})
    return paracap.pretrained(server=server.url)


@pytest.mark.parametrize("form", FORMS)
def test_a_review_is_saved_at_once_and_survives_the_command(captioner, server, tmp_path, form):
    review = Review(tmp_path, **form)
    review.save("10.png", "Mine, before any run.")
    assert review.caption(captioner).written == 2
    assert review.names() == ["30.png", "20.png", "10.png"]
    review.accept("20.png")
    server.requests.clear()
    captioner.caption_folder(tmp_path, form.get("table"), sidecars="sidecars" in form)
    assert not server.requests
    assert [(one.text, one.state) for one in Review(tmp_path)] == [  # which finds the files by itself
        ("Mine, before any run.", "edited"),
        ("A rug. It is 20 wide.", "accepted"),
        ("A rug. It is 30 wide.", "not reviewed"),
    ]


@pytest.mark.parametrize("form", FORMS)
def test_writing_again_replaces_only_the_models_own(captioner, tmp_path, form):
    review = Review(tmp_path, **form)
    review.caption(captioner)
    review.save("10.png", "Mine.")
    assert [review.write_again(name, captioner).text[:10] for name in ("10.png", "20.png")] == [
        "A new rug."
    ] * 2
    assert [one.text[:10] for one in Review(tmp_path)] == ["Mine.", "A new rug.", "A rug. It "]
    with pytest.raises(ParacapError, match="written with the style"):
        review.write_again("30.png", paracap.pretrained(server=captioner.backend.address, style="sentence"))


def test_what_the_command_writes_meanwhile_is_neither_lost_nor_taken_for_an_edit(captioner, tmp_path):
    review = Review(tmp_path)
    captioner.caption_folder(tmp_path, "metadata.jsonl")
    review.accept("10.png")
    assert [one.state for one in Review(tmp_path)] == ["accepted", "not reviewed", "not reviewed"]


def test_an_editors_way_of_saving_is_no_edit(captioner, server, tmp_path):
    server.answer = knowing("A café is open.", {})
    Review(tmp_path, sidecars=True).caption(captioner)
    (tmp_path / "10.txt").write_text("A cafe\u0301\r\nis open.", "utf-8-sig")
    (tmp_path / "20.txt").write_text("A café is shut.", "utf-16")
    assert [one.state for one in Review(tmp_path)] == ["not reviewed", "edited", "not reviewed"]
    assert Review(tmp_path)["20.png"].text == "A café is shut."


def test_a_stop_keeps_what_was_begun(captioner, server, tmp_path):
    for number in range(8):
        photo(number).save(tmp_path / f"more{number}.png")
    review, captioner.backend.batch_size = Review(tmp_path), 1
    first = review.caption(captioner, lambda *_: review.stop()).written
    assert 0 < first < 11
    assert first == sum("list" in one["prompt"] for one in server.requests)
    assert review.caption(captioner)[:2] == (11 - first, first)


def test_two_tables_or_a_photo_from_elsewhere_are_refused(captioner, tmp_path):
    for name in ("a.json", "b.json"):
        captioner.caption_folder(tmp_path, name)
    with pytest.raises(ParacapError, match="name one as --table"):
        Review(tmp_path)
    with pytest.raises(ParacapError, match="has no photo"):
        Review(tmp_path, "a.json").save("../x.png", "Text.")


def test_datasets_loads_the_reviewed_folder(captioner, tmp_path, tmp_path_factory, monkeypatch):
    import datasets

    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    review = Review(tmp_path)
    review.caption(captioner)
    review.save("10.png", "Mine.")
    rows = datasets.load_dataset("imagefolder", data_dir=tmp_path, cache_dir=tmp_path_factory.mktemp("cache"))
    assert [(row["image"].width, row["caption"], row["support"]) for row in rows["train"]][:2] == [
        (10, "Mine.", []),
        (20, "A rug. It is 20 wide.", [0.99, 0.9]),
    ]
    assert json.loads((tmp_path / "metadata.jsonl").read_text().splitlines()[0])["file_name"] == "10.png"
