"""Which search hits are worth one of the few reads."""

from collections.abc import Mapping

from definable_research.core.language import Language
from definable_research.core.pages import SearchResult
from definable_research.engine.probes import Probe, subject_of
from definable_research.engine.signals import Signals


def hit_signals(
    hits: Mapping[int, SearchResult], query: Probe, question: Probe, name: Probe, language: Language
) -> dict[int | None, Signals]:
    """Signals for each hit, by its place in the results. None stands for reading none of them.

    `name` is what a hop is about, and is otherwise empty.
    """
    signals: dict[int | None, Signals] = {None: {"none": 1, "none_in_hop": float(bool(name.terms))}}
    for place, hit in hits.items():
        title = Probe(subject_of(hit.title), language)
        seen = frozenset(language.terms(f"{hit.title} {hit.snippet[:1000] or (hit.content or '')[:1000]}"))
        signals[place] = {
            "place": 1 / (1 + place) ** 0.5,
            "title_in_query": title.share_in(query.terms) ** 2,
            "title_spelled_in_query": query.spells(title) ** 2,
            "title_spelled_in_question": question.spells(title) ** 2,
            "title_in_question": title.share_in(question.terms) ** 2,
            "query_in_hit": query.share_in(seen),
            "question_in_hit": question.share_in(seen),
            "title_is_name": title.share_in(name.terms) * name.share_in(title.terms),
            "title_spells_name": float(title.phrase == name.phrase and bool(name.terms)),
            "title_in_hop": title.share_in(query.terms) * bool(name.terms),
            "name_in_hit": name.share_in(seen) ** 2,
            "hop_title_in_question": title.share_in(question.terms) * bool(name.terms),
        }
    return signals
