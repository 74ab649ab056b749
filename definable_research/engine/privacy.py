"""Keeping the words of the user's own documents out of what is sent to anyone else."""

from collections.abc import Iterable, Sequence

from definable_research.core.config import DeepResearchConfig
from definable_research.core.language import Language
from definable_research.engine.run import Corpus, Request
from definable_research.engine.sources import Source


def may_see_private(corpus: Corpus, corpora: Sequence[Corpus], config: DeepResearchConfig) -> bool:
    """Local files may see any query. A private server may see only what came from itself."""
    others_are_private = any(other.private for other in corpora if other is not corpus)
    return config.share_documents_with_search or (corpus.private and not (corpus.session and others_are_private))


def withheld_terms(request: Request, language: Language) -> frozenset[str]:
    """What earlier turns quoted from private sources and the user has not said. A model that saw it may repeat it."""
    private = {source.url: source for result in request.earlier for source in result.sources if source.private}
    shown = [f"{source.url} {source.title} {source.collection} {source.published or ''}" for source in private.values()]
    for fact in (fact for result in request.earlier for fact in result.facts):
        shown += [f"{fact.content} {e.section} {e.location}" for e in fact.evidence if e.url in private]
    said = [message.content for message in request.history if message.role == "user"]
    said += [] if request.written_by_model else [request.question]
    return frozenset(language.terms(" ".join(shown))).difference(language.terms(" ".join(said)) if shown else ())


def without(query: str, withheld: frozenset[str], sources: Iterable[Source], language: Language) -> str:
    """The query less its withheld words, unless a public page has them too."""
    secret = withheld.intersection(language.terms(query)).difference(*(s.terms for s in sources if not s.private))
    return " ".join(word for word in query.split() if secret.isdisjoint(language.terms(word)))
