"""Finding the jobs of a worker that has died. DBOS can put them back in the queue, but cannot tell who is dead."""

import threading

from dbos import DBOS

from definable_research.service.errors import logger
from definable_research.service.store import Store


class Presence(threading.Thread):
    """A thread, so that a busy event loop does not pass for a dead process."""

    def __init__(self, store: Store, worker: str, queue: str, timeout: float) -> None:
        super().__init__(name="presence", daemon=True)
        self._store, self._worker, self._queue, self._timeout = store, worker, queue, timeout
        self._stopping = threading.Event()

    def run(self) -> None:
        while not self._stopping.is_set():
            try:
                self.announce()
                self._recover_orphans()
            except Exception as error:  # noqa: BLE001 (the database may come back)
                logger.warning("Could not check on other workers: %s", error)
            self._stopping.wait(self._timeout / 5)

    def announce(self) -> None:
        self._store.mark_alive(self._worker, self._queue)

    def stop(self) -> None:
        self._stopping.set()
        self.join(self._timeout)

    def withdraw(self) -> None:
        """Others then take over this worker's jobs without waiting for the timeout."""
        self._store.mark_gone(self._worker, self._timeout)

    def _recover_orphans(self) -> None:
        # In this order, since a worker announces itself before it takes a job.
        running = DBOS.list_workflows(queue_name=self._queue, status="PENDING", load_input=False, load_output=False)
        alive = self._store.workers(self._queue, self._timeout)
        if dead := {job.executor_id for job in running if job.executor_id} - alive:
            logger.warning("Jobs taken back from stopped workers: %d", len(DBOS.recover_workflows(list(dead))))
