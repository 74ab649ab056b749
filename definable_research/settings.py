"""Settings for the command line and servers: arguments, then variables, then a named file, then defaults."""

import json
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from difflib import get_close_matches
from functools import reduce
from pathlib import Path
from typing import Any

from pydantic import ValidationError, create_model
from pydantic.fields import FieldInfo
from pydantic_settings import BaseSettings, EnvSettingsSource, JsonConfigSettingsSource, TomlConfigSettingsSource

from definable_research.core.config import DeepResearchConfig
from definable_research.core.errors import ConfigurationError
from definable_research.models import create_model as create_chat_model
from definable_research.research import DeepResearch

PREFIX = "DEFINABLE_RESEARCH_"
OTHER_PREFIXES = (f"{PREFIX}SERVER_", f"{PREFIX}TEST_")
"""Variables that are not the engine's, and so are not checked here."""
NAMES = ("model", *DeepResearchConfig.model_fields)

Values = dict[str, Any]
_OPTIONS = "search_provider_config"

# The sources only gather, with any setting allowed to nest. DeepResearchConfig does all the checking.
_FIELDS: Values = dict.fromkeys(NAMES, (Values, None))
_Shape: type[BaseSettings] = create_model("Shape", __base__=BaseSettings, **_FIELDS)


def load_engine(file: str | Path | None = None, /, **arguments: Any) -> DeepResearch:
    """The engine that the settings describe. `model` and `compression_model` may be named as `provider:id`."""
    layers = [_from_file(Path(file).expanduser()) if file else {}, _from_variables(), arguments]
    values = merge(*layers)
    _check_names(values, "setting")
    if _OPTIONS in values:
        values[_OPTIONS] = _provider_options(layers)
    for name in ("model", "compression_model"):
        if isinstance(values.get(name), str):
            values[name] = create_chat_model(values[name])
    model = values.pop("model", None)
    try:
        config = DeepResearchConfig(**values)
    except ValidationError as error:
        faults = (
            f"{'.'.join(map(str, each['loc'])) or 'settings'}: {plain_fault(each['msg'])}" for each in error.errors()
        )
        raise ConfigurationError(f"Invalid {'; '.join(faults)}") from None
    return DeepResearch(model=model, config=config)


def plain_fault(message: str) -> str:
    """Pydantic's message, less what it puts before a validator's own words."""
    return message.replace("Value error, ", "", 1)


def parse_assignment(text: str) -> Values:
    """Turn `a.b=1` into `{"a": {"b": "1"}}`."""
    path, equals, value = text.partition("=")
    if not equals:
        raise ConfigurationError("Give a setting as name=value.")
    first, *inner = path.strip().split(".")
    return {first.replace("-", "_"): reduce(lambda held, name: {name: held}, reversed(inner), _decode(value))}


def merge(*layers: Mapping[str, Any]) -> Values:
    """Later layers win. Tables are merged, and lists are replaced."""
    merged: Values = {}
    for layer in layers:
        for name, value in layer.items():
            both_tables = isinstance(value, Mapping) and isinstance(merged.get(name), Mapping)
            merged[name] = merge(merged[name], value) if both_tables else value
    return merged


def _decode(text: str) -> Any:
    """Lists, tables and null are written in JSON. Anything else stays text, for its own field to read."""
    with suppress(ValueError, RecursionError):
        if isinstance(value := json.loads(text), list | dict | None):
            return value
    return text


class _Variables(EnvSettingsSource):
    def decode_complex_value(self, field_name: str, field: FieldInfo | None, value: Any) -> Any:
        return _decode(value)


def _from_variables() -> Values:
    ours = [name for name in map(str.upper, os.environ) if name.startswith(PREFIX)]
    engine_names = [name.partition("__")[0] for name in ours if not name.startswith(OTHER_PREFIXES)]
    _check_names(engine_names, "variable", [PREFIX + name.upper() for name in NAMES])
    return _Variables(_Shape, env_prefix=PREFIX, env_nested_delimiter="__", env_ignore_empty=True)()


def _from_file(path: Path) -> Values:
    kind = path.suffix.lower()
    if kind not in (".toml", ".json"):
        raise ConfigurationError(f"The settings file {path} must end in .toml or .json.")
    if not path.is_file():
        raise ConfigurationError(f"The settings file {path} does not exist.")
    try:
        if kind == ".toml":
            return TomlConfigSettingsSource(_Shape, path)()
        return JsonConfigSettingsSource(_Shape, path, json_file_encoding="utf-8-sig")()
    except (OSError, ValueError, TypeError, RecursionError) as error:
        raise ConfigurationError(f"Cannot read settings from {path}: {error}") from None


def _provider_options(layers: list[Values]) -> Values | None:
    """Options by provider, so that a key written for one never goes to another that overrides it."""
    chosen = owners = _providers(merge(*layers))
    merged: Values = {}
    for layer in layers:
        owners = _providers(layer) or owners
        options = layer.get(_OPTIONS) or {}
        if not isinstance(options, Mapping):
            raise ConfigurationError(f"Invalid {_OPTIONS}: expected a table")
        if options and len(owners) == 1 and not any(isinstance(each, Mapping) for each in options.values()):
            options = {owners[0]: options}
        if owners != chosen:
            options = {name: each for name, each in options.items() if name in chosen}
        merged = merge(merged, options)
    return merged or None


def _providers(values: Values) -> list[str]:
    given = values.get("search_provider") or []
    names = given if isinstance(given, list | tuple) else str(given).split(",")
    return [str(name).strip().lower() for name in names]


def _check_names(names: Iterable[str], kind: str, known: Iterable[str] = NAMES) -> None:
    known = list(known)
    if unknown := [name for name in names if name not in known]:
        likely = get_close_matches(unknown[0], known, n=1, cutoff=0.9 if kind == "variable" else 0.7)
        hint = f" Did you mean {likely[0]}?" if likely else ""
        raise ConfigurationError(f"Unknown {kind}: {', '.join(unknown)}.{hint}")
