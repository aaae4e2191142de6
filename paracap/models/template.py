"""Template (Krause et al., 2017): the regions' captions, merged into a scene graph and read out."""

from dataclasses import replace
from itertools import accumulate
from typing import Any, cast

import torch
from torch import Tensor

from paracap.data.batch import Paragraphs, Regions
from paracap.data.datamodule import store_of
from paracap.data.frequencies import commonest_tags
from paracap.data.spec import DataSpec
from paracap.decoding import Decoding, Generator
from paracap.decoding.constraints import Constraints
from paracap.decoding.states import map_tensors, to_device
from paracap.models.densecap_concat import DenseCapConcat, detection_scores
from paracap.models.objectives.region_phrases import phrase_log_probs
from paracap.text.phrases import parse_phrase
from paracap.text.scene_graph import RegionCaption, describe
from paracap.text.tagging import TAGS
from paracap.text.vocabulary import UNKNOWN


class SceneGraphGenerator(Generator):
    """The decoding method writes each region's caption, and the upper limits on length cut the paragraph."""

    @torch.no_grad()
    def generate(self, regions: Regions, decoding: Decoding | None = None) -> Paragraphs:
        model, constraints, real = cast(Template, self.policy), self.constraints(decoding), regions.mask
        apart = map_tensors(lambda part: part[real][:, None], regions)  # each region as an image
        captions = super().generate(apart, replace(constraints.settings, min_sentences=1, max_sentences=1))
        log_probs = phrase_log_probs(model, model.primers(apart)[:, 0], captions)
        scores = detection_scores(regions)[real].clamp(min=1e-9).log() + log_probs

        seen = list(zip(captions.sentences(), regions.boxes[real].tolist(), scores.tolist(), strict=True))
        counts = real.sum(1).tolist()
        images = (seen[end - count : end] for end, count in zip(accumulate(counts), counts, strict=True))
        written = Paragraphs.stack([_within(model.compose(own), constraints) for own in images])
        return to_device(written, real.device)


class Template(DenseCapConcat):
    """It trains as `DenseCapConcat` does, and has its arguments. Its templates are English."""

    generator_class = SceneGraphGenerator
    is_plottable = False
    tags_of_words: Tensor  # [V] each word's commonest tag in training, as its place in TAGS

    def __init__(self, spec: DataSpec, **captioner: Any) -> None:
        super().__init__(spec, **captioner)
        self.register_buffer("tags_of_words", torch.full((len(spec.vocabulary),), TAGS.index("OTHER")))

    def setup(self, stage: str) -> None:
        super().setup(stage)
        if stage == "fit":
            self.tags_of_words.copy_(torch.from_numpy(commonest_tags(store_of(self.trainer))))

    def compose(self, captions: list[tuple[list[list[int]], list[float], float]]) -> list[list[int]]:
        """An image's sentences, from each region's caption, box and score. With no noun, the best one."""
        vocabulary, parsed = self.spec.vocabulary, []
        for [words], box, score in captions:
            tags = [TAGS[tag] for tag in self.tags_of_words[words].tolist()]
            if parse := parse_phrase(vocabulary.decode(words), tags):
                parsed.append(RegionCaption(parse, box, score))
        sentences = [[word for word in vocabulary.encode(one) if word != UNKNOWN] for one in describe(parsed)]
        return sentences or max(captions, key=lambda caption: caption[2])[0]


def _within(sentences: list[list[int]], limits: Constraints) -> list[list[int]]:
    sentences = [sentence[: limits.max_words] for sentence in sentences[: limits.max_sentences]]
    most, before = limits.settings.max_paragraph_words, accumulate(map(len, sentences), initial=0)
    return [one for one, words in zip(sentences, before, strict=False) if not most or words < int(most)]
