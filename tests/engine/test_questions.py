"""What leaves for a search provider, whatever is typed or pasted."""

import asyncio
import time

import pytest

from definable_research import DeepResearchConfig, Message
from definable_research.testing import StaticSearch
from tests.engine.world import LOOKUP, PAGES, Mind, assert_promises, engine, keeping, planned, research

# Made-up secrets: the text around each, and the part that must not leave.
SECRETS = {
    "openai": ("sk-proj-{}", "Qm7vTz2LpX9aRw4KdN8sYb3Hc"),
    "github": ("ghp_{}", "wJalrXUtnFEMIqKMDENGbPxRfiCYzzKEYabcd"),
    "google": ("AIza{}", "SyD-kQw_ErTyUiOpAsDfGhJ-kLzXcVbNmQw"),
    "aws id": ("AKIA{}", "QWERTYUIOPASDFGH"),
    "aws secret": ("{}", "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY"),
    "slack": ("xoxb-2048-{}", "qwErtyUiopAsdfGh"),
    "hex": ("{}", "9f86d081884c7d659a2feaa0c55ad015"),
    "uuid": ("{}", "3f2b8c1e-7a4d-4e9b-b6c5-0d1e2f3a4b5c"),
    "jwt": ("eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiJhbm4ifQ.{}", "SflKxwRJSMeKKF_QTfwpMeJf-POkyJV_adQssw5c"),
    "bearer": ("Authorization: Bearer {}", "mF_9.B5f-4.1JqM"),
    "variable": ("DB_PASSWORD={}", "correcthorse"),
    "json": ('{{"api_key": "{}"}}', "plumtreeriver"),
    "yaml": ("password: {}", "Tr0ub4dor"),
    "flag": ("--password {}", "hunter2x"),
    "prose": ("my API key is {}", "k8Zq2mVx7Lp4"),
    "address": ("postgres://app:{}@db.example/shop", "tigerlily"),
    "address without user": ("redis://:{}@cache:6379", "tigerlily"),
    "curl": ("curl -u admin:{}", "Tr0ub4dor"),
    "pem": ("-----BEGIN PRIVATE KEY-----\n{}\n-----END PRIVATE KEY-----", "MIIEvQIBADANBgkqhkiG"),
    "beside chinese": ("密钥sk-{}无效", "Qm7vTz2LpX9aRw4KdN8sYb3Hc"),
    "soft hyphen": ("sk-Qm7vTz\u00ad{}", "2LpX9aRw4KdN8sYb3Hc"),
}


@pytest.mark.parametrize("kind", SECRETS)
async def test_a_key_in_a_question_reaches_no_provider_event_or_result(kind):
    around, secret = SECRETS[kind]
    search, model = StaticSearch(PAGES), Mind("no", "no")
    question = f"Why does Heronbase reject {around.format(secret)} at login?"
    events = [event.model_dump_json() async for event in engine(search, model).arun_stream(question)]
    assert "heronbase" in search.queries[0].lower()
    assert secret[-8:].lower() not in str([search.queries, model.shown, events]).lower()


@pytest.mark.parametrize(
    "question",
    [
        "What changed between Python 3.12.4 and 3.13.0rc2?",
        "Is OpenSSH 9.6p1 affected by CVE-2024-6387?",
        "Was regelt das Rindfleischetikettierungsüberwachungsaufgabenübertragungsgesetz von 1999?",
        "How does password reset in Django 5 expire?",
        "primary key: how to choose",
        "What is the context window of claude-3-5-sonnet-20241022?",
        "Is TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256 still safe?",
        "Does Rust support x86_64-unknown-linux-musl?",
        "How much memory does Qwen3-235B-A22B-Instruct-2507 need?",
        "Why does hf_hub_download hang?",
        "What does sorted(names, key=len) return?",
        "Who wrote ISBN 978-0-13-468599-1?",
        "What was Norway's inflation in 2021 2022 2023?",
        "What does AWSLambdaS3ExecutionRole allow?",
    ],
)
async def test_an_ordinary_question_is_searched_whole(question):
    search = StaticSearch([])
    await research(question, search)
    assert search.queries[0] == question


EMAIL = """From: Dana Whitlock <dana.whitlock@harbourline.example>
Subject: nightly job broken again

Hi team, the nightly export has failed since Tuesday and the customer is getting impatient. Call me on +44 7700 900123.

Traceback (most recent call last):
  File "/home/dwhitlock/jobs/export.py", line 41, in <module>
    connect("heronbase://etl:tigerlily@db.internal/shop", api_key="sk-live-Qm7vTz2LpX9aRw4KdN8sYb3Hc")
heronbase.errors.ReplicationSlotError: replication slot is already active

Why does Heronbase say that the replication slot is already active?"""


@pytest.mark.parametrize("model", [None, Mind(planned(EMAIL), keeping("Heronbase"))], ids=["no model", "parrot"])
async def test_a_pasted_message_leaves_only_as_short_queries_on_its_subject(model):
    search = StaticSearch(PAGES)
    await research(EMAIL, search, model)
    assert all(word in search.queries[0].lower() for word in ("heronbase", "replication", "slot"))
    assert max(len(query.split()) for query in search.queries) <= 12
    assert [
        word for word in ("tigerlily", "qm7v", "harbourline", "900123") if word in str(search.queries).lower()
    ] == []


async def test_a_question_with_a_second_line_keeps_its_names_and_versions():
    search = StaticSearch([])
    await research("Is Python 3.9 faster than Go?\nThanks!", search)
    assert all(word in search.queries[0].lower().replace("?", "").split() for word in ("python", "3.9", "go"))


@pytest.mark.parametrize(
    "question", ["sk-proj-Qm7vTz2LpX9aRw4KdN8sYb3Hc", "Who is it?", "7", "a\x00b\x1b[2J \ud83d?", "<b>&", "Compare and"]
)
@pytest.mark.parametrize("form", ["xml", "markdown"])
async def test_a_question_with_little_in_it_still_gives_a_sound_result(question, form):
    assert (await research(question, context_format=form)).status != "complete"


ODD = {
    "one word": "a" * 190_000,
    "digits": "1" * 190_000 + "x",
    "dots": "a." * 95_000,
    "dashes": "a1-" * 63_000,
    "brackets": "(a. " * 47_000,
    "keys": "key: " * 38_000,
    "spaces": "a" + " " * 190_000 + "b",
    "chinese": "青川大桥全长多少米" * 21_000,
    "names": " ".join(f'"Title {n}" by Author{n},' for n in range(3_000)),
    "prose": f"{LOOKUP} I ask because of a report that I read. " * 2_000,
}


@pytest.mark.parametrize("kind", ODD)
async def test_a_huge_question_neither_hangs_nor_blocks_the_loop(kind):
    search = StaticSearch(PAGES)
    run = asyncio.create_task(
        engine(search, Mind("no", "no")).arun(ODD[kind], history=[Message(role="user", content="Hi")])
    )
    started = last = time.process_time()  # CPU time, so that a busy machine does not count
    longest = 0
    while not run.done():
        await asyncio.sleep(0.005)
        longest, last = max(longest, time.process_time() - last), time.process_time()
    assert (longest < 1, last - started < 5) == (True, True)
    assert_promises(run.result(), DeepResearchConfig())
    assert all(len(query) <= 300 for query in search.queries)
