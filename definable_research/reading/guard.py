"""The address guard: which URLs may be requested, and at which IP addresses."""

import asyncio
import re
import socket
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from urllib.parse import urlsplit, urlunsplit

from definable_research.core.errors import ReadError, RefusedError

Resolver = Callable[[str], Awaitable[list[str]]]

_PORTS = {"http": 80, "https": 443}
_NAME = re.compile(r"[a-z0-9_-]+(\.[a-z0-9_-]+)*")
_NAT64 = ip_network("64:ff9b::/96")
_GLOBAL_UNICAST = ip_network("2000::/3")


@dataclass(frozen=True)
class Target:
    url: str
    """Rebuilt from the checked parts, so that the HTTP client cannot read another host into it."""
    host: str
    port: int


def target_of(url: str) -> Target:
    """Raise `RefusedError` for anything but a well-formed web address. Credentials are dropped."""
    try:
        parts = urlsplit(url.strip())
        if parts.scheme not in _PORTS:
            raise RefusedError("only http and https addresses are read")
        host, port = _plain_host(parts.hostname or ""), parts.port or _PORTS[parts.scheme]
        if "\\" in parts.netloc or "\0" in url:
            raise ValueError("clients disagree on where it ends")
        url.encode()
    except ValueError:
        raise RefusedError("not a valid web address") from None
    authority = (f"[{host}]" if ":" in host else host) + ("" if port == _PORTS[parts.scheme] else f":{port}")
    return Target(urlunsplit((parts.scheme, authority, parts.path, parts.query, "")), host, port)


def _plain_host(host: str) -> str:
    """The host in ASCII, with forms such as `0x7f.1` written as the address that they mean."""
    if ":" in host and "%" not in host:
        return str(IPv6Address(host))
    name = host.encode("idna").decode().removesuffix(".")
    if not _NAME.fullmatch(name):
        raise ValueError("not a host name")
    with suppress(OSError):
        return socket.inet_ntoa(socket.inet_aton(name))
    return name


def is_public(address: str) -> bool:
    ip = ip_address(address)
    if isinstance(ip, IPv6Address):
        carried = IPv4Address(int(ip) & 0xFFFFFFFF) if ip in _NAT64 else ip.ipv4_mapped or ip.sixtofour
        return is_public(str(carried)) if carried else ip.is_global and ip in _GLOBAL_UNICAST
    return ip.is_global and not ip.is_multicast


async def public_addresses(host: str, resolve: Resolver) -> list[str]:
    """The host's IP addresses, or `RefusedError` if any of them is private."""
    try:
        addresses = [str(ip_address(host))]
    except ValueError:
        addresses = ["127.0.0.1"] if f".{host}".endswith(".localhost") else await resolve(host)
    if not addresses or not all(map(is_public, addresses)):
        raise RefusedError(f"{host} is a private address; set allow_private_hosts=True to read it")
    return addresses


class SystemResolver:
    """Look-ups block, so they get threads of their own and a slow one holds up nothing else."""

    def __init__(self) -> None:
        self._threads = ThreadPoolExecutor(64, "definable-research-dns")

    async def __call__(self, host: str) -> list[str]:
        look_up = asyncio.get_running_loop().run_in_executor
        try:
            found = await look_up(self._threads, socket.getaddrinfo, host, None, 0, socket.SOCK_STREAM)
        except OSError as error:
            raise ReadError(f"could not resolve {host}: {error.strerror}") from None
        return list(dict.fromkeys(str(address[0]) for *_, address in found))
