"""A page that was read, split into the sentences and rows that can be quoted."""

import re
import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, zip_longest

from definable_research.core.language import Language, detect
from definable_research.core.pages import Block, Page
from definable_research.core.results import ResearchResult
from definable_research.core.text import one_line, shorten
from definable_research.engine.probes import YEAR, Probe, names, subject_of

MAX_QUOTE_CHARS = 700
MAX_TITLE_CHARS = 160
MAX_LIST_SENTENCES = 40  # further down a list, its lead-in is not looked for
_LEANS_BACK = re.compile(
    r"Th(?:is|at) (?:is|was|means|makes|allows|prevents|can|will|has)\b|(?:These|Those|Such) "
    r"|(?:However|Instead|Otherwise|Thus|Therefore|Hence|Also|Conversely|For example|In other words|In th.. case),"
    r"|(?:Namely|Either way|In contrast|Similarly|Likewise|Except|That is|For instance|For this reason|Second|Third),"
    r"|(?:Instead|Otherwise|Thus|Therefore|Hence|To (?:avoid|prevent|do) this)\b"
)
_FULL_STOPS = tuple('.!。！।"”’)»]')
# A page's own footnote marks would pass for our citations. One that might be an index, as in "rows[3] is", keeps its
# number in other brackets, and "sys.argv[1]" and "the range [0, 1]" are left alone.
_FOOTNOTE = re.compile(r"(?<=[.,;!?”\"%。])(?: ?\[[1-9]\d{0,2}(?:[,–-] ?\d{1,3})*\])+|(?: \[[1-9]\d{0,2}\])+(?=[.,;])")
_MAYBE_FOOTNOTE = re.compile(r"(?<![^ ])([^\W\d_]{3,})\[([1-9]\d{0,2})\](?=[.,;]?(?: [^\W\d]|$))")
_SHORT_SEQUEL = re.compile(r"(?:It|They|He|She)(?: \S+){1,6}$")


@dataclass(eq=False)
class Sentence:
    source: "Source" = field(repr=False)
    block: Block = field(repr=False)
    position: int
    quote: str
    stems: tuple[str, ...] = field(repr=False)

    @cached_property
    def terms(self) -> frozenset[str]:
        """Most sentences are never candidates, so code that visits them all uses `stems` and spares the memory."""
        return frozenset(self.stems)

    @cached_property
    def text(self) -> str:
        """The quote as it is shown."""
        if self.block.kind == "code":
            return self.quote
        whole_row = self.block.labelled and self.quote == self.block.text
        text = self.block.labelled if whole_row else self.quote
        return one_line(_MAYBE_FOOTNOTE.sub(r"\1⟦\2⟧", _FOOTNOTE.sub("", text))) if "[" in text else text

    @cached_property
    def names(self) -> dict[frozenset[str], str]:
        """Its proper names, by their terms."""
        language = self.source.language
        return {frozenset(language.terms(name)): name for name in names(self.text, language)}

    @cached_property
    def years(self) -> list[int]:
        return [int(year) for year in YEAR.findall(self.quote)]

    @cached_property
    def setting(self) -> frozenset[str]:
        """Its terms together with those of the headings above it."""
        return self.terms | self.source.heading_terms | self.source.section_terms[self.block.section]

    @property
    def is_fragment(self) -> bool:
        return not self.quote.endswith(_FULL_STOPS)

    @property
    def introduces(self) -> bool:
        return self.quote.endswith((":", "：")) and self.block.kind != "code"

    @property
    def lead_in(self) -> "Sentence | None":
        """The sentence that introduces its list or code sample."""
        if self.block.kind not in ("item", "code"):
            return None
        above = reversed(self.source.sentences[max(self.position - MAX_LIST_SENTENCES, 0) : self.position])
        before = next((other for other in above if other.block.kind != self.block.kind), None)
        return before if before and before.introduces and before.block.section == self.block.section else None

    def leans_on(self) -> list["Sentence"]:
        """The sentences before it that it makes no sense without: at most two, and its lead-in."""
        before: list[Sentence] = []
        sentence = self
        while len(before) < 2 and _LEANS_BACK.match(sentence.quote) and (previous := sentence.neighbour(-1)):
            if previous.block.section != self.block.section or previous.block.kind == "code":
                break
            before.append(sentence := previous)
        return [*before, lead_in] if (lead_in := sentence.lead_in) else before

    def companions(self) -> list["Sentence"]:
        """What it would mislead or puzzle without: an item's lead-in, a lead-in's command, a "however"'s start."""
        after = self.neighbour(1)
        if not after or after.block.section != self.block.section:
            return self.leans_on()
        completes = self.introduces and after.block.kind in ("item", "code")
        is_sequel = after.block is self.block and _SHORT_SEQUEL.match(after.quote)
        return [*self.leans_on(), after] if completes or is_sequel else self.leans_on()

    def neighbour(self, offset: int) -> "Sentence | None":
        position = self.position + offset
        return self.source.sentences[position] if 0 <= position < len(self.source.sentences) else None


class Source:
    """Terms are stemmed in the question's language, so that they can be compared with the question's."""

    def __init__(self, page: Page, language: Language, *, private: bool, snippet_only: bool = False) -> None:
        self.page, self.language, self.private, self.snippet_only = page, language, private, snippet_only
        self.url = page.url
        self.title = shorten(one_line(page.title), MAX_TITLE_CHARS)
        self.subject = Probe(subject_of(self.title), language)
        self.heading_terms = frozenset(language.terms(f"{self.title} {re.sub('[0-9]', ' ', page.collection)}"))
        self.section_terms = {name: frozenset(language.terms(name)) for name in {b.section for b in page.blocks}}
        self.own_language = detect(" ".join(block.text for block in page.blocks[:30]))
        self.ranks: dict[str, int] = {}
        """Its place in the results of each query that found it, from 0."""
        self.promise = 0.0
        """How likely it seemed to help before it was read."""
        self.sought = ""
        """The name that a later wave was following when it found this page."""
        self.wave = 0
        """The wave that read it, or 0 for what an earlier turn quoted."""
        self.sentences: list[Sentence] = []
        for block, quote in self._quotes():
            stems = language.terms(block.labelled if block.labelled and quote == block.text else quote)
            if len(stems) > 1 or (stems and quote == block.text and block.kind != "text"):
                self.sentences.append(Sentence(self, block, len(self.sentences), quote, tuple(stems)))
        self.frequency = Counter(chain.from_iterable(set(sentence.stems) for sentence in self.sentences))
        self.terms = self.heading_terms.union(self.frequency, *self.section_terms.values())
        self.length = sum(len(block.labelled or block.text) for block in page.blocks)

    def _quotes(self) -> Iterator[tuple[Block, str]]:
        seen = {self.title}
        for block, following in zip_longest(self.page.blocks, self.page.blocks[1:]):
            names_columns = block.kind == "row" and not block.labelled and following and following.labelled
            if block.kind == "heading" or names_columns:
                continue
            whole = block.kind in ("row", "code") and len(block.text) <= MAX_QUOTE_CHARS
            for sentence in [block.text] if whole else self.own_language.sentences(block.text):
                pieces = [sentence] if len(sentence) <= MAX_QUOTE_CHARS else textwrap.wrap(sentence, MAX_QUOTE_CHARS)
                for quote in pieces:
                    if (key := f"{block.section}\n{quote}") not in seen and quote not in seen:
                        seen.add(key)
                        yield block, quote


def recall(earlier: Sequence[ResearchResult], language: Language) -> list[Source]:
    """The evidence of earlier turns, as pages that hold just what was quoted from them."""
    cited = {source.url: source for result in earlier for source in result.sources}
    quoted: dict[str, dict[str, Block]] = {}
    for fact in (fact for result in earlier for fact in result.facts):
        for evidence in fact.evidence:
            if not evidence.snippet_only:
                is_row = evidence is fact.evidence[0] and " | " in evidence.quote
                quoted.setdefault(evidence.url, {})[evidence.quote] = Block(
                    evidence.quote,
                    kind="row" if is_row else "text",
                    section=evidence.section,
                    labelled=fact.content if is_row else "",
                    location=evidence.location,
                )
    return [
        Source(
            Page(
                url, info.title, tuple(quoted[url].values()), info.published, info.author, info.collection, info.trust
            ),
            language,
            private=info.private,
        )
        for url, info in cited.items()
        if url in quoted
    ]
