"""The first wave: the question is searched at once, and each query of the plan as soon as it is known."""

import asyncio

from definable_research.core.pages import SearchResult
from definable_research.core.protocols import Model
from definable_research.engine.gathering import SPARE_PROMISE, Gatherer
from definable_research.engine.phrasing import wants_number
from definable_research.engine.planning import plan_with_model
from definable_research.engine.plans import Topic, adds_words
from definable_research.engine.probes import Probe, names
from definable_research.engine.queries import is_repeat, is_short
from definable_research.engine.run import Parts, Request, Run
from definable_research.engine.waves import allowance

SNIPPET_PATIENCE = 2.0  # seconds that the planner waits for the first search
MAX_NAMES = 3


class FirstWave:
    def __init__(self, run: Run, parts: Parts, request: Request, gatherer: Gatherer) -> None:
        self._run, self._parts, self._request, self._gatherer = run, parts, request, gatherer
        self._pages, self._granted = allowance(run, gatherer), 0
        # Snippets and past answers may quote the user's documents, which a plan for the web must not see.
        has_private = any(corpus.private for corpus in parts.corpora)
        self._guarded = has_private and len(gatherer.searcher.trusted) < len(parts.corpora)

    async def launch(self) -> None:
        for corpus in self._parts.corpora:
            for hit in corpus.pinned:
                self._gatherer.pin(hit, corpus)
        local_topics = self._run.plan.topics
        if self._parts.planner and not self._request.sub_questions:
            await self._follow_model(self._parts.planner)
        if self._run.plan.topics is local_topics:
            self._follow_local_plan()
            return
        # A plan that is short, or says nothing new, must not leave less to read than no plan would.
        plan = self._run.plan
        if plan.is_chain and not adds_words(plan.topics, plan.question, self._run.language):
            self._search_names()
        self._gatherer.read_more(self._pages - self._granted, SPARE_PROMISE)

    async def _follow_model(self, planner: Model) -> None:
        request = self._request
        roles = ("user",) if self._guarded else ("user", "assistant")
        history = [message for message in request.history if message.role in roles and message.content]
        stands_alone = is_short(request.question) and (request.written_by_model or not history)
        hits: list[SearchResult] = []
        if stands_alone and (searches := self._search(self._run.plan.question, self._pages // 2)):
            if load := getattr(planner, "load_sdk", None):  # an SDK takes as long to load as a search to return
                self._gatherer.spawn(load())
            done, _ = await asyncio.wait(searches, timeout=SNIPPET_PATIENCE)
            hits = [hit for search in done for hit in search.result()]
        await plan_with_model(self._run, planner, request.question, history, hits, self._search_topic)

    def _search_topic(self, topic: Topic) -> None:
        """A query made of the question's own words mostly finds what the question has found."""
        plan = self._run.plan
        is_echo = self._granted and plan.is_chain and not adds_words([topic], plan.question, self._run.language)
        self._search(topic.query, 1 if is_echo else round(self._pages / 4))

    def _follow_local_plan(self) -> None:
        plan = self._run.plan
        if plan.broad or self._request.sub_questions:
            queries = [topic.query for topic in plan.topics]
            if len(queries) == 2 and plan.overview and not self._request.sub_questions:
                queries.append(plan.question)  # some pages are about the pair
            for query in queries:
                self._search(query, round(self._pages / len(queries)))
        elif not self._is_known(plan.question):
            self._search(plan.question, max(self._pages - len(self._names()), self._pages // 2))
            self._search_names()

    def _names(self) -> list[str]:
        language = self._run.language
        found = names(self._run.plan.question, language)
        return [name for name in found if " " in name or Probe(name, language).total > 0.8][:MAX_NAMES]

    def _search_names(self) -> None:
        """A long question buries the page that is about one of its names."""
        for name in self._names():
            self._search(name, 1)

    def _search(self, query: str, pages: int) -> list[asyncio.Task[list[SearchResult]]]:
        """Start searching, and return the searches whose snippets the planner may see."""
        tasks = {} if self._is_known(query) else self._gatherer.search(query, max(pages, 1))
        self._granted += pages if tasks else 0
        return [task for corpus, task in tasks.items() if not (self._guarded and corpus.private)]

    def _is_known(self, query: str) -> bool:
        """Whether an earlier turn's evidence already answers the query."""
        probe = Probe(query, self._run.language)
        for result in self._request.earlier:
            answered = {fact.sub_question for fact in result.facts} - {gap.topic for gap in result.gaps}
            if any(is_repeat(probe, Probe(question, self._run.language)) for question in answered):
                return True
        recalled = (sentence for source in self._gatherer.at_hand if not source.wave for sentence in source.sentences)
        holding = (sentence for sentence in recalled if len(probe.terms) > 2 and probe.words_in(sentence.setting) == 1)
        return any(not wants_number(query) or any(map(str.isdigit, s.terms - probe.terms)) for s in holding)
