"""Structured replies from models that may wrap, pad or cut their JSON."""

import re
from collections.abc import Iterator
from typing import Any, TypeVar

from pydantic import ConfigDict, ValidationError
from pydantic_core import from_json

from definable_research.core.errors import ModelError
from definable_research.core.record import Record

_THINKING = re.compile(r"^.*</think(?:ing)?>|<think(?:ing)?>.*", re.DOTALL)
_MAX_OBJECTS = 20  # opening braces tried in one reply


def _tighten(schema: dict[str, Any]) -> None:
    """Strict mode wants every field required and no others. Titles and defaults would only cost tokens."""
    schema.update(required=list(schema["properties"]), additionalProperties=False)
    schema.pop("description", None)
    for field in schema["properties"].values():
        field.pop("title", None)
        field.pop("default", None)


class Reply(Record):
    """The shape of a model's answer, or of a part of one. A field with a default may be left out."""

    model_config = ConfigDict(json_schema_extra=_tighten)

    @classmethod
    def strict_schema(cls) -> dict[str, Any]:
        return cls.model_json_schema()


ReplyT = TypeVar("ReplyT", bound=Reply)


def parse_reply(text: str, shape: type[ReplyT]) -> ReplyT:
    """The first JSON object in the text that has the shape, less any parts that are malformed or cut off."""
    # A reply that ends in a digit was cut, perhaps in the middle of that number.
    for data in _objects(_THINKING.sub("", text).rstrip("0123456789")):
        if data.keys() & shape.model_fields.keys() and (reply := _salvage(data, shape)):
            return reply
    raise ModelError("the reply was not the JSON that was asked for" if text.strip() else "the reply was empty")


def _objects(text: str) -> Iterator[dict[str, Any]]:
    for brace in list(re.finditer(r'\{\s*"', text))[:_MAX_OBJECTS]:
        try:
            yield from_json(text[brace.start() :], allow_partial=True)
        except ValueError:
            continue


def _salvage(data: dict[str, Any], shape: type[ReplyT]) -> ReplyT | None:
    """Validate, dropping the innermost value at fault until the rest passes."""
    while True:
        try:
            return shape.model_validate(data)
        except ValidationError as error:
            fault = error.errors()[0]
            path = fault["loc"][:-1] if fault["type"] == "missing" else fault["loc"]
            if not path:
                return None
            holder: Any = data
            for step in path[:-1]:
                holder = holder[step]
            del holder[path[-1]]
