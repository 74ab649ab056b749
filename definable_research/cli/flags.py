"""The flags that describe an engine, for every command that needs one."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Option

from definable_research.core.errors import ConfigurationError

if TYPE_CHECKING:
    from definable_research.research import DeepResearch


def flag(name: str, metavar: str, help: str) -> Any:
    return Option(name, metavar=metavar, help=help, show_default=False)


Many = list[str] | None


@dataclass(frozen=True)
class EngineFlags:
    """But for the last three, each field is named after the setting that it gives."""

    documents: Annotated[Many, flag("--docs", "PATH", "A file or folder. Alone, it keeps the web out. Repeatable.")] = (
        None
    )
    source_urls: Annotated[Many, flag("--url", "URL", "A page to read in any case. Repeatable.")] = None
    search_provider: Annotated[Many, flag("--search", "NAME", "duckduckgo, searxng, brave, ... Repeatable.")] = None
    include_domains: Annotated[Many, flag("--include-domain", "DOMAIN", "Use only this site. Repeatable.")] = None
    exclude_domains: Annotated[Many, flag("--exclude-domain", "DOMAIN", "Never use this site. Repeatable.")] = None
    max_age_days: Annotated[int | None, flag("--max-age-days", "N", "Leave out older pages.")] = None
    model: Annotated[str | None, flag("--model", "PROVIDER:ID", "openai:ID or anthropic:ID. Default: none.")] = None
    depth: Annotated[Literal["quick", "standard", "deep"] | None, Option(help="Default: standard.")] = None
    follow_up: Annotated[
        Literal["breadth", "depth"] | None, Option(help="Follow many leads a little (default), or the best two far.")
    ] = None
    max_context_tokens: Annotated[int | None, flag("--max-tokens", "N", "The budget for the evidence.")] = None
    max_cost: Annotated[float | None, flag("--max-cost", "DOLLARS", "The most to spend on one question.")] = None
    cache_dir: Annotated[str | None, flag("--cache-dir", "PATH", "A folder in which to keep work for later runs.")] = (
        None
    )
    allow_private_hosts: Annotated[
        bool | None, Option("--allow-private-hosts", help="Read pages on this machine and private networks too.")
    ] = None

    search_url: Annotated[str | None, flag("--search-url", "URL", "The address of the first --search.")] = None
    assignments: Annotated[Many, flag("--set", "NAME=VALUE", "Any other setting. Repeatable.")] = None
    config_file: Annotated[Path | None, flag("--config", "FILE", "Settings in TOML or JSON.")] = None

    def engine(self, **overrides: Any) -> "DeepResearch":
        from definable_research.settings import load_engine, merge, parse_assignment

        given = {name: value for name, value in vars(self).items() if value is not None}
        assigned = map(parse_assignment, given.pop("assignments", ()))
        if address := given.pop("search_url", None):
            if not self.search_provider:
                raise ConfigurationError("--search-url needs --search NAME, to say whose address it is.")
            first = self.search_provider[0].partition(",")[0]
            given["search_provider_config"] = {first: {"base_url": address}}
        return load_engine(given.pop("config_file", None), **merge(*assigned, given, overrides))
