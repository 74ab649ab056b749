import inspect

import pytest
from aiohttp import web

from definable_research import DeepResearch, DeepResearchConfig
from tests.sourcing.hosts import HOSTS


class Web:
    """A SearXNG instance and some sites. Each has a loopback address of its own, which serves as its domain."""

    question = "How tall is the Veldra lighthouse?"

    def __init__(self):
        self.base, self.sites, self.pages, self.hits = "", {}, {}, []
        self.requests, self.searches = [], []
        self.before_reply = None

    def url(self, address):
        site, _, path = address.partition("/")
        return f"{self.sites[site]}/{path}"

    def page(self, address, text, published=None):
        meta = f'<meta name="date" content="{published}">' if published else ""
        filler = "<p>Visitors arrive by ferry in summer, and the keepers sell tickets at a small kiosk by the pier.</p>"
        html = f"<html><head><title>Veldra lighthouse</title>{meta}</head><body><p>{text}</p>{filler}</body></html>"
        self.pages[address] = lambda: web.Response(text=html, content_type="text/html")

    def redirect(self, address, to):
        self.pages[address] = lambda: web.Response(status=302, headers={"Location": self.url(to)})

    def text(self, address, text="", status=200):
        self.pages[address] = lambda: web.Response(text=text, status=status)

    def hit(self, address, snippet="About the Veldra lighthouse.", published=None):
        row = {"url": self.url(address), "title": "Veldra lighthouse", "content": snippet}
        self.hits.append(row | {"publishedDate": published and str(published)})

    def found(self, address, text, published=None):
        self.page(address, text, published)
        self.hit(address)

    async def handle(self, request):
        address = next(site for site, host in HOSTS.items() if host == request.url.host) + request.path
        if request.path == "/search":
            self.searches.append(dict(request.query))
        else:
            self.requests.append(address)
        if self.before_reply and inspect.isawaitable(waiting := self.before_reply(request)):
            await waiting
        if address in self.pages:
            return self.pages[address]()
        return web.json_response({"results": self.hits}) if request.path == "/search" else web.Response(status=404)

    def settings(self, **changes):
        search = {"search_provider": "searxng", "search_provider_config": {"base_url": self.base}}
        return DeepResearchConfig(**search | {"allow_private_hosts": True} | changes)

    async def research(self, **changes):
        return await DeepResearch(config=self.settings(**changes)).arun(self.question)


@pytest.fixture
async def net(serve):
    net = Web()
    net.sites = {site: await serve(net.handle, host) for site, host in HOSTS.items()}
    net.base = net.sites["search"]
    return net
