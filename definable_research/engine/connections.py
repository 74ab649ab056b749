"""Which ranked sentences may be packed. Being on a good page is not enough: one must match, link or continue."""

from collections.abc import Mapping, Sequence

from definable_research.engine.probes import Probe
from definable_research.engine.signals import Signals
from definable_research.engine.sources import Sentence

WHOLE = 0.9  # of the question's main words
MOST = 0.5
ANSWER_SHARE = 0.3  # of the best share, at least, for a sentence that holds the whole question
FAVOURITE = 0.01
LONG_SHOT = 0.00005
LINK_FROM = 0.1
HINT_FROM = 0.5
CHAIN_LINKS = ("pointed_at", "points_to_strong_page", "opening_of_named_page", "opening_of_hop")
WEAK_LINKS = ("telling_terms", "word_roots", "hints", "shares_name", "within_period", "title_spelled_out")


def connected(
    question: Probe, queries: Sequence[Probe], shares: Mapping[Sentence, float], signals: Mapping[Sentence, Signals]
) -> dict[Sentence, float]:
    """The shares of the sentences that bear on the question, best first."""
    answers = [s for place, s in enumerate(shares) if _holds_all(question, s, with_headings=place < 3)]
    if not answers:
        return {s: share for s, share in shares.items() if _may_help(s, share, signals[s])}
    # Once a sentence holds the whole question, a word in common or a lucky place is no reason to be kept.
    kept = {s: max(shares[s], ANSWER_SHARE * max(shares.values())) for s in answers[:5]}
    sequels = [after for s in answers if (after := s.neighbour(1)) and after.block is s.block]
    for s, share in shares.items():
        matches = any(probe.words_in(s.terms) > MOST for probe in (question, *queries))
        if matches or s in sequels or _adds_to_answer(s, share, signals[s]):
            kept.setdefault(s, share)
    return dict(sorted(kept.items(), key=lambda item: -item[1]))


def _holds_all(question: Probe, sentence: Sentence, with_headings: bool) -> bool:
    if question.words_in(sentence.source.heading_terms) >= WHOLE:
        return False  # the title says it all, so no sentence stands out by saying it too
    return question.words_in(sentence.setting if with_headings else sentence.terms) >= WHOLE


def _may_help(sentence: Sentence, share: float, signals: Signals) -> bool:
    """With no clear answer in hand, a paraphrase is possible, and long shots are worth spare budget."""
    if _has(sentence, signals, CHAIN_LINKS + WEAK_LINKS):
        return True
    if signals["long_page"]:  # it has already beaten most of its page
        return share >= LONG_SHOT
    beside = (other for step in (-1, 1) if (other := sentence.neighbour(step)) and other.block is sentence.block)
    return any(signals["match_before" if other.position < sentence.position else "match_after"] for other in beside)


def _adds_to_answer(sentence: Sentence, share: float, signals: Signals) -> bool:
    says_more_than_title = signals["question_in_setting"] > signals["question_in_title"] + 0.01
    # A page's first line may say what its subject is, or be a mere notice, caption or row.
    introduces = sentence.position == 0 and signals["subject_in_sentence"] > LINK_FROM and not sentence.is_fragment
    is_favourite = share >= FAVOURITE and (says_more_than_title or introduces)
    return is_favourite or signals["hints"] >= HINT_FROM or _has(sentence, signals, CHAIN_LINKS)


def _has(sentence: Sentence, signals: Signals, links: Sequence[str]) -> bool:
    return len(sentence.stems) > 3 and any(signals.get(name, 0) >= LINK_FROM for name in links)
