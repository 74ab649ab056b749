"""Research behind an API, with a web page and durable jobs. It needs the `service` extra; see docs/service.md."""

from definable_research.core.extras import require

for _module in ("dbos", "fastapi", "platformdirs", "uvicorn"):
    require(_module, "service")
