"""What a model must know of its data."""

from typing import Any

from paracap.data.feature_source import are_alike, describe_source
from paracap.data.store import Store
from paracap.data.tokenizer import Caps, Tokenizer, WordTokenizer
from paracap.errors import ParacapError
from paracap.text.tagging import TAGS
from paracap.text.vocabulary import Vocabulary
from paracap.text.word_rules import PTB, word_rules


class DataSpec:
    """The vocabulary and its word rules, the features' size and origin, and the caps. Checkpoints keep it."""

    def __init__(
        self,
        vocabulary: Vocabulary,
        feature_dim: int,
        caps: Caps,
        feature_source: dict[str, Any] | None = None,
        tagger: str | None = None,
        words: str = PTB.name,
    ) -> None:
        self.vocabulary = vocabulary
        self.feature_dim = feature_dim
        self.caps = caps
        self.feature_source = feature_source or {}
        self.tagger = tagger
        self.word_rules = word_rules(words)

    @property
    def has_phrases(self) -> bool:
        """Whether its regions come with a phrase each."""
        return bool(self.feature_source.get("phrases"))

    def to_dict(self) -> dict[str, Any]:
        """Plain values, which `torch.load(weights_only=True)` accepts."""
        return {
            "vocabulary": self.vocabulary.words,
            "feature_dim": self.feature_dim,
            "max_sentences": self.caps.sentences,
            "max_words": self.caps.words,
            "feature_source": self.feature_source,
            "words": self.word_rules.name,
            "tagger": self.tagger,
            "tags": list(TAGS),
        }

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> "DataSpec":
        caps = Caps(saved["max_sentences"], saved["max_words"])
        vocabulary = Vocabulary(saved["vocabulary"])
        words = saved.get("words", PTB.name)
        return cls(vocabulary, saved["feature_dim"], caps, saved["feature_source"], saved["tagger"], words)

    def check_features(self, feature_dim: int, origin: object) -> None:
        """Refuse features of another size; `origin` names them in the message."""
        if feature_dim != self.feature_dim:
            raise ParacapError(
                f"{origin} has {feature_dim} features a region, but the model was built for "
                f"{self.feature_dim}. Use features of the kind that it was trained on."
            )

    def check_extractor(self, store: Store) -> None:
        """Refuse a store whose features mean something else, even where they have the right size."""
        if self.feature_source and not are_alike(self.feature_source, store.feature_source):
            raise ParacapError(
                f"{store.path} has features from {describe_source(store.feature_source)}, but the model was "
                f"trained on those from {describe_source(self.feature_source)}. "
                "Prepare the store in the same way."
            )
        self.check_features(store.feature_dim, store.path)

    def check_store(self, store: Store, tokenizer: Tokenizer) -> None:
        """Refuse a store that a model with this tokenizer cannot be trained or evaluated on."""
        self.check_extractor(store)
        if store.word_rules != self.word_rules:
            raise ParacapError(
                f"{store.path} was prepared with --words {store.word_rules.name}, but the model was built "
                f"for {self.word_rules.name}. Prepare it with --words {self.word_rules.name}."
            )
        if isinstance(tokenizer, WordTokenizer) and store.vocabulary != self.vocabulary:
            raise ParacapError(
                f"{store.path} numbers its words differently from the model. Prepare it with --vocabulary "
                "and the store that the model was trained on."
            )
