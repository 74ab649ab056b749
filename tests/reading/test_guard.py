"""Addresses are only judged here. Nothing connects."""

import pytest

from definable_research.core.errors import RefusedError
from definable_research.reading.guard import is_public, public_addresses, target_of


def answering(*addresses):
    async def resolve(host):
        return list(addresses)

    return resolve


@pytest.mark.parametrize(
    "host",
    ["127.0.0.1", "127.1", "2130706433", "0x7f.1", "0177.0.0.1", "127.0.0.1.", "①②⑦.0.0.1", "0", "10.0.0.1",
     "169.254.0.1", "100.64.0.1", "224.0.0.1", "[::1]", "[::]", "[::ffff:127.0.0.1]", "[::127.0.0.1]", "[fd00::1]",
     "[64:ff9b::a00:1]", "[2002:a00:1::]", "[fe80::1%25eth0]", "[ff0e::1]", "LOCALHOST", "a.localhost",
     "a.test@127.0.0.1", "127.0.0.1\\@a.test", "%31%32%37.0.0.1", "", "a.test:99999"],
)  # fmt: skip
async def test_private_and_malformed_hosts_are_refused(host):
    with pytest.raises(RefusedError):
        await public_addresses(target_of(f"http://{host}/").host, answering("1.2.3.4"))


async def test_every_address_of_a_name_must_be_public():
    assert await public_addresses("a.test", answering("1.2.3.4", "2a00::1")) == ["1.2.3.4", "2a00::1"]
    with pytest.raises(RefusedError, match="allow_private_hosts"):
        await public_addresses("a.test", answering("1.2.3.4", "192.168.0.1"))


def test_public_addresses_inside_ipv6_are_public():
    assert is_public("::ffff:1.2.3.4")
    assert is_public("64:ff9b::102:304")


def test_the_request_goes_to_the_host_that_was_checked():
    assert target_of("HTTPS://user:secret@Bücher.test.:443/a?b#c").url == "https://xn--bcher-kva.test/a?b"
