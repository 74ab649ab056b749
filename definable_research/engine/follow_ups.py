"""A follow-up question, completed by code with the subject that it takes from the conversation."""

import re
from collections.abc import Sequence

from definable_research.core.language import Language
from definable_research.engine.phrasing import gist
from definable_research.engine.probes import QUESTION_MARKS, Probe, names
from definable_research.engine.queries import is_short, to_query

# English phrasing. In other languages, a question leans on the conversation if it says too little by itself.
_CONTINUES = re.compile(r"(?:and|but|also|what about|how about)\b", re.IGNORECASE)
_PRONOUN = re.compile(
    r"\b(?:it(?! (?:\w+ )?to )|its|they|their|them|he|his|him|she|her|th(?:at|is) one|those|that(?= \w+\?))\b",
    re.IGNORECASE,
)
_THING = re.compile(r"\b[Tt]he (?:new |old |latest )?(\w+)")


def standalone(question: str, earlier_questions: Sequence[str], language: Language) -> str:
    # "Thanks!" has no subject to lend.
    earlier = [text for text in earlier_questions if text.rstrip().endswith(QUESTION_MARKS) or len(text) > 12]
    if not earlier or not is_short(question) or not _leans(question, language):
        return question
    before = gist(to_query(standalone(earlier[-1], earlier[:-1], language), language))
    old_names = names(before, language)
    rest = re.sub("|".join(map(re.escape, old_names)), "", before)
    aspects = Probe(rest, language).main_words
    if language.code == "en" and names(question, language) and not _PRONOUN.search(question):
        subject = aspects  # a new name takes the old one's place
    else:
        subject = old_names or [noun for noun in _THING.findall(rest) if noun in aspects][:1] or aspects
    return f"{question} ({' '.join(subject)})" if subject else question


def _leans(question: str, language: Language) -> bool:
    main_words = Probe(question, language).main_words
    if language.code != "en":
        return len(main_words) <= (3 if language.code in ("zh", "ja") else 2) and not _is_named(question, language)
    if _CONTINUES.match(question):
        return True
    if pronoun := _PRONOUN.search(question):
        # Only a pronoun with nothing before it to mean, bar a verb, can mean something outside the question.
        before = question[: pronoun.start()]
        return not names(before, language) and len(Probe(before, language).main_words) <= 1
    return len(question.split()) <= 2 and question.rstrip().endswith("?")


def _is_named(question: str, language: Language) -> bool:
    return any(Probe(name, language).total > 0.8 for name in names(question, language))
