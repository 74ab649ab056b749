"""Fails any test that reaches for another host, in its own process or a child."""

import os
from pathlib import Path

import pytest

from tests.offline.sitecustomize import LOG_VARIABLE


@pytest.fixture(scope="session", autouse=True)
def network_log(tmp_path_factory):
    log = tmp_path_factory.mktemp("network") / "hosts"
    log.touch()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(LOG_VARIABLE, str(log))
        patch.setenv("PYTHONPATH", str(Path(__file__).parent), prepend=os.pathsep)
        for name in list(os.environ):
            is_setting = name.startswith("DEFINABLE_RESEARCH_") and not name.startswith("DEFINABLE_RESEARCH_TEST_")
            if is_setting or name.upper().endswith("_PROXY"):
                patch.delenv(name)
        yield log


@pytest.fixture(autouse=True)
def stays_on_loopback(network_log):
    yield
    if hosts := network_log.read_text(encoding="utf-8").split():
        network_log.write_text("")
        pytest.fail(f"The test reached for {', '.join(sorted(set(hosts)))}; only loopback is allowed.", pytrace=False)
