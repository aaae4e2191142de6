"""The sentences' topic vectors, clustered and labelled with their words (Bypass, Fig. 5)."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
from matplotlib.figure import Figure
from sklearn.cluster import KMeans
from sklearn.manifold import TSNE

from paracap.bounds import Count, Natural, require
from paracap.captioning.caption import Caption
from paracap.errors import ParacapError
from paracap.metrics.repetition import FUNCTION_WORDS
from paracap.reporting.figures import add_legend, colour, panels
from paracap.text.words import split_words

MAX_SENTENCES = 1000  # t-SNE takes seconds for these, and more points would only hide each other
MIN_TOPICS = 3
_LABEL_WORDS = 5


def plot_topics(captions: Iterable[Caption | None], *, clusters: int = 8, seed: int = 0) -> Figure:
    """A point for each sentence of one model's captions, or for a sample of 1,000.

    k-means finds the clusters among the topic vectors, and t-SNE lays them out. A cluster's label is the
    words that most set its sentences apart.
    """
    require(Count, clusters=clusters)
    require(Natural, seed=seed)
    sentences, vectors = _sample([captions] if isinstance(captions, Caption) else captions, seed)
    # t-SNE would scatter equal vectors as if they differed.
    distinct, place_of, counts = np.unique(vectors, axis=0, return_inverse=True, return_counts=True)
    if len(distinct) < MIN_TOPICS:
        raise ParacapError(f"there are fewer than {MIN_TOPICS} different topics; caption more images")
    place_of = place_of.ravel()
    k_means = KMeans(min(clusters, len(distinct)), n_init=4, random_state=seed)
    cluster_of = k_means.fit_predict(distinct, sample_weight=counts)[place_of]
    layout = TSNE(perplexity=min(30, len(distinct) / 3), max_iter=500, init="random", random_state=seed)
    points = layout.fit_transform(distinct)[place_of]

    words = [set(split_words(sentence)) - FUNCTION_WORDS for sentence in sentences]
    figure, (axes,) = panels(1, 1, 10, 5)
    entries = []
    for number, (cluster, _) in enumerate(Counter(cluster_of.tolist()).most_common()):
        members = np.flatnonzero(cluster_of == cluster)
        own = points[members]
        dots = axes.scatter(own[:, 0], own[:, 1], s=14, color=colour(number), alpha=0.75, linewidths=0)
        # On a member, since the middle of a cluster in two parts may lie in another.
        x, y = own[np.linalg.norm(own - np.median(own, axis=0), axis=1).argmin()]
        ring = {"boxstyle": "circle", "facecolor": "white", "edgecolor": colour(number), "linewidth": 1.5}
        axes.text(x, y, str(number + 1), ha="center", va="center", fontsize=9, bbox=ring)
        entries.append((dots, f"{number + 1}  {', '.join(_distinctive_words(words, members))}"))
    axes.set_axis_off()
    add_legend(figure, entries, loc="outside right center", markerscale=2.2, labelspacing=1.0)
    return figure


def has_topics(captions: Iterable[Caption]) -> bool:
    """Whether there are enough different ones to plot."""
    topics = {row.tobytes() for one in captions if one.topics is not None for row in one.topics}
    return len(topics) >= MIN_TOPICS


def _sample(captions: Iterable[Caption | None], seed: int) -> tuple[list[str], np.ndarray]:
    sentences: list[str] = []
    vectors: list[np.ndarray] = []
    for caption in filter(None, captions):  # None stands for a photo that could not be read
        if caption.topics is None:
            raise ParacapError("this architecture has no topics to plot; use one such as bypass or cae_lstm")
        sentences += caption.sentences
        vectors += list(caption.topics)
    if len({len(vector) for vector in vectors}) != 1:
        raise ParacapError("there are no captions, or they are from different models; give those of one")
    chosen = np.random.default_rng(seed).permutation(len(sentences))[:MAX_SENTENCES]
    return [sentences[one] for one in chosen], np.stack([vectors[one] for one in chosen])


def _distinctive_words(words: Sequence[set[str]], members: np.ndarray) -> list[str]:
    """Those that are both common in the cluster and commoner there than elsewhere."""
    overall = Counter(word for own in words for word in own)
    inside = Counter(word for member in members for word in words[member])
    lift = {word: count * len(words) / (len(members) * overall[word]) for word, count in inside.items()}
    ranked = sorted(inside, key=lambda word: (-inside[word] * math.log(lift[word]), -inside[word], word))
    return ([word for word in ranked if lift[word] > 1] or ranked)[:_LABEL_WORDS]
