"""Downloads that keep to a policy at every hop."""

from definable_research.reading.fetch import Fetcher
from definable_research.reading.guard import Target
from definable_research.sourcing.policy import Policy
from definable_research.sourcing.robots import Robots


class ScopedFetcher(Fetcher):
    def __init__(self, allow_private_hosts: bool, policy: Policy, robots: Robots | None = None) -> None:
        super().__init__(allow_private_hosts)
        self._policy, self._robots = policy, robots

    async def admit(self, target: Target) -> None:
        self._policy.check_address(target.url)
        if self._robots:
            await self._robots.check(target.url)

    async def aclose(self) -> None:
        await super().aclose()
        if self._robots:
            await self._robots.aclose()
