"""Reading a model's reply, and planning without one."""

import pytest

from definable_research import Message, ModelError
from definable_research.engine.asking import parse_reply
from definable_research.engine.compression import Selection
from definable_research.engine.phrasing import is_claim
from tests.engine.world import LOOKUP, engine


@pytest.mark.parametrize(
    "text",
    [
        '{"keep": [2, 5]}',
        'Sure! {"note": "x"} ```json\n{\n  "keep": ["2", 5], "extra": 1}\n``` Anything else?',
        '<think>{"keep": [9]}</think>{"keep": [2, 5]}',
        '{"selection": {"keep": [2, 5]}}',
        '{"keep": [2, null, "five", 5], "same": null, "subjects": [{"sentence": 2}, 7]}',
        '{"keep": [2, 5], "missing": [{"sub_question": 1, "query": "half a wo',
        '{"keep": [2, 5, 1',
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
        ("Compare Go and Rust on speed", ["Go speed", "Rust speed"]),
        ("Compare C++ and C# on speed and safety", ["C++", "C++", "C#", "C#"]),
        ("Compare the US and the UK on inflation", ["US inflation", "UK inflation"]),
        ("Compare vitamin A and vitamin D", ["vitamin A", "vitamin D"]),
        ("Compare Python 3.12 and Python 3.13", ["Python 3.12", "Python 3.13"]),
        ("Compare the cost of living in Oslo and Bergen", ["Oslo cost living", "Bergen cost living"]),
        ("Who designed the Eiffel Tower? How tall is it?", ["designed Eiffel", "tall Eiffel"]),
        ("Vergleiche Berlin, Hamburg und München", ["Berlin", "Hamburg", "München"]),
        ("Сравни Python, Java и Go", ["Python", "Java", "Go"]),
        ("比较北京、上海和深圳的房价", ["北京", "上海", "深圳"]),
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
        "Explain supply and demand",
        "What did Roe vs Wade decide?",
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
        (["Tell me about the Fairphone 5", "And its price?"], ["Fairphone 5", "price"]),
        (["What is the population of Oslo?", "What about Bergen?"], ["population", "Bergen"]),
        (["Who is Ingrid Solheim?", "Where was she born?"], ["Ingrid Solheim", "born"]),
        (["What is Heronbase?", "Does it run on Windows?"], ["Heronbase", "Windows"]),
        (["What is Heronbase?", "Thanks!", "How much does it cost?"], ["Heronbase", "cost"]),
        (["Was ist Heronbase?", "Und wie viel kostet es?"], ["Heronbase", "kostet"]),
        (["青川大桥有多长？", "它是什么时候建成的？"], ["青川", "建成"]),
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
        "What is inflation?",
        "How long does it take to boil an egg?",
        "Why do cats knead their owners?",
    ],
)
async def test_a_new_question_takes_nothing_from_the_conversation(question):
    assert await completed(LOOKUP, question) == question


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The bridge opened in 2018.", True),
        ("When did the bridge open?", False),
        ("Tell me when the bridge opened.", False),
        ("The bridge is new. I want to know who built it.", False),
        ("bridge opening date", False),
    ],
)
def test_a_claim_is_told_from_a_request(text, expected):
    assert is_claim(text) == expected
