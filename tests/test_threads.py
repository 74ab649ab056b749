"""The queue for work that stays off the event loop."""

import asyncio
import threading

from definable_research.core.threads import compute, is_queued, turn


async def test_earlier_turns_go_first_and_cancelled_work_frees_its_place():
    gates, done = [threading.Event(), threading.Event()], []

    async def work(place):
        turn.set(place)
        await compute(done.append, place)

    blockers = [asyncio.create_task(compute(gate.wait)) for gate in gates]
    waiting = {place: asyncio.create_task(work(place)) for place in (4, 3, 1, 2)}
    await asyncio.sleep(0)
    waiting.pop(1).cancel()
    queued = [await is_queued(place) for place in (1, 2)]
    gates[0].set()  # one lane stays taken, so the order is exact
    await asyncio.gather(*waiting.values())
    gates[1].set()
    await asyncio.gather(*blockers)
    assert (queued, done) == ([False, True], [2, 3, 4])
