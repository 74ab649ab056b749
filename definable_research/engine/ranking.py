"""Which sentences are most likely to be needed."""

import math
from collections.abc import Mapping, Sequence
from typing import TypeVar

from definable_research.engine import overview
from definable_research.engine.probes import Probe
from definable_research.engine.signals import Signals, link_signals, match_signals
from definable_research.engine.sources import Sentence, Source
from definable_research.engine.weights import FIRST_PASS, SECOND_PASS

T = TypeVar("T")


def rank(question: Probe, queries: Sequence[Probe], sources: Sequence[Source], size: int) -> dict[Sentence, float]:
    """Each candidate's share of the chance of being needed, best first."""
    return weigh(all_signals(question, queries, sources, size), SECOND_PASS)


def survey(wordings: Sequence[Probe], sources: Sequence[Source]) -> dict[Sentence, float]:
    """Each sentence's worth to an overview of a topic, under whichever wording of the topic suits it best."""
    worth: dict[Sentence, float] = {}
    for topic in wordings:
        for sentence, signals in overview.overview_signals(topic, sources).items():
            worth[sentence] = max(worth.get(sentence, 0), _odds(signals, overview.WEIGHTS))
    return worth


def all_signals(
    question: Probe, queries: Sequence[Probe], sources: Sequence[Source], size: int
) -> dict[Sentence, Signals]:
    """The first pass finds the sentences that match. The second can then see what those lead to."""
    matches = match_signals(question, queries, sources, size // 2)
    if not matches:
        return {}
    best = dict(list(weigh(matches, FIRST_PASS).items())[: size * 2])
    return {sentence: matches[sentence] | links for sentence, links in link_signals(question, best).items()}


def weigh(signals: Mapping[T, Signals], weights: Mapping[str, float]) -> dict[T, float]:
    """Turn signals into shares that sum to 1, largest first."""
    odds = {item: _odds(values, weights) for item, values in signals.items()}
    total = sum(odds.values())
    return {item: odds[item] / total for item in sorted(odds, key=odds.__getitem__, reverse=True)}


def _odds(signals: Signals, weights: Mapping[str, float]) -> float:
    return math.exp(sum([weights.get(name, 0) * value for name, value in signals.items()]))
