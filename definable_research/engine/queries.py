"""What may leave for a search provider: a few words, never a pasted message or anything shaped like a key."""

import re
from collections import Counter

from definable_research.core.language import Language, words
from definable_research.core.text import one_line
from definable_research.engine.probes import Probe

MAX_QUERY_WORDS = 40
MAX_QUERY_CHARS = 300
KEYWORDS = 10

_SECRET = re.compile(
    r"""
      -----BEGIN[ A-Z]+-----.*?(?:-----END[ A-Z]+-----|$)
    | (?i:(?:key|token|secret|passw(?:or)?d|pwd|authorization)["']?\ ?[=:]\ ?["']?(?:bearer\ |basic\ )?)
      (?:(?<=[="'])|(?=[^\s]{0,40}[\d_@!\#$%]))[^\s"',;]+
    | (?i:\b(?:bearer|password\ is|password)\ )(?=[^\s]{0,40}\d)[^\s]{6,}
    | (?<=://)[^\s/@:]{1,200}:[^\s/@]{1,200}@
    | \b(?:[sprg]s?k|gh[pousr]|github_pat|xox[a-z]|hf|tvly|glpat)[-_][\w-]{12,}
    | \bA[KS]IA[A-Z0-9]{16}\b
    | (?<![\w+/=-])(?=[\w+/=-]{0,200}?\d[A-Za-z]+\d)[\w+/=-]{20,}
    | (?<![\w-])(?=[\w-]{0,200}?\d)(?=[\w-]{0,200}?[A-Za-z])[\w-]{0,40}?[A-Za-z0-9]{20,}[\w-]*
    """,
    re.VERBOSE | re.DOTALL | re.ASCII,
)
# Addresses, home folders and long numbers identify people, and are no help to a search.
_PERSONAL = re.compile(
    r"(?<![\w.+-])[\w.+-]+@[\w-]+\.[\w.]+|(?:/home/|/Users/|[A-Z]:\\)\S+|\?\w+=\S+|\+?\b(?:\d[ -]?){11,}\b", re.ASCII
)


def redact(text: str) -> str:
    return _SECRET.sub("…", text)


def is_short(text: str) -> bool:
    """Whether this is a question that someone might type into a search box."""
    return "\n" not in text.strip() and len(text) <= MAX_QUERY_CHARS and len(text.split()) <= MAX_QUERY_WORDS


def to_query(text: str, language: Language) -> str:
    """The text itself if it is short, and otherwise its keywords."""
    safe = _PERSONAL.sub(" ", _SECRET.sub(" ", text))
    return one_line(safe) if is_short(safe) else keywords(safe, language)


def keywords(text: str, language: Language) -> str:
    """The words that say most about a long message. What it asks, or else how it starts and ends, counts most."""
    sentences = [sentence for line in text.splitlines() for sentence in language.sentences(line)]
    asks = [sentence for sentence in sentences if sentence.endswith(("?", "？", "؟"))]
    stressed = set(words(" ".join([*asks[-2:] * 2, *sentences[:1], *sentences[-1:]])))
    asked = set(words(" ".join(asks[-2:])))
    counts = Counter(word for word in words(text) if 1 < len(word) <= 30 and word not in language.stopwords)

    def importance(word: str) -> float:
        return min(language.weight(word), 0.8) * (min(counts[word], 4) + (word in stressed) + 2 * (word in asked))

    best = set(sorted(counts, key=importance, reverse=True)[:KEYWORDS])
    return " ".join(word for word in counts if word in best)


def is_repeat(query: Probe, asked: Probe) -> bool:
    """Whether a query only rewords one that was already asked."""
    same_numbers = all(term in asked.terms for term in query.terms if term.isdigit())
    return same_numbers and min(query.share_in(asked.terms), asked.share_in(query.terms)) > 0.85
