"""Schemathesis makes requests from the OpenAPI document, well formed and not."""

import json
import subprocess
import sys

import pytest

from tests.service.harness import FERRY


def test_no_request_gets_a_server_error_or_an_undescribed_reply(run, outside, tmp_path):
    pytest.importorskip("schemathesis", reason="Schemathesis is not installed")
    server = run("serve", "--port", 0, "--docs", FERRY, *outside.model_flags)
    with server.client() as api:
        job, _ = api.research("How much will the new ferry cost?")
        # Random ids would only ever meet 404. Removal is left to them, so that the real one lasts.
        (tmp_path / "schemathesis.toml").write_text(
            f'[[operations]]\ninclude-method = ["GET", "POST"]\ninclude-path-regex = "/research/"\n'
            f'parameters = {{ "path.id" = "{job.rpartition("/")[2]}", "path.report_id" = "brief" }}\n'
        )
        checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
        options = {"checks": checks, "phases": "examples,coverage,fuzzing", "max-examples": 30, "seed": 1}
        command = [sys.executable, "-m", "schemathesis.cli", "run", str(api.base_url.join("/openapi.json"))]
        command += [f"--{name}={value}" for name, value in options.items()]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8", timeout=600)
        assert done.returncode == 0, done.stdout + done.stderr
        print(done.stdout)
        assert len(api.get(f"{job}/reports").json()) > 1  # so it did reach the real result


def test_text_that_cannot_be_encoded_is_no_server_error(api):
    job, _ = api.research()
    for text in ("a\ud800", "a\x00b"):
        for path, body in [
            ("/v1/research", {"question": text}),
            ("/v1/research", {"question": "Why?", text: 1}),
            (f"{job}/reports", {"tone": text}),
            (f"{job}/chat", {"question": "Why?", "messages": [{"role": "user", "content": text}]}),
            ("/v1/chat/completions", {"messages": [{"role": "user", "content": text}]}),
        ]:
            reply = api.post(path, content=json.dumps(body), headers={"Content-Type": "application/json"})
            assert reply.status_code < 500, (path, body)
    assert api.get("/v1/research").is_success
