"""A question split into sub-questions by code, for when there is no model or its plan is useless."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import pairwise, product

from definable_research.core.language import Language, words
from definable_research.engine import phrasing
from definable_research.engine.follow_ups import standalone
from definable_research.engine.probes import Probe
from definable_research.engine.queries import to_query

MAX_TOPICS = 12
MAX_OTHER_PHRASES = 4  # beyond these, a list is a detail of the question rather than its point

_CONJUNCTIONS = frozenset({"and", "or", "vs", "versus", "&"})
_COMMAS = frozenset(",，、،")
_ONE_ANSWER = re.compile(r" or |\d{4}|\b(?:[Bb]oth|the same)\b")
_PIECE = re.compile(r"\w+(?:[-'’./]\w+)*[+#]*|[^\w\s]")


@dataclass(eq=False)
class Topic:
    """A sub-question, and the query that is sent for it."""

    question: str
    query: str


@dataclass
class Plan:
    question: str
    topics: list[Topic] = field(default_factory=list)
    broad: bool = False
    """The topics stand apart, as in a survey. Otherwise they are steps towards one answer."""
    overview: bool = False
    """It asks for an account of a subject, which no one sentence can give."""
    replaced: "Plan | None" = None
    """Code's own plan, to go back to if the model that replaced it proves unreliable."""
    recent: bool = False
    """Newer evidence should lead."""

    @property
    def is_chain(self) -> bool:
        """Whether it seeks one answer, in one step or several."""
        return not self.broad and not self.overview


def adds_words(topics: Iterable[Topic], question: str, language: Language) -> bool:
    """Whether the topics say anything that the question does not."""
    asked = Probe(question, language).terms
    return any(not asked.issuperset(Probe(f"{t.question} {t.query}", language).main_terms) for t in topics)


def plan_locally(question: str, language: Language) -> Plan:
    text = to_query(question, language)
    asks = phrasing.separate_asks(text, language)
    if len(asks) > 1:
        topics = [Topic(ask, standalone(ask, asks[:1] * bool(i), language)) for i, ask in enumerate(asks)]
    else:
        topics = [Topic(part, part) for part in dict.fromkeys(_enumerate(text, language) or [text])]
    overview = len(asks) == 1 and (len(topics) > 1 or phrasing.is_open(question, language))
    return Plan(text, topics[:MAX_TOPICS], len(topics) > 1, overview, recent=phrasing.wants_recent(question))


def _enumerate(question: str, language: Language) -> list[str]:
    """One sub-question for each item and aspect that a comparison or survey lists."""
    lists, rest = _lists(_spaced(phrasing.gist(question), language), language)
    if not 1 <= len(lists) <= 2 or len(rest) > MAX_OTHER_PHRASES:
        return []
    has_aspects = any(len(items) > 2 for items in lists) or (len(lists) == 2 and not rest)
    # A statement that happens to hold a list is a claim to check, and a choice, date or match asks for one answer.
    is_statement = language.code == "en" and question.endswith(".") and not phrasing.is_open(question, language)
    is_survey = has_aspects and not is_statement and not _ONE_ANSWER.search(question)
    if not is_survey and not phrasing.is_comparison(question):
        return []
    return [" ".join([*choice, *rest]) for choice in product(*lists)]


def _spaced(question: str, language: Language) -> str:
    """Where a script has no spaces, its one-character stop words mark the ends of a list's items."""
    if "、" not in question:
        return question
    return "".join(
        f" {char} " if char in language.stopwords and _ends_item(question, at) else char
        for at, char in enumerate(question)
    )


def _ends_item(question: str, at: int) -> bool:
    since_comma = at - question.rfind("、", 0, at)
    return "、" in question[:at] and since_comma > 2 and not question[at].isascii()


def _phrases(question: str, language: Language) -> tuple[list[str], list[list[str]]]:
    """The runs of words that say something, and what stands before each."""
    phrases: list[str] = []
    joints: list[list[str]] = []
    between: list[str] = []
    pieces = _PIECE.findall(question)
    for position, (piece, following) in enumerate(pairwise([*pieces, ""])):
        opens_list = following in _CONJUNCTIONS or following in _COMMAS
        capital = piece[0].isupper() and (position > 0 or opens_list or piece.lower() not in language.stopwords)
        if piece in _CONJUNCTIONS or not (capital or sum(map(language.weight, words(piece))) > 0.11):
            between.append(piece.lower())
        # A word that comes twice is the noun that the items share: "Solar power vs wind power".
        elif phrases and not between and (pieces.count(piece) > 1 or _extends(phrases[-1], piece, language)):
            phrases[-1] += f" {piece}"
        else:
            phrases.append(piece)
            joints.append(between)
            between = []
    return phrases, joints


def _extends(phrase: str, piece: str, language: Language) -> bool:
    if piece[0].isdigit() or len(piece) == 1:  # Python 3.12, vitamin D
        return True
    # Outside English, a first word with a capital is as likely to be the verb.
    return piece[0].isupper() == phrase.split()[-1][0].isupper() and (language.code == "en" or piece.islower())


def _lists(question: str, language: Language) -> tuple[list[list[str]], list[str]]:
    """The question's lists, such as "A, B and C", and its phrases that are in none."""
    phrases, joints = _phrases(question, language)
    # The lone word that closes a comma list is that language's "and".
    conjunctions = _CONJUNCTIONS | {
        joint[0]
        for before, joint in pairwise(joints)
        if language.code != "en" and len(before) == len(joint) == 1 and before[0] in _COMMAS
    }
    groups: list[list[str]] = []
    closed: list[bool] = []
    for phrase, joint in zip(phrases, joints, strict=True):
        conjoined = not conjunctions.isdisjoint(joint[:2]) and len(joint) <= 3
        if groups and (conjoined or (len(joint) == 1 and joint[0] in _COMMAS and not closed[-1])):
            groups[-1].append(phrase)
            closed[-1] = conjoined
        else:
            groups.append([phrase])
            closed.append(False)
    lists = [group for group, done in zip(groups, closed, strict=True) if done or len(group) > 2]
    return lists, [phrase for group in groups if group not in lists for phrase in group]
