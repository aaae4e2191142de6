"""The one entry to all decoders."""

import zlib
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor

from paracap import limits
from paracap.data.batch import Paragraphs, Regions
from paracap.data.tokenizer import Caps, SubwordTokenizer, Tokenizer
from paracap.decoding.beam import beam_search
from paracap.decoding.consensus import consensus
from paracap.decoding.constraints import Constraints
from paracap.decoding.hypotheses import Hypotheses
from paracap.decoding.mbr import agreement
from paracap.decoding.pieces import Pieces
from paracap.decoding.policy import Policy, start_rows
from paracap.decoding.settings import Decoding
from paracap.decoding.states import map_tensors, slice_rows, take_rows, to_device
from paracap.decoding.stepwise import Decoder, Sampler, decode, greedy
from paracap.errors import ParacapError
from paracap.metrics.cider import DocumentFrequencies
from paracap.text.words import flatten_words

_REGIONS_AT_ONCE = 512 * 36  # Each row of a beam has its own copy of its image's regions.


@dataclass(frozen=True)
class Generator:
    """Writes paragraphs with any policy. It needs no Lightning.

    Args:
        policy: A model or an ensemble.
        tokenizer: The policy's.
        caps: Those of training, which hold where the settings name none.
        decoding: The settings to use where a call gives none.
        frequencies: Weigh the n-grams in MBR. Without them, all weigh the same.
        sentence_limit: The most sentences that the policy can write.
        max_batch_size: Images are taken in groups whose samples or beams stay under this number.
        context: Entered for the length of one decoding, in which no weight may change.
    """

    policy: Policy
    tokenizer: Tokenizer
    caps: Caps
    decoding: Decoding = field(default_factory=Decoding)
    frequencies: DocumentFrequencies | None = None
    sentence_limit: int | None = None
    max_batch_size: int = 512
    context: Callable[[], AbstractContextManager] = nullcontext

    def constraints(
        self, decoding: Decoding | None = None, device: torch.device | str = "cpu"
    ) -> Constraints:
        settings, device = decoding or self.decoding, torch.device(device)
        if settings.needs_training_length:
            raise ParacapError(
                'A length of "training" becomes a number when a model is fitted. Give a number here.'
            )
        sentences = settings.max_sentences or max(self.caps.sentences, settings.min_sentences)
        if self.sentence_limit is not None and sentences > self.sentence_limit:
            raise ParacapError(
                f"This {type(self.policy).__name__} has {self.sentence_limit} topics, so it cannot write "
                f"{sentences} sentences. Ask for fewer, or train it with a higher data.max_sentences."
            )
        bounds = (settings, sentences, settings.max_words or self.caps.words, device)
        if not isinstance(self.tokenizer, SubwordTokenizer):
            return Constraints(*bounds)
        pieces = _pieces(tuple(self.tokenizer.pieces), device)
        return Constraints(*bounds, pieces=pieces, tokens_per_word=self.tokenizer.tokens_per_word)

    @torch.no_grad()
    def generate(self, regions: Regions, decoding: Decoding | None = None) -> Paragraphs:
        """One paragraph for each image. It depends on that image and the settings, never on the batch."""
        constraints = self.constraints(decoding, regions.mask.device)
        settings, count = constraints.settings, len(regions.mask)
        widths = {"beam": settings.beam_size, "mbr": settings.candidates, "consensus": settings.candidates}
        width = widths.get(settings.method, 1)
        if width * constraints.max_steps > limits.TOKENS_AT_ONCE:
            raise ParacapError(
                f"An image may take {width * constraints.max_steps:,} tokens ({width:,} paragraphs of "
                f"{constraints.max_sentences:,} sentences of {constraints.max_words:,} words), above the "
                f"limit of {limits.TOKENS_AT_ONCE:,}. Lower one of the three."
            )
        rows = min(self.max_batch_size, limits.TOKENS_AT_ONCE // constraints.max_steps)
        if width > 1:
            rows = min(rows, max(_REGIONS_AT_ONCE // regions.mask.shape[1], 1))
        size = max(rows // width, 1)
        with self.context():
            groups = (slice_rows(regions, first, first + size) for first in range(0, count, size))
            parts = [self._by_method(group, constraints, width, rows) for group in groups]
        written = map_tensors(lambda *rows: torch.cat(rows), *parts).paragraphs()
        if settings.method != "consensus":
            return written
        samples, firsts = written.sentences(), range(0, count * width, width)
        chosen = [consensus(samples[first : first + width], self.tokenizer) for first in firsts]
        return to_device(Paragraphs.stack(chosen), constraints.device)

    def detokenize(self, paragraphs: Paragraphs) -> list[list[str]]:
        """Each paragraph's sentences, with capitals and full stops."""
        return list(map(self.tokenizer.decode, paragraphs.sentences()))

    def decode(
        self,
        regions: Regions,
        images: Tensor | None,
        noise: Tensor | None,
        *decoders: Decoder,
        branches: Decoder | None = None,
    ) -> Hypotheses:
        """A row for each of `images`, which may repeat. See `stepwise.decode`."""
        return decode(
            self.policy, *start_rows(self.policy, regions, images, noise), *decoders, branches=branches
        )

    def search(self, regions: Regions, constraints: Constraints) -> Hypotheses:
        """Beam search."""
        count = len(regions.mask)
        images = torch.arange(count, device=constraints.device).repeat_interleave(
            constraints.settings.beam_size
        )
        return beam_search(self.policy, *start_rows(self.policy, regions, images), count, constraints)

    def _by_method(
        self, regions: Regions, constraints: Constraints, width: int, max_batch_size: int
    ) -> Hypotheses:
        """`width` is the number of rows that an image takes."""
        method, count = constraints.settings.method, len(regions.mask)
        if method == "greedy":
            return self.decode(regions, None, None, Decoder(count, constraints, greedy))
        if method == "beam":
            return self.search(regions, constraints)
        images = torch.arange(count, device=constraints.device).repeat_interleave(width)
        uniform, normal = seeded_noise(regions, constraints, width, self.policy.noise_size)
        parts = []
        # Unlike a beam, one image's samples need not be written together.
        for rows in torch.arange(len(images), device=images.device).split(max_batch_size):
            sampler = Decoder(len(rows), constraints, Sampler(constraints.settings, uniform[rows]))
            parts.append(self.decode(regions, images[rows], normal[rows], sampler))
        samples = map_tensors(lambda *rows: torch.cat(rows), *parts)
        if method != "mbr":
            return samples
        texts = [flatten_words(self.tokenizer.words(sample)) for sample in samples.paragraphs().sentences()]
        firsts = range(0, len(texts), width)
        best = [
            first + int(agreement(texts[first : first + width], self.frequencies).argmax())
            for first in firsts
        ]
        return take_rows(samples, images.new_tensor(best))


@lru_cache(4)
def _pieces(pieces: tuple[str, ...], device: torch.device) -> Pieces:
    with torch.inference_mode(False):  # it outlives a validation
        return to_device(Pieces.of(pieces), device)


def seeded_noise(regions: Regions, constraints: Constraints, count: int, size: int) -> tuple[Tensor, Tensor]:
    """Uniform [B × count, L, 2] and normal [B × count, size], seeded by the settings and each image."""
    draws = []
    for features, mask in zip(
        regions.features.float().cpu().numpy(), regions.mask.cpu().numpy(), strict=True
    ):
        random = np.random.default_rng([constraints.settings.seed, zlib.crc32(features[mask].tobytes())])
        uniform = random.random((count, constraints.max_steps, 2), np.float32)
        draws.append((uniform, random.standard_normal((count, size), np.float32)))
    uniforms, normals = (torch.from_numpy(np.concatenate(one)) for one in zip(*draws, strict=True))
    return uniforms.to(constraints.device), normals.to(constraints.device)
