"""An opening picture from an image model, for those who ask for one."""

import asyncio
from base64 import b64decode
from importlib import import_module

from definable_research.core.errors import ModelError
from definable_research.core.usage import Usage
from definable_research.models.endpoint import Endpoint
from definable_research.reports.calls import Calls
from definable_research.reports.document import Illustration
from definable_research.reports.options import ImageModel

MAX_IMAGE_BYTES = 20_000_000
_PROMPT = "A restrained editorial illustration, with no text, numbers, charts or real people, for a report titled: "


class OpenAIImages:
    """An image model at OpenAI, or at a compatible `base_url`. Keys are found as `OpenAIChat` finds them."""

    def __init__(self, id: str, *, base_url: str | None = None, api_key: str | None = None) -> None:
        self.id = id
        self._endpoint = Endpoint.resolve("OPENAI", "https://api.openai.com/v1", base_url, api_key)

    async def draw(self, prompt: str) -> bytes:
        endpoint = self._endpoint
        client = await asyncio.to_thread(
            lambda: import_module("openai").AsyncOpenAI(base_url=endpoint.url, api_key=endpoint.key or "none")
        )
        try:
            async with client:
                reply = await client.images.generate(model=self.id, prompt=prompt, size="1536x1024")
            return b64decode(reply.data[0].b64_json or "")  # a reply with only a URL is not followed
        except Exception as cause:  # noqa: BLE001  (explained below, without the key)
            error = endpoint.explain(self.id, cause)
        raise error


async def illustrate(model: ImageModel, title: str, calls: Calls) -> Illustration | None:
    with calls.tolerating("illustration"):
        calls.meter.record_call("illustration", model.id, Usage(calls=1), None)
        async with asyncio.timeout_at(calls.deadline()):
            data = await model.draw(_PROMPT + title)
        is_png = data.startswith(b"\x89PNG\r\n\x1a\n")
        if not (is_png or data.startswith(b"\xff\xd8\xff")) or len(data) > MAX_IMAGE_BYTES:
            raise ModelError(f"the reply was not a PNG or JPEG file of at most {MAX_IMAGE_BYTES:,} bytes")
        return Illustration(data=data, media_type="image/png" if is_png else "image/jpeg", model=model.id)
    return None
