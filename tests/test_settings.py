import json

import pytest

from definable_research import AnthropicChat, ConfigurationError, DeepResearchConfig, OpenAIChat
from definable_research.settings import load_engine, parse_assignment


@pytest.fixture
def toml(tmp_path):
    def write(text, name="research.toml"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return write


@pytest.fixture
def variables(monkeypatch):
    def set_all(**values):
        for name, value in values.items():
            monkeypatch.setenv(f"DEFINABLE_RESEARCH_{name}", value)

    return set_all


def test_arguments_beat_variables_which_beat_the_file(toml, variables):
    variables(MAX_WAVES="2", MAX_SOURCES="20")
    config = load_engine(toml("max_waves = 1\nmax_sources = 10\nparallel_reads = 4"), max_waves=3).config
    assert (config.max_waves, config.max_sources, config.parallel_reads, config.depth) == (3, 20, 4, "standard")


def test_nothing_is_set_or_read_unasked(toml, variables, tmp_path, monkeypatch):
    for name in ("research.toml", "config.toml", ".env"):
        toml("depth='deep'\nDEFINABLE_RESEARCH_DEPTH='deep'", name)
    monkeypatch.chdir(tmp_path)
    variables(DEPTH="", SERVER_TOKEN="not the engine's")
    engine = load_engine()
    assert (engine.model, engine.config.model_fields_set) == (None, set())


def test_documents_alone_name_no_provider(variables, tmp_path):
    (tmp_path / "tides.txt").write_text("The Moon causes the tides.")
    variables(DOCUMENTS=str(tmp_path))
    assert load_engine().config.model_fields_set == {"documents"}


def test_variables_hold_lists_tables_and_text(variables):
    variables(
        INCLUDE_DOMAINS='["a.example", "b.example"]',
        EXCLUDE_DOMAINS="c.example",
        TRUST='{"domains": {"a.example": 0.9}}',
        TRUST__MINIMUM="0.4",
        DESCRIPTION="[1] is how to cite",
        RESPECT_ROBOTS="true",
        SEARCH_PROVIDER="google",
        SEARCH_PROVIDER_CONFIG__API_KEY="12345",
        SEARCH_PROVIDER_CONFIG__CSE_ID="678",
    )
    config = load_engine().config
    assert (config.include_domains, config.exclude_domains) == (("a.example", "b.example"), ("c.example",))
    assert (config.trust.domains, config.trust.minimum) == ({"a.example": 0.9}, 0.4)
    assert (config.description, config.respect_robots) == ("[1] is how to cite", True)
    assert config.search_provider_config["google"].api_key.get_secret_value() == "12345"


@pytest.mark.parametrize("name", sorted(DeepResearchConfig.model_fields.keys() - {"description"}))
def test_every_field_has_a_variable(name, variables):
    variables(**{name.upper(): "[[1]]"})
    with pytest.raises(ConfigurationError, match=f"Invalid {name}"):
        load_engine()


def test_json_with_a_byte_order_mark(toml):
    assert load_engine(toml("\ufeff" + json.dumps({"depth": "deep"}), "research.JSON")).config.depth == "deep"


def test_models_are_named(variables, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "key")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "key")
    variables(COMPRESSION_MODEL="anthropic:small")
    engine = load_engine(model="openai:large")
    assert (type(engine.model), type(engine.config.compression_model)) == (OpenAIChat, AnthropicChat)


def test_a_key_stays_with_the_provider_that_it_was_written_for(toml, monkeypatch):
    monkeypatch.setenv("TAVILY_API_KEY", "for-tavily")
    file = toml('search_provider = "brave"\n[search_provider_config]\napi_key = "for-brave"')
    assert load_engine(file, search_provider="tavily").config.search_provider_config is None
    options = load_engine(file, search_provider=["tavily", "brave"]).config.search_provider_config
    assert {name: each.api_key.get_secret_value() for name, each in options.items()} == {"brave": "for-brave"}


def test_unknown_names_are_named(toml, variables):
    with pytest.raises(ConfigurationError, match=r"Unknown setting: dept\. Did you mean depth"):
        load_engine(toml('dept = "deep"'))
    with pytest.raises(ConfigurationError, match=r"trust\.minimun"):
        load_engine(toml("trust.minimun = 1"))
    variables(MAX_WAVE="2")
    with pytest.raises(ConfigurationError, match="Unknown variable: DEFINABLE_RESEARCH_MAX_WAVE"):
        load_engine()


@pytest.mark.parametrize(
    ("name", "text"),
    [("a.toml", "depth = SECRET"), ("a.json", "{SECRET"), ("a.json", '["SECRET"]'), ("a.json", "1"), ("a.yaml", "")],
)
def test_a_bad_file_is_named_and_not_quoted(name, text, toml):
    with pytest.raises(ConfigurationError, match=name) as caught:
        load_engine(toml(text, name))
    assert "SECRET" not in str(caught.value)


def test_a_missing_file_is_an_error(tmp_path):
    with pytest.raises(ConfigurationError, match="does not exist"):
        load_engine(tmp_path / "missing.toml")


def test_a_rejected_value_is_not_shown():
    with pytest.raises(ConfigurationError, match="apikey") as caught:
        load_engine(search_provider_config={"apikey": "SECRET"})
    assert "SECRET" not in str(caught.value)


def test_assignments():
    assert parse_assignment("trust.minimum=0.5") == {"trust": {"minimum": "0.5"}}
    assert parse_assignment("max-waves=null") == {"max_waves": None}
    assert parse_assignment('source_urls=["https://a.example/?b=c"]') == {"source_urls": ["https://a.example/?b=c"]}
