"""Which sentences are most likely to be needed."""

import math
from collections.abc import Mapping, Sequence
from typing import TypeVar

from definable_research.engine import overview
from definable_research.engine.connections import connected
from definable_research.engine.probes import Probe
from definable_research.engine.signals import Signals, link_signals, match_signals
from definable_research.engine.sources import Sentence, Source
from definable_research.engine.weights import (
    FIRST_PASS,
    FIRST_PASS_ON_LONG_PAGES,
    SECOND_PASS,
    SECOND_PASS_ON_LONG_PAGES,
)

T = TypeVar("T")

MIN_PER_SOURCE = 35
UNCONNECTED = 1e-5


def rank(question: Probe, queries: Sequence[Probe], sources: Sequence[Source], size: int) -> dict[Sentence, float]:
    """Each candidate's share of the chance of being needed, best first."""
    signals = all_signals(question, queries, sources, size)
    shares = _weigh_sentences(signals, SECOND_PASS, SECOND_PASS_ON_LONG_PAGES)
    kept = connected(question, queries, shares, signals)
    # The rest are too faint to be packed, but a model may still see one and know it for a paraphrase.
    return kept | {sentence: share * UNCONNECTED for sentence, share in shares.items() if sentence not in kept}


def survey(wordings: Sequence[Probe], sources: Sequence[Source]) -> dict[Sentence, float]:
    """Each sentence's worth to an overview of a topic, under whichever wording of the topic suits it best."""
    worth: dict[Sentence, float] = {}
    for topic in wordings:
        for sentence, signals in overview.overview_signals(topic, sources).items():
            worth[sentence] = max(worth.get(sentence, 0), _odds(signals, overview.WEIGHTS))
    return worth


def per_source(size: int, sources: Sequence[Source]) -> int:
    """How many of a page's sentences get the full treatment. The more pages, the fewer each can hope to place."""
    return max(MIN_PER_SOURCE, 3 * size // (len(sources) + 2))


def all_signals(
    question: Probe, queries: Sequence[Probe], sources: Sequence[Source], size: int
) -> dict[Sentence, Signals]:
    """The first pass finds the sentences that match. The second can then see what those lead to."""
    matches = match_signals(question, queries, sources, per_source(size, sources))
    if not matches:
        return {}
    best = dict(list(_weigh_sentences(matches, FIRST_PASS, FIRST_PASS_ON_LONG_PAGES).items())[: size * 2])
    return {sentence: matches[sentence] | links for sentence, links in link_signals(question, best).items()}


def weigh(signals: Mapping[T, Signals], weights: Mapping[str, float]) -> dict[T, float]:
    """Turn signals into shares that sum to 1, largest first."""
    return _shares({item: _odds(values, weights) for item, values in signals.items()})


def _weigh_sentences(
    signals: Mapping[Sentence, Signals], on_short: Mapping[str, float], on_long: Mapping[str, float]
) -> dict[Sentence, float]:
    """A short page is needed or not as a whole, while on a long one the sentence must be found."""
    return _shares({s: _odds(values, on_long if values["long_page"] else on_short) for s, values in signals.items()})


def _shares(odds: Mapping[T, float]) -> dict[T, float]:
    total = sum(odds.values())
    return {item: odds[item] / total for item in sorted(odds, key=odds.__getitem__, reverse=True)}


def _odds(signals: Signals, weights: Mapping[str, float]) -> float:
    return math.exp(sum([weights.get(name, 0) * value for name, value in signals.items()]))
