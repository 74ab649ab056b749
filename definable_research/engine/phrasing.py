"""What a question's wording says of its shape. The patterns are English; other languages go by punctuation."""

import re

from definable_research.core.language import Language
from definable_research.engine.probes import QUESTION_MARKS, Probe

_COMPARES = (
    r"compare[sd]?|contrast|differ(?:ently)?|(?:what(?:'s| is| are) )?(?:the )?(?:main |key )?differences? between"
)
_MERITS = (
    r"(?:pros and cons|strengths and weaknesses|(?:(?:advantages|benefits) and )?"
    r"(?:(?:dis)?advantages|benefits(?= of)|drawbacks|downsides|trade-?offs|limitations))"
)
_ASKS_FOR_ACCOUNT = re.compile(
    rf"(?:please )?(?:{_COMPARES}|explain|describe|summari[sz]e|survey|tell me(?: more)? about"
    r"|(?:give me )?(?:an )?overview of)\b",
    re.IGNORECASE,
)
_FILLER = re.compile(
    r"\b(?:compare[sd]?|differ(?:ently)?|in terms of|with respect to|regarding)\b|\bworks?(?=\?| in )"
    r"|\b(?:handles?|deals? with)\b(?=.* differently)"
)
_OFFERS = r"(?:offer|provide|support)"
# Words that say what kind of account is wanted, which the pages need not use.
_ANGLE = re.compile(
    rf"\b(?:main |key )?{_MERITS}(?= of )|,? and (?:when|how) (?:should|do) (?:I|we|you) use (?:each|them)(?: one)?\b"
    rf"|(?<=\w) {_OFFERS}(?=\?|,? and (?:when|how) )",
    re.IGNORECASE,
)
_OPEN = re.compile(
    r"^how (?:do|does|can|should|to)\b|^what (?:is|are) (?:an? )?[\w-]+(?: [\w-]+)?\??$"
    rf"|\b(?:{_MERITS}|best practices|options for|ways to|when should (?:I|we|you) use)\b"
    rf"|^(?:what|which) (?:[\w-]+ ){{0,2}}\w+s (?:of [\w -]+ )?does [\w -]+ {_OFFERS}\b",
    re.IGNORECASE,
)
_POINTED = re.compile(r"wh(?:o|at|en|ere|ich)\b|how (?:many|much)", re.IGNORECASE)
_REQUEST = re.compile(
    r"^(?:wh(?:o|at|ere|ich|y)|how|please|tell|find|name|list|give|show|identify|look up)\b|\bI (?:need|want|wonder)\b",
    re.IGNORECASE,
)
_RECENT = re.compile(r"\b(?:latest|newest|current(?:ly)?|recent(?:ly)?|now|today|this (?:week|month|year))\b", re.I)
_NEXT_ASK = re.compile(r"(?<=[?؟]) (?![a-z])|(?<=？)|(?:,|, and| and) (?=(?:how|what|when|why) (?:m|long|is|are|w|do))")
_WANTS_NUMBER = re.compile(r"\b(?:when|how (?:many|much|long|old|far|tall|big)|(?:what|which) (?:year|date))\b", re.I)


def gist(question: str) -> str:
    """A question without the words that only ask."""
    opening = _ASKS_FOR_ACCOUNT.match(question)
    rest = question[opening.end() :].strip() if opening else question
    rest = _ANGLE.sub("", rest) if _OPEN.search(question) else rest
    return (_FILLER.sub("", rest) if opening or rest.lower().startswith("how") else rest).strip() or question


def is_comparison(question: str) -> bool:
    is_heading = not question.endswith("?") or not _POINTED.match(question)
    return bool(
        re.search(rf"(?i)\b(?:{_COMPARES})\b", question) or (is_heading and re.search(r" (?:vs\.?|versus) ", question))
    )


def is_open(question: str, language: Language) -> bool:
    """Whether it asks for an account of a subject: "Explain X", "How does X work?", or just "X"."""
    is_bare = not question.rstrip().endswith((*QUESTION_MARKS, ".", ":")) and len(Probe(question, language).terms) <= 4
    return bool(
        _ASKS_FOR_ACCOUNT.match(question) or _OPEN.search(question) or (is_bare and not _POINTED.match(question))
    )


def is_claim(text: str) -> bool:
    """Whether it states something to be checked, and asks for nothing."""
    return text.rstrip('"”’').endswith((".", "。")) and "?" not in text and not _REQUEST.search(text)


def wants_recent(question: str) -> bool:
    return bool(_RECENT.search(question))


def wants_merits(question: str) -> bool:
    return bool(re.search(rf"(?i)\b{_MERITS}\b", question))


def wants_steps(question: str) -> bool:
    return bool(re.match(r"(?i)how (?:to|(?:do|can|should) (?:I|we|you))\b", question))


def wants_number(question: str) -> bool:
    return bool(_WANTS_NUMBER.search(question))


def separate_asks(question: str, language: Language) -> list[str]:
    """The questions that a message holds."""
    asks = [ask for ask in _NEXT_ASK.split(question) if Probe(ask, language).terms]
    return asks if asks and question.endswith(QUESTION_MARKS) else [question]
