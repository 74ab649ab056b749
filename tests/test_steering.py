import threading

import pytest

from definable_research import ConfigurationError, DeepResearch, DeepResearchConfig, ModelError, SearchResult
from definable_research.steering import Steering
from definable_research.testing import StaticSearch
from tests.reports.evidence import Writer

VAGUE, MEANT = "How fast is a jaguar?", "How fast does the jaguar cat run?"
PLAN = {"queries": ["jaguar speed"], "sub_questions": ["How fast does a jaguar run?"]}


def steering(settings=None, **replies):
    replies = {"Unclear": {"questions": ["Cat or car?", "Where?"]}, "Restated": {"question": MEANT}} | replies
    search = StaticSearch([SearchResult("https://cats.example/", "Jaguar", content="The jaguar cat runs at 80 km/h.")])
    model = Writer(SearchPlan=PLAN, **replies)
    return Steering(DeepResearch(model, search, DeepResearchConfig(**settings or {}))), model, search


async def test_answers_become_part_of_the_question():
    steer, model, search = steering()

    def answer(question):
        assert threading.current_thread() is not threading.main_thread()
        return {"Cat or car?": "the <cat>"}.get(question)

    assert await steer.clarify(VAGUE, answer) == MEANT
    assert "<asked>Cat or car?</asked><answer>the &lt;cat&gt;</answer>" in model.asked("Restated")[0]
    assert "Where?" not in model.asked("Restated")[0]
    assert search.queries == []


async def test_answers_survive_a_failed_model():
    steer, _, _ = steering(Restated=ModelError("down"))

    async def answer(question):
        return "cat" if "car" in question else " "

    assert await steer.clarify(VAGUE, answer) == f"{VAGUE} (Cat or car? cat)"
    assert [(failure.target, failure.reason) for failure in steer.failures] == [("restate", "down")]


@pytest.mark.parametrize(("reply", "failures"), [({"questions": []}, 0), ("no JSON", 1), (ModelError("down"), 1)])
async def test_with_nothing_to_ask_the_question_stands(reply, failures):
    steer, model, _ = steering(Unclear=reply)
    assert await steer.clarify(VAGUE, pytest.fail) == VAGUE
    assert (len(model.requests), len(steer.failures)) == (1, failures)


async def test_questions_are_few_and_plain():
    steer, _, _ = steering(Unclear={"questions": ["A\x1b?", "A?", " ", "B\n?", "C?", "D?"]})
    assert await steer.questions(VAGUE) == ["A?", "B ?", "C?"]


async def test_mistakes_are_named():
    with pytest.raises(ConfigurationError, match="need a model"):
        await Steering(DeepResearch(search_provider=StaticSearch([]))).questions(VAGUE)
    with pytest.raises(ConfigurationError, match="empty"):
        await steering()[0].questions(" ")


async def test_each_step_spends_from_the_one_limit():
    steer, _, search = steering({"max_cost": 5, "prices": {"writer": {"input": 0, "output": 1000}}})
    plan = await steer.plan(await steer.clarify(VAGUE, lambda question: "cat"))
    assert (plan, search.queries) == (["How fast does a jaguar run?"], [])
    assert steer.researcher.config.max_cost == pytest.approx(5 - 3 * 0.01)
    result = await steer.researcher.arun(MEANT, sub_questions=plan)
    assert (result.sub_questions, "80 km/h" in result.context) == (plan, True)


async def test_an_empty_restatement_is_a_failure():
    steer, _, _ = steering(Restated={"question": " "})
    assert await steer.restate(VAGUE, {"Cat or car?": "cat"}) == f"{VAGUE} (Cat or car? cat)"
    assert [failure.target for failure in steer.failures] == ["restate"]
