"""A small research result about invented batteries, and a model that answers by task."""

import asyncio
import json
from datetime import date

from definable_research import (
    Contradiction,
    Evidence,
    Fact,
    ResearchMetrics,
    ResearchResult,
    SourceInfo,
    TopicGap,
    Usage,
)

NORVOLT, KESTREL, PRICES = "https://norvolt.example/n1", "https://review.example/kestrel", "https://shop.example/prices"
RANGE, COST = "How long do the batteries last?", "What do the batteries cost?"


def fact(text, url=NORVOLT, topic=RANGE, **evidence):
    found = [Evidence(url=url, quote=text, **evidence)]
    return Fact(
        content=text, entities=[n for n in ("Norvolt", "Kestrel") if n in text], evidence=found, sub_question=topic
    )


def source(number, url, title, **more):
    return SourceInfo(number=number, url=url, title=title, relevance_score=0.9, fact_count=1, **more)


SOURCES = [
    source(1, NORVOLT, "The Norvolt home battery", author="Norvolt Energy", published=date(2024, 9, 3)),
    source(2, KESTREL, "Kestrel battery tested"),
    source(3, PRICES, "Battery price list"),
]
FACTS = [
    fact("The Norvolt battery lasts 6,000 cycles before its capacity drops."),
    fact("The Kestrel battery lasts 4,500 cycles in laboratory tests.", KESTREL),
    fact("The Kestrel battery is not approved for outdoor installation.", KESTREL),
    fact("Model: Norvolt | Capacity: 13 kWh | Price: $8,400", PRICES, COST, section="Home batteries"),
    fact("Model: Kestrel | Capacity: 10 kWh | Price: $6,300", PRICES, COST, section="Home batteries"),
]
DISPUTED = [fact("The Norvolt warranty runs for 10 years."), fact("The Norvolt warranty runs for 12 years.", PRICES)]
DRAFT = """# Norvolt and Kestrel compared

The Norvolt battery lasts 6,000 cycles [1]. Kestrel reaches 4,500 cycles in tests [2].

## Price

- Norvolt has a price of $8,400 [4].
- Kestrel has a price of $6,300 [5].
"""


def result(**changes):
    fields = {
        "query": "Which is the better home battery, Norvolt or Kestrel?",
        "status": "complete",
        "stop_reason": "covered",
        "sub_questions": [RANGE, COST],
        "sources": SOURCES,
        "facts": FACTS,
        "metrics": ResearchMetrics(),
    }
    empty = {"context": "", "report": "", "ckus": [], "contradictions": [], "gaps": [], "failures": []}
    return ResearchResult(**empty | fields | changes)


def gap(topic, status="missing"):
    return TopicGap(topic=topic, status=status, suggested_queries=[])


def troubled(**changes):
    conflict = Contradiction(fact_a=DISPUTED[0], fact_b=DISPUTED[1], reason="10 against 12")
    fields = {"facts": FACTS + DISPUTED, "contradictions": [conflict], "gaps": [gap("Can they be recycled?")]}
    return result(**fields | {"status": "partial", "sub_questions": [RANGE, COST, "Can they be recycled?"]} | changes)


class Writer:
    """`drafts` answer the calls for prose in turn, and the last repeats. Keywords answer by the schema's name."""

    id = "writer"

    def __init__(self, *drafts, **structured):
        self.replies = {"prose": list(drafts), "Comparisons": [{"comparisons": []}], "Corrections": [{"sentences": []}]}
        self.replies |= {name: reply if isinstance(reply, list) else [reply] for name, reply in structured.items()}
        self.requests = []
        self.open_calls = 0

    def asked(self, task):
        return ["\n".join(message.content for message in r.messages) for name, r in self.requests if name == task]

    async def stream(self, request):
        task = request.schema["title"] if request.schema else "prose"
        self.requests.append((task, request))
        replies = self.replies[task]
        reply = replies.pop(0) if len(replies) > 1 else replies[0]
        reply = reply(request.messages[1].content) if callable(reply) else reply
        self.open_calls += 1
        try:
            for part in reply if isinstance(reply, tuple) else (reply,):
                if isinstance(part, Exception):
                    raise part
                if isinstance(part, asyncio.Event):
                    await part.wait()
                    continue
                text = part if isinstance(part, str) else json.dumps(part)
                for at in range(0, len(text), 7):
                    yield text[at : at + 7]
            yield Usage(calls=1, input_tokens=100, output_tokens=10)
        finally:
            self.open_calls -= 1
