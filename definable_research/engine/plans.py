"""A question split into sub-questions by code, for when there is no model or its plan is useless."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import product

from definable_research.core.language import Language, words
from definable_research.engine.probes import Probe, names
from definable_research.engine.queries import is_short, to_query

MAX_TOPICS = 12

# English phrasing. In other languages, punctuation and capitals do this work.
_REQUEST = re.compile(
    r"^(?:please )?(?:(?:compare|contrast|explain|describe|summari[sz]e|survey|research|tell me(?: more)? about"
    r"|(?:give me )?(?:an )?overview of|(?:what(?:'s| is| are) )?(?:the )?(?:main |key )?differences? between)\b)"
    r"|\b(?:compare[sd]?|differ|in terms of|with respect to|regarding)\b|\bworks?(?=\?| in )",
    re.IGNORECASE,
)
_OPEN = re.compile(
    r"^how (?:do|does|can|should|to)\b|^what (?:is|are) (?:an? )?[\w-]+(?: [\w-]+)?\??$"
    r"|\b(?:pros and cons|advantages|drawbacks|trade-?offs|limitations|best practices|options for|ways to)\b",
    re.IGNORECASE,
)
_REFERS_BACK = re.compile(
    r"^(?:and|but|also|what about|how about)\b|\b(?:it|its|they|their|them|he|his|him|she|her|that one|those)\b",
    re.IGNORECASE,
)
_RECENT = re.compile(
    r"\b(?:latest|newest|current(?:ly)?|recent(?:ly)?|now|today|this (?:week|month|year))\b", re.IGNORECASE
)
_THING = re.compile(r"\b[Tt]he (?:new |old |latest )?(\w+)")
_NEXT_ASK = re.compile(
    r"(?<=[?؟]) |(?<=？)|(?:,|, and| and) (?=(?:how|what|when|why) (?:many|much|long|is|are|was|will|do))"
)
_QUESTION_MARKS = ("?", "？", "؟")
_CONJUNCTIONS = frozenset({"and", "or", "vs", "versus", "&"})
_COMMAS = frozenset(",，、،")
_PIECE = re.compile(r"\w+(?:[-'’./]\w+)*[+#]*|[^\w\s]")


@dataclass(eq=False)
class Topic:
    """A sub-question, and the queries that were sent for it."""

    question: str
    queries: list[str]


@dataclass
class Plan:
    question: str
    topics: list[Topic] = field(default_factory=list)
    broad: bool = False
    """The topics stand apart, as in a survey. Otherwise they are steps towards one answer."""
    overview: bool = False
    """It asks for an account of a subject, which no one sentence can give."""
    recent: bool = False
    """Newer evidence should lead."""


def standalone(question: str, earlier_questions: Sequence[str], language: Language) -> str:
    """A follow-up, completed with the subject that it takes from the turns before."""
    own_names = names(question, language)
    terms = Probe(question, language).terms
    refers = _REFERS_BACK.search(question)
    terse = len(question.split()) <= 3 and len(terms) <= 4 and question.rstrip().endswith(_QUESTION_MARKS)
    terse = terse and not (own_names and len(terms) > 1)
    leans = terse or (refers and (not own_names or refers.start() == 0))
    if not earlier_questions or not leans or not is_short(question):
        return question
    before = to_query(standalone(earlier_questions[-1], earlier_questions[:-1], language), language)
    old_names = names(before, language)
    rest = _REQUEST.sub("", before)
    for name in old_names:
        rest = rest.replace(name, "")
    aspects = [word for word in words(rest) if language.weight(word) > 0.2]
    # A new name takes the old one's place. Anything else is asked about the old name.
    swaps = own_names and not _REFERS_BACK.search(question, 1)
    thing = [noun for noun in _THING.findall(rest) if language.weight(noun.lower()) > 0.2][:1]
    subject = " ".join(aspects if swaps else old_names or thing or aspects)
    return f"{question} ({subject})" if subject else question


def plan_locally(question: str, language: Language) -> Plan:
    text = to_query(question, language)
    plan = Plan(text, recent=bool(_RECENT.search(question)))
    asks = [ask for ask in _NEXT_ASK.split(text) if Probe(ask, language).terms]
    if (
        len(asks) > 1
        and text.endswith(_QUESTION_MARKS)
        and not any(ask[0].islower() and "?" in text[:-1] for ask in asks)
    ):
        plan.topics = [Topic(ask, [standalone(ask, asks[:1] * bool(i), language)]) for i, ask in enumerate(asks)]
    else:
        plan.topics = [Topic(part, [part]) for part in dict.fromkeys(_enumerate(text, language) or [text])]
        plan.overview = len(plan.topics) > 1 or is_open(question, language)
    plan.topics, plan.broad = plan.topics[:MAX_TOPICS], len(plan.topics) > 1
    return plan


def is_open(question: str, language: Language) -> bool:
    """Whether it asks for an account of a subject: "Explain X", "How does X work?", or just "X"."""
    bare_subject = (
        not question.rstrip().endswith((*_QUESTION_MARKS, ".", ":")) and len(Probe(question, language).terms) <= 4
    )
    is_question = language.code == "en" and re.match(r"(?i)wh(?:o|at|en|ere|ich)\b|how (?:many|much)", question)
    return bool(_REQUEST.match(question) or _OPEN.search(question) or (bare_subject and not is_question))


def gist(question: str) -> str:
    """A question without the words that only ask."""
    return _REQUEST.sub("", question).strip() or question


def _enumerate(question: str, language: Language) -> list[str]:
    """One sub-question for each item and aspect that a comparison or survey lists."""
    lists, rest = _lists(gist(question), language)
    if not 1 <= len(lists) <= 2 or len(rest) > 4:
        return []
    is_request = gist(question) != question or bool(re.search(r"\b(?:vs|versus)\b", question))
    has_aspects = any(len(items) > 2 for items in lists) or (len(lists) == 2 and not rest)
    # A statement that happens to hold a list is a claim to check, not a survey.
    is_statement = language.code == "en" and question.endswith(".") and not is_request
    is_choice = " or " in question and not is_request
    if is_statement or is_choice or not (is_request or has_aspects):
        return []
    return [" ".join([*choice, *rest]) for choice in product(*lists)]


def _lists(question: str, language: Language) -> tuple[list[list[str]], list[str]]:
    """The question's lists, such as "A, B and C", and its phrases that are in none."""
    phrases: list[str] = []
    joints: list[list[str]] = []  # what stands before each phrase
    between: list[str] = []
    for position, piece in enumerate(_PIECE.findall(question)):
        capital = position > 0 and piece[0].isupper()
        lower = piece.lower()
        if (lower in _CONJUNCTIONS and not piece.istitle()) or not (
            capital or sum(map(language.weight, words(piece))) > 0.11
        ):
            between.append(lower)
        elif phrases and not between and (piece[0].isdigit() or capital == phrases[-1].split()[-1][0].isupper()):
            phrases[-1] += f" {piece}"
        else:
            phrases.append(piece)
            joints.append(between)
            between = []

    # The lone word that closes a comma list is that language's "and".
    closers = {
        joint[0]
        for before, joint in zip(joints, joints[1:], strict=False)
        if language.code != "en" and len(before) == len(joint) == 1 and before[0] in _COMMAS
    }
    groups: list[list[str]] = []
    closed: list[bool] = []
    for phrase, joint in zip(phrases, joints, strict=True):
        conjoined = any(word in _CONJUNCTIONS or word in closers for word in joint[:2]) and len(joint) <= 3
        if groups and (conjoined or (len(joint) == 1 and joint[0] in _COMMAS and not closed[-1])):
            groups[-1].append(phrase)
            closed[-1] = conjoined
        else:
            groups.append([phrase])
            closed.append(False)
    is_list = [done or len(group) > 2 for group, done in zip(groups, closed, strict=True)]
    lists = [group for group, listed in zip(groups, is_list, strict=True) if listed]
    return lists, [phrase for group, listed in zip(groups, is_list, strict=True) if not listed for phrase in group]
