"""A report of two checkpoints, or of two files of predictions, as a browser shows it."""

import io
import json
import re

import numpy as np
import pytest
from PIL import Image

import paracap
from paracap.cli.main import main
from paracap.data.scenes import write_scenes
from paracap.metrics.repetition import find_repeats
from paracap.text.tokenizer import tokenize
from paracap.workflows.nearest import nearest_neighbour
from tests.metrics.own import Letters
from tests.running import fit
from tests.vision.samples import image_text_encoder

MARKUP = "\"'><img src=x onerror=alert(1)> &amp; {{ 7 * 7 }} $\\x$"
REFERENCE = f"A red circle. </script></p><b>{MARKUP}"
ODD_ID = "a\"'><i>&lt;"
METRICS = "cider,rouge_l,diagnostics"
DECODING = {"min_sentences": 4}


class Shown:
    """Four test scenes: two with a photo, one with a damaged photo, and one with none and an odd id."""

    def __init__(self, folder, checkpoints):
        files = write_scenes(folder, 40)
        rows = json.loads(files.annotations.read_text())
        for row in rows:
            row["split"] = "test" if row["image_id"] > 36 else "train"
        rows[-1] |= {"image_id": ODD_ID, "paragraph": REFERENCE}
        files.annotations.write_text(json.dumps(rows))
        files.features.write_text(files.features.read_text().replace("\n40\t", f"\n{ODD_ID}\t"))
        files.picture(39).write_bytes(b"cut short")
        self.store = paracap.prepare(
            files.annotations, files.features, out=folder / "store", tagger="textblob"
        )
        options = {"images": files.pictures, "metrics": METRICS, **DECODING}
        self.path = paracap.report(checkpoints, self.store, folder / "report.html", **options)
        captioners = list(map(paracap.load, checkpoints.values()))
        self.texts = [captioner.caption_store(self.store, **DECODING) for captioner in captioners]
        self.captions = {
            image: captioners[0].caption(self.store.regions(image), **DECODING) for image in self.texts[0]
        }
        self.scores = [paracap.score(texts, self.store, METRICS) for texts in self.texts]
        self.requests, self.complaints = [], []

    def open(self, browser):
        self.page = browser.new_page(offline=True)
        self.page.on("request", lambda request: self.requests.append(request.url))
        for event in ("console", "pageerror", "dialog"):
            self.page.on(event, lambda complaint: self.complaints.append(complaint))
        self.page.goto(self.path.as_uri())

    def order(self):
        return self.page.locator("article .id").all_text_contents()

    def card(self, image):
        return self.page.locator("article").nth(self.order().index(image))


@pytest.fixture(scope="module")
def shown(browser, trained, scene_store, tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    # It has neither attention nor topics, and trains until it ranks the scenes in an order of its own.
    longer = ["--trainer.max_epochs=12", "--trainer.limit_val_batches=0"]
    flat = fit(scene_store, folder / "flat", "image_flat", *longer)
    shown = Shown(folder, {MARKUP: trained / "best.ckpt", "flat": flat / "best.ckpt"})
    shown.open(browser)
    return shown


def test_the_page_needs_nothing_else_and_shows_the_scores_and_plots(shown):
    page = shown.page
    assert [url for url in shown.requests if not url.startswith("data:")] == [shown.path.as_uri()]
    assert not shown.complaints
    cells = page.locator("tr", has_text="ROUGE-L").first.locator("td").all_text_contents()
    assert [cell.split()[0] for cell in cells[1:3]] == [f"{own['rouge_l']:.2f}" for own in shown.scores]
    assert page.text_content("#signature").startswith(shown.scores[0]["signature"])
    drawn = page.eval_on_selector_all(
        "#verdict img, #plots img", "all => all.filter(one => one.naturalWidth).map(one => one.alt)"
    )
    assert sorted(drawn[:3]) == ["Image 37", "Image 38", "Image 39"]  # the verdict's examples
    assert drawn[3:] == ["Gains", "Training", f"Attention of {MARKUP}", f"Topics of {MARKUP}"]
    assert (page.locator("svg.photo").count(), page.locator("svg.boxes").count()) == (2, 2)


def test_users_text_stays_text(shown):
    card = shown.card(ODD_ID)
    assert card.locator(".reference p").text_content() == REFERENCE
    assert card.locator("h4").first.text_content() == MARKUP
    assert card.locator("svg").get_attribute("aria-label") == f"Image {ODD_ID}"
    assert shown.page.locator("th").nth(1).text_content() == MARKUP
    assert shown.page.locator("i, img[onerror]").count() == 0


def test_the_gallery_sorts_by_any_runs_score_or_by_the_gain(shown):
    first, second = (own.per_image["rouge_l"] for own in shown.scores)
    shown.page.select_option("[name=key]", label="ROUGE-L")
    orders = set()
    for run, values in {MARKUP: first, "flat": second, f"flat minus {MARKUP}": second - first}.items():
        shown.page.select_option("[name=run]", label=run)
        for order, sign in {"highest first": -1, "lowest first": 1}.items():
            shown.page.select_option("[name=order]", label=order)
            value_of = dict(zip(shown.scores[0].ids, sign * values, strict=True))
            assert [value_of[image] for image in shown.order()] == sorted(value_of.values())
            orders.add(tuple(shown.order()))
    assert len(orders) > 2


def test_repeats_are_marked_and_the_reference_stands_beside_the_paragraph(shown):
    marks = []
    for image, caption in shown.captions.items():
        sentences = shown.card(image).locator(".written").first.locator(".sentence")
        assert sentences.all_text_contents() == caption.sentences
        marked = sentences.evaluate_all("all => all.map(one => getComputedStyle(one).textDecorationLine)")
        repeats = find_repeats(list(map(tokenize, caption.sentences)))
        assert marked == ["none" if repeat.value == "new" else "underline" for repeat in repeats]
        marks += marked
    assert set(marks) == {"none", "underline"}
    written, reference = (
        shown.card("37").locator(part).last.bounding_box() for part in (".written", ".reference")
    )
    assert reference["y"] == written["y"]
    assert reference["x"] > written["x"] + written["width"]


@pytest.mark.parametrize(("image", "action"), [("37", "hover"), (ODD_ID, "focus")])
def test_a_sentence_lights_its_regions_until_it_is_left(shown, image, action):
    card, caption = shown.card(image), shown.captions[image]
    picture, sentence = card.locator("svg"), card.locator(".sentence").nth(1)
    before = np.asarray(Image.open(io.BytesIO(picture.screenshot())), float)
    getattr(sentence, action)()
    assert np.abs(np.asarray(Image.open(io.BytesIO(picture.screenshot()))) - before).mean() > 2

    outlines = card.locator(".outlines rect").evaluate_all(
        "all => all.map(one => ['x', 'y', 'stroke-opacity'].map(name => +one.getAttribute(name)))"
    )
    weights = caption.attention[1] / caption.attention[1].max()
    expected = np.column_stack([caption.boxes[:, :2], weights**2]).tolist()
    assert np.array(sorted(outlines)) == pytest.approx(np.array(sorted(expected)), abs=0.02)

    sentence.blur()
    shown.page.mouse.move(0, 0)
    assert shown.page.locator(".light *, .outlines *, .lit").count() == 0


def test_the_verdict_sets_each_run_beside_the_nearest_neighbour(shown):
    verdicts = shown.page.locator("#verdict .passed, #verdict .failed").all_inner_texts()
    nearest = paracap.score(nearest_neighbour(shown.store, "test"), shown.store, "cider")["cider"]
    assert f"CIDEr\xa0{nearest:.1f}" in shown.page.inner_text("#verdict p:has-text('The baseline copies')")
    for verdict, scores in zip(verdicts, shown.scores, strict=True):
        assert f"CIDEr\xa0{scores['cider']:.1f}" in verdict
        assert ("not above" in verdict) == (scores["cider"] <= nearest)


def test_invented_objects_and_least_supported_sentences_are_marked(shown, trained, scene_store, tmp_path):
    ids, checkpoint = scene_store.split("test"), trained / "best.ckpt"
    texts = paracap.load(checkpoint).caption_store(scene_store, **DECODING)
    first_word = re.search(r"\w+", texts[ids[0]])[0]
    options = {
        "true_objects": {image: ["thing"] * (place % 2) for place, image in enumerate(ids)},
        "synonyms": {"thing": [first_word, "circle", "square"]},
        "images": scene_store.path.with_name("pictures"),
        "encoder": image_text_encoder(tmp_path / "siglip", "siglip"),
        "metrics": ["rouge_l", "chair", "image_text", Letters()],
    }
    scores = paracap.score(texts, scene_store, **options)
    page = shown.page.context.browser.new_page()
    page.goto(paracap.report(checkpoint, scene_store, tmp_path / "page.html", **options, **DECODING).as_uri())
    for place, image in enumerate(ids):
        card = page.locator(f"article:has(.id:text-is('{image}'))")
        assert " ".join(card.locator(".sentence").all_text_contents()) == texts[image]
        for key, selector in {"invented": "mark", "least_supported": ".least-supported"}.items():
            marked = [texts[image][start:end] for start, end in scores.marks[key][place]]
            assert " ".join(card.locator(selector).all_text_contents()) == " ".join(marked)
    assert page.locator("article mark").count() > 0
    for key in ("clip_score", "letters"):
        page.select_option("[name=key]", key)
        value_of = dict(zip(ids, scores.per_image[key].round(3), strict=True))
        order = page.locator("article .id").all_text_contents()
        assert [value_of[image] for image in order] == sorted(value_of.values(), reverse=True)


@pytest.mark.parametrize("has_references", [True, False])
def test_two_files_of_predictions_need_no_checkpoint_or_store(browser, tmp_path, has_references):
    references = {
        "bus": "A red bus waits at a stop.",
        "cat": "Two cats sleep on a sofa.",
        "dog": "A dog runs.",
    }
    texts = [references | {"bus": "A red bus waits.", "cat": f"{MARKUP}.\nIt is dark."}, references]
    (tmp_path / "photos").mkdir()
    for image in references:
        Image.new("RGB", (40, 30), "red").save(tmp_path / "photos" / f"{image}.jpg")
    files = [tmp_path / "a.json", tmp_path / "b.json"]
    for file, own in zip(files, texts, strict=True):
        file.write_text(json.dumps([{"file_name": f"{image}.jpg", "caption": own[image]} for image in own]))
    flags = [f"--references={files[1]}", "--metrics=cider"] if has_references else []
    main(
        [
            "report",
            *map(str, files),
            "--images",
            str(tmp_path / "photos"),
            f"--out={tmp_path}/page.html",
            *flags,
        ]
    )
    page = browser.new_page(offline=True)
    page.goto((tmp_path / "page.html").as_uri())

    assert page.locator("#differences h4").all_text_contents() == ["cat", "bus"]
    assert page.locator("#differences img").evaluate_all("all => all.map(one => one.naturalWidth)") == [
        40,
        40,
    ]
    assert (page.locator("svg.photo").count(), page.locator(".reference").count()) == (3, 3 * has_references)
    written = page.locator("article:has(.id:text-is('cat')) .written > p:first-of-type").all_inner_texts()
    assert [text.split() for text in written] == [own["cat"].split() for own in texts]
    key, label = ("cider", "CIDEr") if has_references else ("words", "Words")
    result = paracap.compare(texts, references, "cider,diagnostics", objects=["bus"])["runs"]["run 1"][key]
    cells = page.locator("tr", has_text=label).first.locator("td")
    assert cells.nth(1).text_content() == "{:.2f} [{:.2f}, {:.2f}]".format(
        result["score"], *result["interval"]
    )
    assert (cells.nth(2).get_attribute("class") == "best") == has_references
