"""What model calls cost, in dollars."""

from collections.abc import Mapping

from definable_research.core.config import Price
from definable_research.core.usage import Usage


def cost_of(model_id: str, usage: Usage, prices: Mapping[str, Price] | None = None) -> float | None:
    """The cost of one call, by the user's own price or else the list price. None if there is neither.

    The first use of list prices loads their table, so call this off the event loop.
    """
    cached = min(usage.cached_tokens, usage.input_tokens)
    if price := (prices or {}).get(model_id):
        cached_price = price.input if price.cached is None else price.cached
        spent = (usage.input_tokens - cached) * price.input + cached * cached_price + usage.output_tokens * price.output
        return spent / 1e6
    import genai_prices

    listed = genai_prices.Usage(
        input_tokens=usage.input_tokens, cache_read_tokens=cached, output_tokens=usage.output_tokens
    )
    try:
        return float(genai_prices.calc_price(listed, model_id).total_price)
    except LookupError:
        return None
