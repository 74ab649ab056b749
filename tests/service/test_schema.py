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
        # Random ids would only ever meet 404.
        (tmp_path / "schemathesis.toml").write_text(
            f'[[operations]]\ninclude-path-regex = "/research/"\n'
            f'parameters = {{ "path.id" = "{job.rpartition("/")[2]}", "path.report_id" = "brief" }}\n'
        )
        checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
        options = {"checks": checks, "phases": "examples,coverage,fuzzing", "max-examples": 30, "seed": 1}
        command = [sys.executable, "-m", "schemathesis.cli", "run", str(api.base_url.join("/openapi.json"))]
        command += [f"--{name}={value}" for name, value in options.items()]

        def check(selection):
            done = subprocess.run([*command, selection], cwd=tmp_path, capture_output=True, timeout=600)
            print(done.stdout.decode(errors="replace"), done.stderr.decode(errors="replace"))
            assert done.returncode == 0

        check("--exclude-method=DELETE")  # those go last, so that the real result is there for the rest
        assert len(api.get(f"{job}/reports").json()) > 1
        check("--include-method=DELETE")
        assert api.get(job).status_code == 404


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
