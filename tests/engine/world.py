"""Fictional pages, stand-ins for the outside world, and the promises that every result must keep."""

import html
import json
import re
from xml.etree import ElementTree

from markdown_it import MarkdownIt

from definable_research import DeepResearch, DeepResearchConfig, ResearchResult, SearchResult, Usage
from definable_research.core.text import count_tokens
from definable_research.testing import StaticSearch


def page(host, title, text, published=None):
    return SearchResult(f"https://{host}.example/article", title, text[:140], text, published)


FARM = page(
    "atlas",
    "Skarvik Wind Farm",
    "Skarvik Wind Farm is an offshore wind farm 14 km west of the island of Froya. "
    "It is operated by Norvane Energy.\n\n"
    "The farm has 62 turbines with a combined capacity of 496 megawatts. Construction began in April 2019 and took "
    "three summers. Power comes ashore through two buried cables.\n\n"
    "Fishing groups objected to the first layout, which crossed a cod spawning ground. "
    "A visitor centre opened in 2023.",
    "2024-03-05",
)
COMPANY = page(
    "register",
    "Norvane Energy",
    "Norvane Energy is a privately held utility with its head office in Bergen. It was founded in 1998 by Ingrid "
    "Solheim.\n\nThe utility sells electricity to 310,000 households. Its first asset was a small hydro plant.",
)
FOUNDER = page(
    "people",
    "Ingrid Solheim",
    "Ingrid Solheim (born 4 May 1961 in Hammerfest) is a Norwegian engineer and businesswoman.\n\n"
    "She studied hydrology and worked for the state grid until 1997. She has two daughters.",
)
NEWS = page(
    "coastal-post",
    "Skarvik wind farm reaches full output",
    "The last turbine at Skarvik Wind Farm was connected on Tuesday. The project cost 11 billion kroner.\n\n"
    "Each blade is 81 metres long and was shipped from Denmark. About 70 technicians will maintain the site.",
    "2022-09-14",
)
UNRELATED = [
    page("bakery", "A first sourdough loaf", "Feed the starter the night before. Many bakers have a Dutch oven."),
    page("garden", "Pruning apple trees", "Prune in late winter on a day with little wind. Cut above a bud."),
    page("dairy", "A day on a dairy farm", "The farm has 120 cows, which are milked twice a day. Work starts at five."),
]
PAGES = [FARM, COMPANY, FOUNDER, NEWS, *UNRELATED]
LOOKUP = "How many turbines does Skarvik Wind Farm have?"
CHAIN = "Where was the founder of the company that operates Skarvik Wind Farm born?"

DATABASES = {
    "Heronbase": {
        "Replication": "Heronbase streams its write-ahead log to any number of read-only standbys. "
        "Replication is asynchronous unless a quorum is configured.",
        "Backups": "Heronbase takes backups online by copying data files while the log is archived. "
        "A backup can be restored to any second within the retention window.",
        "Encryption": "Heronbase relies on the file system for encryption at rest. "
        "Connections use TLS with optional client certificates.",
    },
    "Otterstore": {
        "Replication": "Otterstore elects a leader for each shard with the Raft protocol. "
        "A write is acknowledged once replication has reached two of three nodes.",
        "Backups": "Otterstore writes incremental backups to object storage every hour. "
        "Restoring needs an empty cluster of the same version.",
        "Encryption": "Otterstore applies AES-256 encryption to every segment before it reaches the disk. "
        "Master keys are rotated every ninety days.",
    },
}
MANUALS = [
    page(f"{name}-{aspect}".lower(), f"{aspect} - {name} manual", text)
    for name, chapters in DATABASES.items()
    for aspect, text in chapters.items()
]
SURVEY = "Compare Heronbase and Otterstore on replication, backups and encryption"

# A question, the sentence that answers it, and the rest of its page.
LANGUAGES = {
    "zh": (
        "青川大桥全长多少米？",
        "青川大桥全长2350米，主跨为680米。",
        "青川大桥",
        "青川大桥位于江北省南部，于2018年建成通车。{}当地以茶叶和竹编闻名。每年春天都有许多游客前来赏花。",
    ),
    "ja": (
        "青葉大橋の全長は何メートルですか？",
        "青葉大橋の全長は2350メートルである。",
        "青葉大橋",
        "青葉大橋は県の南部にあり、2018年に開通した。{}周辺はお茶の産地として知られる。春には多くの観光客が訪れる。",
    ),
    "ar": (
        "كم يبلغ طول جسر الياسمين؟",
        "يبلغ طول جسر الياسمين 2350 مترا.",
        "جسر الياسمين",
        "افتتح جسر الياسمين في عام 2018 جنوب المدينة. {} تشتهر المنطقة بزراعة النخيل. يزورها السياح في الربيع.",
    ),
    "ru": (
        "Какова длина Берёзовского моста?",
        "Длина Берёзовского моста составляет 2350 метров.",
        "Берёзовский мост",
        "Берёзовский мост открыли в 2018 году на юге области. {} Район известен своими садами.",
    ),
    "de": (
        "Wie lang ist die Erlentalbrücke?",
        "Die Erlentalbrücke ist 2350 Meter lang.",
        "Erlentalbrücke",
        "Die Erlentalbrücke wurde am 3. Mai 2018 eröffnet. {} Die Gegend ist für Wein bekannt. Im Mai kommen Gäste.",
    ),
}
FOREIGN = {code: page(code, title, text.format(answer)) for code, (_, answer, title, text) in LANGUAGES.items()}


class TitleSearch(StaticSearch):
    """Finds a page only when the query names it, as an encyclopaedia's search box does."""

    async def search(self, query, max_results=10):
        return [hit for hit in await super().search(query, 100) if hit.title.lower() in query.lower()]


def planned(*queries, **fields):
    return json.dumps({"queries": queries, "sub_questions": queries, **fields})


def numbered(material):
    return {int(number): text for number, text in re.findall(r"^(\d+)\. (.*)", html.unescape(material), re.MULTILINE)}


def keeping(*phrases, **fields):
    """A reply that keeps the sentences with these phrases, in this order."""

    def select(material):
        shown = numbered(material)
        return json.dumps({"keep": [n for phrase in phrases for n in shown if phrase in shown[n]], **fields})

    return select


class Mind:
    """A model with one reply for planning and one for selecting. Each may be a function of what it is shown."""

    id = "mind"

    def __init__(self, plan, select):
        self.plan, self.select, self.shown = plan, select, []

    def reply(self, material):
        self.shown.append(material)
        reply = self.plan if material.endswith("</question>") else self.select
        return reply(material) if callable(reply) else reply

    async def stream(self, request):
        yield self.reply(request.messages[-1].content)
        yield Usage(calls=1, input_tokens=100, output_tokens=20)


def engine(pages=PAGES, model=None, **settings):
    search = pages if hasattr(pages, "search") else StaticSearch(pages)
    return DeepResearch(model, search, DeepResearchConfig(**settings))


async def research(question, pages=PAGES, model=None, **settings):
    researcher = engine(pages, model, **settings)
    result = await researcher.arun(question)
    assert_promises(result, researcher.config, pages if isinstance(pages, list) else ())
    return result


def said(result):
    return "\n".join(fact.content for fact in result.facts)


def assert_promises(result, config, pages=()):
    tokens = (config.token_counter or count_tokens)(result.context)
    assert result.metrics.context_tokens == tokens <= config.max_context_tokens
    assert ResearchResult.model_validate_json(result.model_dump_json()) == result
    assert not re.search("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202e]", result.context + result.report)

    urls = {source.number: source.url for source in result.sources}
    texts = {hit.url: " ".join(f"{hit.content} {hit.snippet}".split()) for hit in pages}
    assert len(urls) == len(result.sources)
    for evidence in (evidence for fact in result.facts for evidence in fact.evidence):
        assert evidence.url in urls.values()
        assert not pages or evidence.quote in texts[evidence.url]

    assert bool(result.facts) == bool(result.sources)
    assert result.status != ("no_evidence" if result.facts else "complete")
    assert result.status != "complete" or not (result.gaps or result.stop_reason == "timeout")

    if config.context_format == "xml":
        root = ElementTree.fromstring(result.context)
        assert (root.tag, root.get("status")) == ("research_context", result.status)
        assert all(fact.content in "".join(root.itertext()) for fact in result.facts)
        listed = {int(tag.get("id")): tag.get("url") for tag in root.iter("source") if tag.get("id")}
        marks = " ".join(tag.get("sources") or tag.get("source") or "" for tag in root.iter())
        assert listed.items() <= urls.items()
        assert set(map(int, marks.split())) <= listed.keys()
    else:
        assert set(map(int, re.findall(r"^### \[(\d+)\]", result.context, re.MULTILINE))) <= urls.keys()
        assert not re.search(r"<(?!/?(?:h[234]|p|blockquote|ul|li)>)", MarkdownIt().render(result.context))
