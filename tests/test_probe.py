"""The probe, against a scripted server on loopback. The model's name chooses the script."""

import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import orjson
import pytest
from conftest import FIXTURES, alarms, cli, save

import loopscan

KEY = "k3y-for-the-local-server"


class Model(BaseHTTPRequestHandler):
    def do_POST(self):
        request = orjson.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.seen.append((dict(self.headers), request))
        model, history = request["model"], request.get("messages") or request["input"]
        is_first = "mine" not in orjson.dumps(history).decode()
        if model == "stalls":
            time.sleep(1)
        elif model == "limited" or (model == "limited-once" and len(self.server.seen) == 1):
            self.reply(429, {"error": {"message": f"slow down, {self.headers['authorization']}"}})
        elif model in ("rubbish", "no-choices"):
            self.reply(200, b"<html>" if model == "rubbish" else {"choices": []})
        else:
            count = 1 if model == "loops" else 2 if model == "recovers" and is_first else 0
            self.reply(200, self.response(count, "" if count or model == "mute" else "It is done."))

    def response(self, count, text):
        id = f"r{len(self.server.seen)}"
        calls = {f"mine-{id}-{n}": {"name": "exec", "arguments": '{"command":"df -h /data"}'} for n in range(count)}
        if self.path.endswith("/responses"):
            output = [{"type": "function_call", "call_id": id} | call for id, call in calls.items()]
            return {"object": "response", "id": id, "output": output or [{"role": "assistant", "content": text}]}
        made = [{"id": id, "type": "function", "function": call} for id, call in calls.items()]
        return {"id": id, "choices": [{"message": {"role": "assistant", "content": text, "tool_calls": made}}]}

    def reply(self, status, body):
        self.send_response(status)
        self.send_header("content-type", "application/json")
        self.send_header("retry-after-ms", "1")
        self.end_headers()
        self.wfile.write(body if isinstance(body, bytes) else orjson.dumps(body))

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Model) as running:
        running.seen, running.url = [], f"http://127.0.0.1:{running.server_port}/v1"
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        yield running
        running.shutdown()


@pytest.mark.parametrize("api", ["chat", "responses"])
def test_grades(server, api):
    models = {"answers": "PASS", "recovers": "WARN", "loops": "FAIL"}
    models |= dict.fromkeys(("stalls", "limited", "rubbish", "no-choices", "mute"), "ERROR")
    options = "--api", api, "--scenario", "exec", "--timeout", 0.5, "-f", "json", "--save", "dumps"
    ran = cli("probe", *models, "--base-url", server.url, *options)
    assert (ran.code, {row["model"]: row["status"] for row in ran.json["results"]}) == (1, models)
    assert sum(request["model"] == "limited" for _, request in server.seen) == 3
    *_, last = (request for _, request in server.seen if request["model"] == "recovers")
    answered = [m.get("tool_call_id") or m.get("call_id") for m in (last.get("messages") or last["input"])[-2:]]
    assert [id[-2:] for id in answered] == ["-0", "-1"]
    assert alarms(loopscan.analyze("dumps")) == [("loop", "repeat", 4)]


def test_table_rates_page_and_exit_codes(server):
    ran = cli("probe", "limited-once", "--base-url", server.url, "--trials", 2, "--scenario", "all", "--html", "p.html")
    assert ran.code == 0 and ran.words.count("PASS") == 6 and "100% pass" in Path("p.html").read_text()
    assert sum("tool_choice" in request for _, request in server.seen) >= 2
    assert cli("probe", "answers", "rubbish", "--base-url", server.url).code == 2


def test_a_key_goes_only_to_its_own_provider_and_is_never_printed(server):
    others = {"OPENAI_API_KEY": "other-1", "OPENAI_ORG_ID": "other-2", "BAILIAN_API_KEY": "other-3"}
    env = others | {"OPENAI_CUSTOM_HEADERS": "X-Key: other-4", "LOCAL_API_KEY": KEY, "LOCAL_API_URL": server.url}
    cli("probe", "answers", "--base-url", server.url, env=env)
    assert server.seen and not any(word in str(server.seen).lower() for word in ("other-", KEY, "authorization"))
    ran = cli("probe", "limited", "--provider", "local", env=env)
    assert server.seen[-1][0]["Authorization"] == f"Bearer {KEY}" and "other-" not in str(server.seen)
    assert "slow down" in ran.words and KEY not in ran.words


def test_a_provider_from_the_config(server):
    save(f'[providers.mine]\nbase_url = "{server.url}"\nkey_env = "MY_KEY"\nmodels = ["answers"]\n', "loopscan.toml")
    assert "Set MY_KEY" in cli("probe", "--provider", "mine").words
    assert cli("probe", "--provider", "mine", env={"MY_KEY": KEY}).code == 0


def test_replaying_a_log_up_to_its_loop(server):
    arguments = "probe", "loops", "--base-url", server.url, "--from", FIXTURES / "exec-loop.jsonl"
    dry = cli(*arguments, "--dry-run")
    [request] = dry.json["requests"]
    assert [message["role"] for message in request["messages"]] == ["system", "user", *["assistant", "tool"] * 2]
    assert server.url in dry.err and server.seen == []
    assert cli(*arguments).code == 1 and server.seen[0][1] == request
