"""Planning, checking and editing, with a server whose answers each test sets."""

import csv
import json

import pytest

import paracap
from paracap import ParacapError
from paracap.captioning.checking import supports
from paracap.captioning.editing import coherent, listing, weaker, without_loop
from paracap.captioning.planning import Plan
from paracap.cli.main import main
from paracap.text.claims import names_in, question_of
from paracap.vision.detector import Box, Sightings
from tests.captioning.stub import knowing, reply
from tests.vision.samples import photo

DRAFT = "A dog lies on a rug. A unicorn stands behind it. It has a horn. The rug is red."
DOUBTS = {"unicorn": 0.05, "red": 0.8}


def written(server, draft, doubts=None, **options):
    server.answer = knowing(draft, doubts or {}, "dog, rug", "A dog sleeps.")
    return paracap.pretrained(server=server.url).caption(photo(0), **options)


def test_a_false_sentence_goes_with_what_leans_on_it(server):
    caption = written(server, DRAFT, DOUBTS)
    assert caption.text == "A dog lies on a rug. The rug is red."
    assert [one.support for one in caption.sentences] == caption.support == [0.99, 0.8]
    assert server.requests[1]["prompt"].endswith("that you see: dog, rug.")


def test_without_the_check_there_is_one_request_and_no_support(server):
    caption = written(server, DRAFT, DOUBTS, check=False)
    assert (caption.text, caption.sentences[0].support, len(server.requests)) == (DRAFT, None, 1)


def test_a_false_opening_is_written_again(server):
    assert (
        written(server, "A unicorn sleeps. The rug is big.", DOUBTS).text == "A dog sleeps. The rug is big."
    )


def test_an_own_prompt_is_sent_as_it_is_and_its_answer_checked(server):
    caption = written(server, "It is a unicorn.", DOUBTS, prompt="Who?")
    assert (server.requests[0]["prompt"], caption.supported) == ("Who?", [("It is a unicorn.", 0.05)])


def test_a_weaker_form_takes_the_place_of_a_sentence_that_fails(server):
    draft = (
        "A man stands. He is wearing a hat, a cape and boots. There is a car on the left side of the road."
    )
    expected = "A man stands. He is wearing a hat. There is a car on one side of the road."
    assert written(server, draft, {"cape": 0.1}).text == expected


def test_a_name_stays_only_where_it_can_be_read(server):
    draft = 'A street. A sign says "Stop". A tower stands in Paris.'
    assert written(server, draft, {'"Paris" written': 0.1}).text == 'A street. A sign says "Stop".'


@pytest.mark.parametrize("check", [True, False])
def test_alt_text_is_two_sentences_with_no_frame(server, check):
    draft = "A close-up image of a dog. The dog is wet. The rug is big."
    assert written(server, draft, style="alt-text", check=check).text == "A dog. The dog is wet."
    assert written(server, draft, style="sentence", check=check).text == "A dog sleeps."
    with pytest.raises(ParacapError, match="no style"):
        written(server, draft, style="poem")


def test_a_server_without_probabilities_is_taken_at_its_word(server):
    def answer(request):
        if "logprobs" in request:
            return 400, {"error": {"message": "no logprobs"}}
        is_question = request["prompt"].endswith("yes or no.")
        return reply(("No." if "unicorn" in request["prompt"] else "Yes.") if is_question else DRAFT)

    server.answer = answer
    caption = paracap.pretrained(prompt="Tell.", server=server.url).caption(photo(0))
    assert caption.supported == [("A dog lies on a rug.", 1), ("The rug is red.", 1)]


@pytest.mark.parametrize("name", ["out.json", "metadata.jsonl", "out.csv"])
def test_the_files_have_the_support_of_the_models_sentences_only(server, tmp_path, name):
    server.answer, out = knowing(DRAFT, DOUBTS), tmp_path / name
    for number in (1, 2):
        photo(number).save(tmp_path / f"{number}.png")

    def saved():
        main(["caption", str(tmp_path), f"--server={server.url}", f"--out={out}"])
        if name == "out.csv":
            return [
                [*map(float, row["support"].split())] for row in csv.DictReader(out.read_text().splitlines())
            ]
        lines = out.read_text() if name == "out.json" else f"[{','.join(out.read_text().splitlines())}]"
        return [row["support"] for row in json.loads(lines)]

    assert saved() == [[0.99, 0.8]] * 2
    out.write_text(out.read_text().replace("red", "blue", 1))
    assert saved() == [[], [0.99, 0.8]]
    scores = paracap.score(out, {"1": "A dog.", "2": "A rug."}, metrics="rouge_l")
    assert scores.predictions == [
        "A dog lies on a rug. The rug is blue.",
        "A dog lies on a rug. The rug is red.",
    ]


def test_the_measure_needs_no_references_and_the_report_marks_weak_sentences(server, tmp_path, capsys):
    server.answer, texts = knowing("", DOUBTS), tmp_path / "texts.json"
    texts.write_text(json.dumps({"1": "A dog sits. A unicorn waits.", "2": "The rug is red."}))
    for number in (1, 2):
        photo(number).save(tmp_path / f"{number}.png")
    flags = [str(texts), "--metrics=supported", f"--images={tmp_path}", f"--server={server.url}"]
    main(["score", *flags, "--json"])
    scores = json.loads(capsys.readouterr().out)
    assert (scores["support"], scores["supported"]) == pytest.approx(((99 + 5 + 80) / 3, 100 / 3))
    assert "checker:tiny|detector:none" in scores["signature"]
    main(["report", *flags, f"--out={tmp_path / 'report.html'}"])
    page = (tmp_path / "report.html").read_text()
    assert (' weak">A unicorn waits.' in page, ' weak">A dog sits.' in page) == (True, False)


def test_a_checkpoint_is_checked_only_by_another_model(trained, scene_store):
    with pytest.raises(ParacapError, match="--checker"):
        paracap.load(trained / "best.ckpt").caption(scene_store.regions("1"), check=True)


DOGS = {
    "dog": Sightings(0.99, [Box(0.99, 0.3), Box(0.95, 0.2, 0.8)]),
    "cat": Sightings(0.001, []),
    "orange": Sightings(0.001, []),
}


@pytest.mark.parametrize(
    ("sentence", "passes"),
    [
        ("Two dogs run.", True),
        ("Five dogs run.", False),
        ("A cat runs.", False),
        ("A dog is on the left.", False),
        ("A dog is on the right.", True),
        ("An orange flower is orange and white.", True),
        ("There is an orange on a plate.", False),
        ("A tree is on the right.", False),
    ],
)
def test_a_model_that_agrees_to_all_does_not_pass_objects_counts_or_sides(sentence, passes):
    [value] = supports([sentence], lambda questions: [0.95] * len(questions), DOGS)
    assert (value > 0.75) == passes


def test_a_plan_goes_on_with_what_is_missing_and_then_stops():
    plan = Plan.detected(
        DOGS | {"bench": Sightings(0.99, [Box(0.99, 0.1)]), "cup": Sightings(0.99, [Box(0.99, 0.001)])}
    )
    assert (list(plan.objects.values()), plan.missing("A puppy.")) == (
        ["dogs", "bench", "cup"],
        ["bench", "cup"],
    )
    assert (plan.opening("A puppy.", False), plan.opening("A puppy.", True)) == ("", "There is a bench")
    text = "A brown puppy is on a wooden bench. In the background, a hedge. The scene is set in a yard."
    assert plan.opening(text, True) is None


@pytest.mark.parametrize(
    "second",
    [
        "There are two red buses.",
        "The ceiling is not visible.",
        "There are no people.",
        "Three buses wait.",
        "The buses are blue.",
        "The scene is set in a street.",
    ],
)
def test_a_repeat_a_denial_or_a_contradiction_goes(second):
    assert coherent(["Two red buses stand in a street.", second, "A man has no hat."], [True] * 3) == [0, 2]


@pytest.mark.parametrize(
    ("sentence", "forms"),
    [
        ("The boat on the left is red.", ["One boat is red."]),
        ("There are four cows to the right of a barn.", ["There are several cows beside a barn."]),
        ("The cat is black, white and brown.", []),
        ("A desk with a black, shiny lamp.", []),
        ("A dog runs.", []),
    ],
)
def test_weaker_forms(sentence, forms):
    assert weaker(sentence) == forms


def test_claims_and_lists():
    assert (
        listing(["cups", "apple", "broccoli", "dog"]) == "There are also cups, an apple, broccoli and a dog."
    )
    assert question_of("In the background, there is a hill.") == "Is there a hill in the background?"
    assert names_in('The Eiffel Tower has a TV and a sign, "Sortie".') == ["Sortie", "Eiffel Tower"]
    assert without_loop("A bed, a lamp, a bag, a lamp, a bag, and a lamp.") == "A bed, a lamp and a bag."
