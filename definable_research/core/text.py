"""Making outside text harmless, and measuring it."""

import re
import sys
from collections.abc import Callable
from functools import cache, partial

# Control codes, surrogates, non-characters, and the marks that hide or reorder text.
_UNPRINTABLE = re.compile(
    "[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\xad\u200b\u202a-\u202e\u2060-\u2069"
    "\ud800-\udfff\ufeff\ufffe\uffff\U000e0000-\U000e007f]"
)


def printable(text: str) -> str:
    """The text without anything that could steer a terminal or break XML."""
    return text if text.isprintable() else _UNPRINTABLE.sub("", text)


def one_line(text: str) -> str:
    return " ".join(printable(text).split())


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1].rstrip() + "…"


@cache
def _o200k() -> Callable[[str], list[int]]:
    # Two bindings of one Rust tokenizer: the lighter has no wheels from Python 3.14 on.
    if sys.version_info >= (3, 14):
        import bpe_openai

        return partial(bpe_openai.get_encoding("o200k_base").encode, disallowed_special=())
    from rs_bpe.bpe import openai

    return partial(openai.o200k_base().encode)


def encode(text: str) -> list[int]:
    """The text's o200k tokens. Markers such as `<|endoftext|>` count as ordinary text."""
    return _o200k()(text)


def count_tokens(text: str) -> int:
    return len(encode(text))
