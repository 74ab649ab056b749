"""Reading a model's reply, and planning without one."""

import pytest

from definable_research import Message, ModelError
from definable_research.engine.asking import parse_reply
from definable_research.engine.compression import Selection
from tests.engine.world import LOOKUP, engine

DROPPED = pytest.mark.xfail(
    strict=True, reason="an item that is short, a stop word or set in lower case is lost from its list"
)
UNSPLIT = pytest.mark.xfail(strict=True, reason="a list in a script without spaces is not split")
TORN = pytest.mark.xfail(strict=True, reason="one subject is torn in two")
LOST = pytest.mark.xfail(strict=True, reason="the subject of the conversation is lost, in whole or in part")
POLLUTED = pytest.mark.xfail(strict=True, reason="any pronoun, or any question of three words, is taken to refer back")


@pytest.mark.parametrize(
    "text",
    [
        '{"keep": [2, 5]}',
        'Sure! {"note": "x"} ```json\n{\n  "keep": ["2", 5], "extra": 1}\n``` Anything else?',
        '<think>{"keep": [9]}</think>{"keep": [2, 5]}',
        '{"selection": {"keep": [2, 5]}}',
        '{"keep": [2, null, "five", 5], "same": null, "subjects": [{"sentence": 2}, 7]}',
        '{"keep": [2, 5], "missing": [{"sub_question": 1, "query": "half a wo',
        pytest.param(
            '{"keep": [2, 5, 1',
            marks=pytest.mark.xfail(strict=True, reason="the first digit of a cut number is taken for a choice"),
        ),
    ],
    ids=["plain", "prose", "think", "nested", "bad parts", "cut string", "cut number"],
)
def test_what_is_sound_in_a_reply_is_kept(text):
    assert parse_reply(text, Selection) == Selection(keep=[2, 5])


@pytest.mark.parametrize(
    "text", ["", "{}", "[2, 5]", '{"keep": null}', '<think>{"keep": [9]}', '{"a":' * 5000], ids=range(6)
)
def test_a_reply_with_nothing_sound_is_an_error(text):
    with pytest.raises(ModelError, match="reply"):
        parse_reply(text, Selection)


@pytest.mark.parametrize(
    ("question", "parts"),
    [
        ("Compare React and Vue.", ["React", "Vue"]),
        ("Kafka vs RabbitMQ vs NATS", ["Kafka", "RabbitMQ", "NATS"]),
        ("What is the difference between TCP and UDP?", ["TCP", "UDP"]),
        pytest.param("Compare Go and Rust on speed", ["Go speed", "Rust speed"], marks=DROPPED),
        pytest.param("Compare C++ and C# on speed and safety", ["C++", "C++", "C#", "C#"], marks=DROPPED),
        ("Compare the US and the UK on inflation", ["US inflation", "UK inflation"]),
        pytest.param("Compare vitamin A and vitamin D", ["vitamin A", "vitamin D"], marks=DROPPED),
        ("Compare Python 3.12 and Python 3.13", ["Python 3.12", "Python 3.13"]),
        ("Compare the cost of living in Oslo and Bergen", ["Oslo cost living", "Bergen cost living"]),
        ("Who designed the Eiffel Tower? How tall is it?", ["designed Eiffel", "tall Eiffel"]),
        ("Vergleiche Berlin, Hamburg und München", ["Berlin", "Hamburg", "München"]),
        ("Сравни Python, Java и Go", ["Python", "Java", "Go"]),
        pytest.param("比较北京、上海和深圳的房价", ["北京", "上海", "深圳"], marks=UNSPLIT),
    ],
)
async def test_a_question_is_split_into_its_parts(question, parts):
    plan = await engine().aplan(question)
    assert len(plan) == len(parts), plan
    assert all(word in query for query, part in zip(plan, parts, strict=True) for word in part.split()), plan
    assert not any(other in query for query, part in zip(plan, parts, strict=True) for other in set(parts) - {part})


@pytest.mark.parametrize(
    "question",
    [
        "Who wrote Pride and Prejudice?",
        "What is the capital of Trinidad and Tobago?",
        "Who directed The Good, the Bad and the Ugly?",
        pytest.param("Explain supply and demand", marks=TORN),
        pytest.param("What did Roe vs Wade decide?", marks=TORN),
    ],
)
async def test_one_thing_with_a_conjunction_in_its_name_is_not_split(question):
    assert await engine().aplan(question) == [question]


async def completed(*turns):
    return " ".join(await engine().aplan(turns[-1], history=[Message(role="user", content=t) for t in turns[:-1]]))


@pytest.mark.parametrize(
    ("turns", "wanted"),
    [
        (["Tell me about Heronbase", "Is it open source?", "And its price?"], ["Heronbase", "price"]),
        pytest.param(["Tell me about the Fairphone 5", "And its price?"], ["Fairphone 5", "price"], marks=LOST),
        (["What is the population of Oslo?", "What about Bergen?"], ["population", "Bergen"]),
        (["Who is Ingrid Solheim?", "Where was she born?"], ["Ingrid Solheim", "born"]),
        pytest.param(["What is Heronbase?", "Does it run on Windows?"], ["Heronbase", "Windows"], marks=LOST),
        pytest.param(["What is Heronbase?", "Thanks!", "How much does it cost?"], ["Heronbase", "cost"], marks=LOST),
        pytest.param(["Was ist Heronbase?", "Und wie viel kostet es?"], ["Heronbase", "kostet"], marks=LOST),
        pytest.param(["青川大桥有多长？", "它是什么时候建成的？"], ["青川", "建成"], marks=LOST),
    ],
    ids=["third turn", "model number", "swap", "pronoun", "pronoun and name", "after thanks", "german", "chinese"],
)
async def test_a_follow_up_takes_its_subject_from_the_conversation(turns, wanted):
    query = await completed(*turns)
    assert all(word in query for word in wanted), query


@pytest.mark.parametrize(
    "question",
    [
        "Who founded Norvane Energy?",
        "What is Kubernetes?",
        pytest.param("What is inflation?", marks=POLLUTED),
        pytest.param("How long does it take to boil an egg?", marks=POLLUTED),
        pytest.param("Why do cats knead their owners?", marks=POLLUTED),
    ],
)
async def test_a_new_question_takes_nothing_from_the_conversation(question):
    assert await completed(LOOKUP, question) == question
