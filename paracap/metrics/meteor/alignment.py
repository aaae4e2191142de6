"""The beam search for the best matches that share no word, over a batch of pairs at once.

The jar's quirks decide which alignment is found, so they are kept.
"""

import numpy as np

from paracap.metrics.meteor.matches import EXACT, Matches, Side, ranges

BEAM = 40
SKIP = -1


class _Options:
    """At each word of a reference, a path takes a match that starts there or, last of all, skips the word."""

    def __init__(self, matches: Matches, steps: int, pairs: int) -> None:
        places = matches.start[1] * pairs + matches.pair
        skips = np.delete(np.arange(steps * pairs), places[_uncontested(matches)])
        places = np.append(places, skips)
        order = np.argsort(places, kind="stable")
        # The options at `step` of a pair are the rows from first[step * pairs + pair] up to the next.
        self.first = np.append(0, np.bincount(places).cumsum())

        def column(values: np.ndarray, of_skip: int = 0) -> np.ndarray:
            return np.append(values, np.full(len(skips), of_skip))[order]

        self.match = column(np.arange(len(matches.pair)), SKIP)
        self.start, length = column(matches.start[0], SKIP), column(matches.length[0])
        self.end, self.reference_end = self.start + length, column(matches.start[1] + matches.length[1])
        self.distance = column(abs(matches.start[0] - matches.start[1]))
        # An inexact match weighs half its words on each side, rounded down.
        self.weight = column(
            np.where(matches.stage == EXACT, matches.length, matches.length // 2).sum(axis=0)
        )
        # Among a bit for each word of the prediction, those of a match lie in this byte and the next.
        self.byte, bits = self.start // 8, ((1 << length) - 1) << self.start % 8
        self.low, self.high = bits.astype(np.uint8), (bits >> 8).astype(np.uint8)


def align(matches: Matches, predictions: Side, references: Side) -> tuple[np.ndarray, np.ndarray]:
    """Return the places of the chosen matches, and each pair's number of chunks."""
    pairs, steps = len(references.texts), references.lengths.max() + 1  # the last step closes a chunk
    options = _Options(matches, steps, pairs)
    # These have a row for each path: by pair, and the best first.
    pair, used = np.arange(pairs), np.zeros((pairs, predictions.lengths.max() // 8 + 2), np.uint8)
    weight, chunks, distance, reference_end = np.zeros((4, pairs), int)
    end, history = np.full(pairs, SKIP), []
    for step in range(steps):
        path, option = ranges(options.first[step * pairs + pair], options.first[step * pairs + pair + 1])
        byte, in_phrase = options.byte[option], (reference_end > step)[path]
        clash = used[path, byte] & options.low[option] | used[path, byte + 1] & options.high[option]
        is_open = np.where(in_phrase, options.match[option] == SKIP, clash == 0)
        path, option, in_phrase = path[is_open], option[is_open], in_phrase[is_open]

        pair, weight, end = pair[path], weight[path] + options.weight[option], end[path]
        chunks = chunks[path] + ((end != SKIP) & (end != options.start[option]) & ~in_phrase)
        end = np.where(in_phrase, end, options.end[option])
        # A match's distance is charged to the path's later options, and not to the match.
        earlier = options.distance[option].cumsum() - options.distance[option]
        distance = (distance - earlier[np.diff(path, prepend=-1) > 0])[path] + earlier

        keys = (pair, weight.max() - weight, chunks, distance)
        ranked = np.argsort(np.ravel_multi_index(keys, [key.max() + 1 for key in keys]), kind="stable")
        kept = ranked[pair != np.append(np.full(BEAM, -1), pair)[:-BEAM]]
        pair, weight, chunks, distance, end, path, option = (
            values[kept] for values in (pair, weight, chunks, distance, end, path, option)
        )
        reference_end, used = np.maximum(reference_end[path], options.reference_end[option]), used[path]
        used[np.arange(len(path)), options.byte[option]] |= options.low[option]
        used[np.arange(len(path)), options.byte[option] + 1] |= options.high[option]
        history.append((path.astype(np.int32), options.match[option].astype(np.int32)))

    best = path = np.searchsorted(pair, np.arange(pairs))
    chosen = []
    for parents, taken in reversed(history):
        chosen.append(taken[path][taken[path] != SKIP])
        path = parents[path]
    return np.concatenate(chosen), chunks[best]


def _uncontested(matches: Matches) -> np.ndarray:
    """Whether no other match covers any of a match's words. No path skips such a one."""
    is_alone = np.ones(len(matches.pair), bool)
    for start, length in zip(matches.start, matches.length, strict=True):
        first = matches.pair * (start + length).max(initial=0) + start
        match, word = ranges(first, first + length)
        is_alone[match[np.bincount(word)[word] > 1]] = False
    return is_alone
