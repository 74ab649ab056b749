"""Stops a test from reaching any host but this one, and logs the attempt so that it cannot be swallowed.

conftest.py installs it, and puts its folder on PYTHONPATH so that child processes load it at start-up.
Python's sockets are watched by an audit hook. libcurl and ddgs open their own, so they are wrapped when imported.
"""

import importlib.util
import os
import sys
from ipaddress import ip_address
from urllib.parse import urlsplit

LOG_VARIABLE = "DEFINABLE_RESEARCH_TEST_NETWORK_LOG"


def is_local(host):
    try:
        address = ip_address(host.strip("[]"))
    except ValueError:
        return not host or f".{host}".endswith(".localhost")
    address = getattr(address, "ipv4_mapped", None) or address
    return address.is_loopback or address.is_unspecified


def check(host):
    if not is_local(host := os.fsdecode(host or "")):
        with open(os.environ[LOG_VARIABLE], "a", encoding="utf-8") as log:  # noqa: PTH123 (a quicker start-up)
            print(host, file=log)
        raise ConnectionRefusedError(f"tests may not reach {host}")


def audit(event, arguments):
    if event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        check(str(arguments[1][0]))
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        check(arguments[0])


def before(owner, name, inspect):
    original = getattr(owner, name)

    def checked(*arguments, **options):
        inspect(*arguments, **options)
        return original(*arguments, **options)

    setattr(owner, name, checked)


def watch_curl(module):
    def remember(curl, option, value):
        vars(curl).setdefault("options_set", {})[option] = value

    def check_handle(curl):
        options = vars(curl).pop("options_set", {})
        host = urlsplit(os.fsdecode(options.get(module.CurlOpt.URL, ""))).hostname
        pins = [os.fsdecode(pin).lstrip("+").split(":", 2) for pin in options.get(module.CurlOpt.RESOLVE, ())]
        for address in [each for name, _, pinned in pins if name == host for each in pinned.split(",")] or [host]:
            check(address)

    before(module.Curl, "setopt", remember)
    before(module.Curl, "perform", lambda curl, *_, **__: check_handle(curl))
    before(module.AsyncCurl, "add_handle", lambda _, curl: check_handle(curl))


def watch_ddgs(module):
    before(module.HttpClient, "request", lambda _, method, url, *__, **___: check(urlsplit(url).hostname))


class WatchOnImport:
    def __init__(self):
        self.waiting = {"curl_cffi": watch_curl, "ddgs.http_client": watch_ddgs}

    def find_spec(self, name, path, target=None):
        if not (watch := self.waiting.pop(name, None)):
            return None
        spec = importlib.util.find_spec(name)
        self.waiting[name] = watch
        if spec:
            execute = spec.loader.exec_module
            spec.loader.exec_module = lambda module: (execute(module), watch(module))
        return spec


sys.addaudithook(audit)
sys.meta_path.insert(0, WatchOnImport())
