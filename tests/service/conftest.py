import os
import shutil
import subprocess
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from tests.service.harness import FERRY, Outside, Process


@pytest.fixture(scope="package", autouse=True)
def has_the_extra():
    if not (find_spec("dbos") and find_spec("fastapi")):
        pytest.skip("the `service` extra is not installed")


@pytest.fixture(scope="package")
def missing():
    def skip(reason):
        """CI sets the variable, so that a failed install cannot pass as a skip."""
        (pytest.fail if os.environ.get("DEFINABLE_RESEARCH_TEST_NO_SKIPS") else pytest.skip)(reason)

    return skip


@pytest.fixture(scope="package")
def shared_outside():
    outside = Outside()
    yield outside
    outside.close()


@pytest.fixture
def outside(shared_outside):
    for seen in (shared_outside.queries, shared_outside.reads, shared_outside.model.bodies):
        seen.clear()
    replies = list(shared_outside.model.replies)
    yield shared_outside
    shared_outside.holds, shared_outside.model.replies = lambda query: False, replies


@pytest.fixture
def run(tmp_path, outside):
    started = []

    def start(*arguments, **settings):
        started.append(Process(tmp_path, *arguments, variables=outside.model_variables, **settings))
        return started[-1]

    yield start
    for process in started:
        process.kill()


@pytest.fixture(scope="package")
def web_server(tmp_path_factory, shared_outside):
    """Searches the mock web, and has a model."""
    flags = [*shared_outside.search_flags, *shared_outside.model_flags, "--max-depth", "standard", "--max-cost", "1"]
    flags += ["--set", 'prices={"test": {"input": 1, "output": 1}}']
    folder, variables = tmp_path_factory.mktemp("web"), shared_outside.model_variables
    process = Process(folder, "serve", "--port", 0, *flags, variables=variables, max_body_mb=1, max_upload_mb=2)
    yield process
    process.kill()


@pytest.fixture
def api(web_server, outside):
    with web_server.client() as client:
        yield client


@pytest.fixture(scope="package")
def ferry_server(tmp_path_factory):
    """Researches the sample documents, with no model."""
    process = Process(tmp_path_factory.mktemp("ferry"), "serve", "--port", 0, "--docs", FERRY)
    yield process
    process.kill()


@pytest.fixture
def ferry(ferry_server):
    with ferry_server.client() as client:
        yield client


@pytest.fixture
def postgres(missing):
    """The URL of a new cluster, which listens only on a socket in its own folder."""
    initdb = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if not initdb or os.name != "posix":
        missing("PostgreSQL is not installed: there is no initdb on PATH or in /usr/lib/postgresql")
    user = "nobody" if os.geteuid() == 0 else None  # it will not run as root

    with TemporaryDirectory() as folder:  # pytest's own is private, and too long for a socket's name
        if user:
            shutil.chown(folder, user)

        def call(program, *arguments):
            command = [Path(initdb).resolve().with_name(program), "-D", f"{folder}/data", *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        call("initdb", "--no-sync", "--auth=trust", "--username=research", "--encoding=UTF8", "--no-locale")
        call("pg_ctl", "-l", f"{folder}/log", "-o", f"-k {folder} -c listen_addresses=''", "start")
        try:
            yield f"postgresql://research@/postgres?host={folder}"
        finally:
            call("pg_ctl", "-m", "immediate", "stop")
