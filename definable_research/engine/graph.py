"""Sources, facts and entities in one graph. Repeats merge; a fact and its denial never do."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING

from definable_research.engine.claims import Claim, Verdict, compare, read_claim
from definable_research.engine.plans import Topic
from definable_research.engine.signals import mention
from definable_research.engine.sources import Sentence, Source
from definable_research.engine.wording import NOT

if TYPE_CHECKING:
    import networkx

COMPARISONS = 6  # each sentence meets only its nearest facts, so that the work grows in step with the input
LINKED_FINDINGS = 40  # chains are followed only through the best facts
_POSTINGS = 40

Pair = frozenset[Sentence]


@dataclass(eq=False)
class Finding:
    """One fact, and every sentence that states it."""

    sentences: list[Sentence]
    value: float
    """The chance that it is needed, against the best finding for its topic."""
    topic: Topic
    rivals: dict["Finding", str] = field(default_factory=dict, repr=False)
    """The findings that contradict it, each with the reason."""
    alike: list["Finding"] = field(default_factory=list, repr=False)
    """The findings that share most words with it."""

    @property
    def lead(self) -> Sentence:
        return self.sentences[0]

    @property
    def source(self) -> Source:
        return self.sentences[0].source

    @cached_property
    def echoes(self) -> list[Source]:
        """The other sources that state it."""
        return list(dict.fromkeys(sentence.source for sentence in self.sentences))[1:]


class Judge:
    """Compares sentences, once each. The model's rulings settle the pairs that code leaves in doubt."""

    def __init__(self) -> None:
        self.rulings: dict[Pair, Verdict] = {}
        self._claims: dict[Sentence, Claim] = {}
        self._near: dict[Sentence, list[Sentence]] = {}
        self._by_term: dict[str, list[Sentence]] = defaultdict(list)

    def near(self, sentence: Sentence) -> list[Sentence]:
        """The sentences most like it, among those asked about so far."""
        if sentence not in self._near:
            terms = self.claim(sentence).terms
            shared = Counter(chain.from_iterable(self._by_term[term][:_POSTINGS] for term in sorted(terms)))
            near = [other for other, count in shared.most_common(COMPARISONS) if count * 4 >= min(len(terms), 12)]
            self._near[sentence] = near
            for other in near:
                self._near[other].append(sentence)
            # Copies stay out of the index, where they would crowd out a sentence that disagrees with them all.
            if all(self.compare(other, sentence).relation != "same" for other in near):
                for term in terms:
                    self._by_term[term].append(sentence)
        return self._near[sentence]

    def rule(self, a: Sentence, b: Sentence, verdict: Verdict) -> None:
        self.rulings[frozenset((a, b))] = verdict
        if b not in self.near(a):
            self.near(b).append(a)
            self.near(a).append(b)

    def claim(self, sentence: Sentence) -> Claim:
        if sentence not in self._claims:
            source = sentence.source
            title = f"{source.page.collection} {source.title or source.url}".strip()
            subject = " > ".join(filter(None, [title, sentence.block.section]))
            self._claims[sentence] = read_claim(sentence.text, source.language, subject)
        return self._claims[sentence]

    def compare(self, a: Sentence, b: Sentence) -> Verdict:
        pair = frozenset((a, b))
        if pair not in self.rulings:
            self.rulings[pair] = compare(self.claim(a), self.claim(b))
        return self.rulings[pair]

    def may_merge(self, a: Sentence, b: Sentence) -> bool:
        """Whatever a model says, sentences that differ in a value or a denial stay apart."""
        claims = self.claim(a), self.claim(b)
        values = {(frozenset(q.key for q in claim.quantities), claim.frame.count(NOT)) for claim in claims}
        return len(values) == 1


class KnowledgeGraph:
    """Edges run from a source to its facts, from a fact to the entities it names, and from an entity to its page."""

    def __init__(self, ranked: Mapping[Sentence, tuple[float, Topic]], judge: Judge) -> None:
        self.findings: list[Finding] = []
        """Best first."""
        self.finding_of: dict[Sentence, Finding] = {}
        self.doubts: dict[Pair, float] = {}
        """Pairs that only a model can rule on, with how alike they are."""
        self._judge = judge
        for sentence in ranked:
            judge.near(sentence)
        for sentence, (value, topic) in ranked.items():
            self._add(sentence, value, topic)

        self.sources = list(dict.fromkeys(finding.source for finding in self.findings))

    @cached_property
    def _graph(self) -> "networkx.DiGraph[Source | Finding | frozenset[str]]":
        import networkx

        graph: networkx.DiGraph[Source | Finding | frozenset[str]] = networkx.DiGraph()
        graph.add_edges_from((source.subject.terms, source) for source in self.sources)
        for finding in self.findings[:LINKED_FINDINGS]:
            graph.add_edge(finding.source, finding)
            about = [source.subject.terms for source in self.sources if mention(finding.lead, source) > 0.7]
            graph.add_edges_from((finding, entity) for entity in [*finding.lead.names, *about])
        return graph

    def _add(self, sentence: Sentence, value: float, topic: Topic) -> None:
        near = self._judge.near(sentence)
        # A copy is linked to its original alone, so it finds the other copies and any rival through that.
        originals = [other for other in near if self._judge.compare(other, sentence).relation == "same"][:1]
        near = near + [second for other in originals for second in self._judge.near(other)[:_POSTINGS]]
        known = [self.finding_of[other] for other in near if other in self.finding_of]
        verdicts = {finding: self._judge.compare(finding.lead, sentence) for finding in known}
        twin = next((finding for finding, verdict in verdicts.items() if verdict.relation == "same"), None)
        if twin:
            twin.sentences.append(sentence)
            self.finding_of[sentence] = twin
            return
        finding = self.finding_of[sentence] = Finding([sentence], value, topic)
        self.findings.append(finding)
        for other, verdict in verdicts.items():
            finding.alike.append(other)
            other.alike.append(finding)
            if other.source is sentence.source:
                continue  # a page that seems to contradict itself is nearly always listing cases
            if verdict.relation == "conflict":
                finding.rivals[other] = other.rivals[finding] = verdict.reason
            elif verdict.relation == "doubtful":
                self.doubts[frozenset((other.lead, sentence))] = verdict.closeness

    def release(self) -> None:
        for finding in self.findings:
            finding.alike, finding.rivals = [], {}
        if graph := self.__dict__.get("_graph"):
            graph.clear()

    def bridge_to(self, source: Source) -> Finding | None:
        """The best fact from elsewhere that names this page's subject: the link before it in a chain."""
        naming = self._graph.predecessors(source.subject.terms)
        return next((node for node in naming if isinstance(node, Finding) and node.source is not source), None)

    def open_entities(self, finding: Finding) -> Iterator[tuple[frozenset[str], str]]:
        """The names in a fact that no page has been read about."""
        return (
            (terms, name)
            for terms, name in finding.lead.names.items()
            if terms not in self._graph or not self._graph.out_degree(terms)
        )
