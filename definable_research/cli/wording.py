"""The library's errors name Python arguments. At a terminal they must name flags and variables."""

import re
from collections.abc import Callable

from definable_research.core.text import one_line

_AT_A_TERMINAL: dict[str, str | Callable[[re.Match[str]], str]] = {
    r"set allow_private_hosts=True": "add --allow-private-hosts",
    r" or pass api_key=": "",
    r"api_key=, or (\w+)_API_KEY where no base_url= is given": r"\1_API_KEY and \1_BASE_URL",
    r"base_url \(or (\w+)\)": r"\1",
    r"the id and base_url": "--model, and OPENAI_BASE_URL or ANTHROPIC_BASE_URL",
    r"(?<= )base_url\b": "--search-url",
    r"(?<= )(api_key|cse_id)(?= or | and |\.$)": r"--set search_provider_config.\1=...",
    r"Give it in `prices`": """Give it as --set 'prices={"ID": {"input": 1, "output": 4}}', in dollars a million""",
    r"Give `price` in `search_provider_config`": "Give it as --set search_provider_config.price=DOLLARS",
    r"(?<= )(max_cost|max_age_days|cache_dir)\b": lambda name: f"{name[0]} (--{name[0].replace('_', '-')})",
    r"(?<= )max_context_tokens\b": "max_context_tokens (--max-tokens)",
    r"Value error, ": "",
}


def in_flags(message: str) -> str:
    for python, terminal in _AT_A_TERMINAL.items():
        message = re.sub(python, terminal, message)
    return one_line(message)
