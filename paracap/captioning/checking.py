"""How far a photo supports a sentence, from a model's answers and a detector's boxes."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from paracap.captioning.objects import Detections, may_count, mentions_in, side_score
from paracap.text.claims import mirrored, names_in, number_before, presence_question, question_of, side_after

PASS = 0.75  # A sentence with less support is not written.
WEAK = 0.9  # One with less is marked for a reviewer.
_WRONG_COUNT = 0.25


def supports(
    sentences: Sequence[str], ask: Callable[[list[str]], list[float]], detections: Detections
) -> list[float]:
    """Each sentence has the support of its weakest claim. `ask` gives each question's probability of yes."""
    questions = list(dict.fromkeys(question for one in sentences for question in _questions(one)))
    answers = dict(zip(questions, ask(questions) if questions else [], strict=True))
    return [round(min(_claims(one, answers, detections)), 3) for one in sentences]


def _questions(sentence: str) -> Iterable[str]:
    yield from map(question_of, (sentence, mirrored(sentence)))
    yield from map(_reading_question, names_in(sentence))
    yield from (presence_question(sentence[one.start : one.end].lower()) for one in mentions_in(sentence))


def _claims(sentence: str, answers: Mapping[str, float], detections: Detections) -> Iterator[float]:
    yield (whole := answers[question_of(sentence)])
    mentions = mentions_in(sentence)
    if mentions and mentions[-1].name in detections and (side := side_after(sentence[mentions[-1].end :])):
        yield side_score(detections[mentions[-1].name], side)
    elif (other := mirrored(sentence)) != sentence:  # A model says yes to either side, so only the odds tell.
        yield _sigmoid(_logit(whole) - _logit(answers[question_of(other)]))
    # A name can be checked only by reading it. Models are timid about that, even where they quote well.
    for name in names_in(sentence):
        is_quoted = re.search(rf"[\"“'‘]{re.escape(name)}", sentence)
        yield answers[_reading_question(name)] ** (0.5 if is_quoted else 1)
    for name, start, end, _ in mentions:
        answer = answers[presence_question(sentence[start:end].lower())]
        if name not in detections:
            yield answer
            continue
        yield _sigmoid((_logit(answer) + _logit(detections[name].score)) / 2)
        if (number := number_before(sentence[:start])) and not may_count(detections[name], number):
            yield _WRONG_COUNT


def _reading_question(name: str) -> str:
    return f'Is "{name}" written in the image?'


def _logit(probability: float) -> float:
    clipped = min(max(probability, 1e-3), 1 - 1e-3)
    return math.log(clipped / (1 - clipped))


def _sigmoid(logit: float) -> float:
    return 1 / (1 + math.exp(-logit))
