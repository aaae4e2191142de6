"""What an architecture is to objectives, rewards and decoders."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from copy import copy
from functools import partial
from types import MappingProxyType
from typing import Any, NamedTuple

from pytorch_lightning import LightningModule
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from paracap.data.batch import Paragraphs, Regions
from paracap.data.spec import DataSpec
from paracap.data.tokenizer import Tokenizer, WordTokenizer
from paracap.decoding import Decoding, Generator, Step
from paracap.metrics.cider import DocumentFrequencies
from paracap.models.kernels.switch import tuned


class Scores(NamedTuple):
    """A teacher-forced pass over B paragraphs."""

    logits: Tensor  # [N, V] for `paragraphs.words[paragraphs.mask]`
    stop_logits: Tensor  # [M] that each sentence is its paragraph's last
    losses: Mapping[str, Tensor] = MappingProxyType({})  # the architecture's own, summed over the batch
    hidden: Tensor | None = None  # [N, any width] what the logits were read from, for an objective

    def word_losses(self, paragraphs: Paragraphs, smoothing: float = 0.0) -> Tensor:
        """[N] the negative log-probability of each token."""
        words = paragraphs.words[paragraphs.mask]
        return cross_entropy(self.logits.float(), words, reduction="none", label_smoothing=smoothing)

    def stop_losses(self, paragraphs: Paragraphs) -> Tensor:
        """[M] the negative log-probability of stopping after the last sentence, and not after the others."""
        last = paragraphs.last[paragraphs.ends].float()
        return binary_cross_entropy_with_logits(self.stop_logits.float(), last, reduction="none")

    def summed_losses(self, paragraphs: Paragraphs, smoothing: float = 0.0) -> dict[str, Tensor]:
        """Every loss, summed over the batch: the papers' weights are meant for sums, not means."""
        words = self.word_losses(paragraphs, smoothing).sum()
        return {"words": words, "stop": self.stop_losses(paragraphs).sum(), **self.losses}


class BaseWeights(NamedTuple):
    """Pretrained weights that an architecture loads for itself."""

    name: str
    revision: str | None
    digest: str


class Architecture(LightningModule, ABC):
    """Three methods make one: `forward`, `start` and `step`. `ParagraphModel` adds the training."""

    sentence_limit: int | None = None  # set by an architecture that cannot write more sentences
    # Above 0, `start` takes `noise` [B, noise_size], and `forward` takes it too when it rescores a sample.
    noise_size = 0
    base: BaseWeights | None = None  # if set, checkpoints leave out the frozen parameters
    max_batch_size = 512  # that are decoded at once
    is_plottable = True  # False saves the pass that would find no attention and no topics in its steps
    generator_class = Generator  # a subclass may put the decoders' paragraphs together in its own way
    use_tuned_paths = True  # False gives PyTorch's plain layers, as second derivatives need

    def __init__(self, spec: DataSpec, decoding: Decoding | None = None) -> None:
        super().__init__()
        self.spec = spec
        self.tokenizer = WordTokenizer(spec.vocabulary, spec.word_rules)
        self.decoding = decoding or Decoding()
        self.loss_weights = {"words": 1.0, "stop": 1.0}  # an architecture adds those of its own losses
        self.frequencies: DocumentFrequencies | None = None  # for MBR, where the checkpoint has them

    @property
    def tokenizer(self) -> Tokenizer:
        """An architecture may set its own, which then follows the spec's word rules."""
        return self._tokenizer

    @tokenizer.setter
    def tokenizer(self, tokenizer: Tokenizer) -> None:
        if tokenizer.rules != self.spec.word_rules:
            tokenizer = copy(tokenizer)  # another model may share it
            object.__setattr__(tokenizer, "rules", self.spec.word_rules)  # it may be a frozen dataclass
        self._tokenizer = tokenizer

    @abstractmethod
    def forward(self, regions: Regions, paragraphs: Paragraphs) -> Scores:
        """Score given paragraphs in one teacher-forced pass."""

    @abstractmethod
    def start(self, regions: Regions) -> tuple[Any, Any]:
        """The memory of the images, and the state before the first token. See `decoding.Policy`."""

    @abstractmethod
    def step(self, memory: Any, state: Any, previous: Tensor) -> Step:
        """Advance by the token `previous` [B], which is END where a sentence opens."""

    def lasting_losses(self, regions: Regions, paragraphs: Paragraphs) -> dict[str, Tensor]:
        """Those of its own losses, on the true paragraphs, that the self-critical phase keeps."""
        return {}

    def score(self, regions: Regions, paragraphs: Paragraphs, noise: Tensor | None = None) -> Scores:
        """`forward` by the tuned paths, which give the same values and gradients."""
        with tuned(self.use_tuned_paths):
            return self.forward(regions, paragraphs, *([] if noise is None else [noise]))

    @property
    def generator(self) -> Generator:
        """What writes with this model, as it is set now."""
        settings = (self.spec.caps, self.decoding, self.frequencies, self.sentence_limit, self.max_batch_size)
        return self.generator_class(
            self, self.tokenizer, *settings, context=partial(tuned, self.use_tuned_paths)
        )

    def generate(self, regions: Regions, decoding: Decoding | None = None) -> Paragraphs:
        """Short for `generator.generate`."""
        return self.generator.generate(regions, decoding)

    def detokenize(self, paragraphs: Paragraphs) -> list[list[str]]:
        """Short for `generator.detokenize`."""
        return self.generator.detokenize(paragraphs)
