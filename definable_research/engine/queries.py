"""What may leave for a search provider: a few words, never a pasted message or anything shaped like a key."""

import re
from collections import Counter

from definable_research.core.language import Language, words
from definable_research.core.text import count_tokens, one_line, printable
from definable_research.engine.probes import QUESTION_MARKS, Probe

MAX_QUERY_WORDS = 40
MAX_QUERY_CHARS = 300
MAX_WORDS_OVER_LINES = 25  # a question and a line of thanks, but not a letter
KEYWORDS = 10

_VALUE = r"""[^\s"',;]"""
_SECRET = re.compile(
    rf"""
      -----BEGIN[ A-Z]+-----.*?(?:-----END[ A-Z]+-----|$)
    | \beyJ[\w-]+\.[\w-]+\.[\w-]*
    | \b(?:AIza[\w-]{{30,}}|A[KS]IA[A-Z0-9]{{16}}\b|sk-[A-Za-z0-9]{{20,}}|xox[a-z]-[\w-]{{10,}})
    | (?<=://)[^\s/@:]{{0,200}}:[^\s/@]{{1,200}}@
    | (?<=\ -u\ )[^\s:]{{1,200}}:\S+
    | (?i:(?:[a-z][_-]key|apikey|token|secret|passw(?:or)?d|pwd)["']?(?:\ ?=\ ?["']?|:\ ?["'])){_VALUE}{{4,}}
    | (?i:(?:key|token|secret|passw(?:or)?d|pwd)(?:["']?\ ?[=:]\ ?["']?|\ is\ )|\b(?:bearer|basic|password)\ )
      (?={_VALUE}{{0,40}}(?:\d[A-Za-z]|[@!\#$%]\w)|{_VALUE}{{5,40}}\d){_VALUE}{{6,}}
    """,
    re.VERBOSE | re.DOTALL | re.ASCII,
)
_LONG_TOKEN = re.compile(r"[\w+/=-]{16,}", re.ASCII)
# Addresses, home folders and phone or card numbers identify people, and are no help to a search.
_PERSONAL = re.compile(
    r"(?<![\w.+-])[\w.+-]+@[\w-]+\.[\w.]+|(?:/home/|/Users/|[A-Z]:\\)\S+|\?\w+=\S+"
    r"|\+\d(?:[ -]?\d){8,}|(?<![\d-])(?!97[89]|(?:19|20)\d\d\b)\d(?:[ -]?\d){10,}\b",
    re.ASCII,
)
_PIECE = re.compile(r"\w+(?:[.-]\w+)*[+#]*")
_MARKED = re.compile(r"\w+[+#]+|\b\d[\d.]*\b|(?i:^(?:who|when|where|why|how \w+)\b)")


def redact(text: str, mask: str = "…") -> str:
    hidden = _SECRET.sub(mask, printable(text))
    return _LONG_TOKEN.sub(lambda token: mask if _is_random(token[0]) else token[0], hidden)


def _is_random(token: str) -> bool:
    """Names made of words take few tokens for their length, and random characters take many."""
    if re.fullmatch(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", token, re.IGNORECASE):
        return True
    runs = [run[:200] for run in re.split(r"[-_=]", token[:1000]) if len(run) >= 16 and not run.isdigit()]
    return any(len(run) < 2.4 * count_tokens(run) and not (run.isalpha() and run[1:].islower()) for run in runs)


def is_short(text: str) -> bool:
    """Whether this is a question that someone might type into a search box."""
    most = MAX_WORDS_OVER_LINES if "\n" in text.strip() else MAX_QUERY_WORDS
    return len(text) <= MAX_QUERY_CHARS and len(text.split()) <= most and text.strip().count("\n") <= 2


def to_query(text: str, language: Language) -> str:
    """The text itself if it is short, and otherwise its keywords."""
    safe = _PERSONAL.sub(" ", redact(text, " "))
    return one_line(safe) if is_short(safe) else keywords(safe, language)


def keywords(text: str, language: Language) -> str:
    """The words that say most about a long message. What it asks, or else how it starts and ends, counts most."""
    sentences = [sentence for line in text.splitlines() for sentence in language.sentences(line)]
    asks = [sentence for sentence in sentences if sentence.endswith(QUESTION_MARKS)][-2:]
    asked, at_ends = (set(_pieces(" ".join(part))) for part in (asks, sentences[:1] + sentences[-1:]))
    counts = Counter(piece for piece in _pieces(text) if len(piece) <= 30)

    def importance(piece: str) -> float:
        weight = min(max(map(language.weight, words(piece)), default=0), 0.8)
        if piece in asked and not piece.islower() and not any(ask.startswith(piece) for ask in asks):
            weight = 0.8  # a name or a version, however short
        return weight * (min(counts[piece], 4) + (piece in at_ends) + 3 * (piece in asked))

    best = set(sorted(filter(importance, counts), key=importance, reverse=True)[:KEYWORDS])
    return " ".join({piece.lower(): piece for piece in counts if piece in best}.values())


def _pieces(text: str) -> list[str]:
    """Words as they were written, with scripts that have no spaces cut into pairs."""
    return [part for piece in _PIECE.findall(text) for part in ([piece] if len(words(piece)) <= 4 else words(piece))]


def is_repeat(query: Probe, asked: Probe) -> bool:
    """Whether a query only rewords one that was already asked. Another number or question word makes it new."""
    marks, old_marks = ({mark.lower() for mark in _MARKED.findall(probe.text)} for probe in (query, asked))
    return marks <= old_marks and min(query.share_in(asked.terms), asked.share_in(query.terms)) > 0.85
