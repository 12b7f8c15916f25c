"""The probe, against a scripted server on loopback. The model's name chooses the script."""

import re
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import orjson
import pytest
from conftest import FIXTURES, alarms, cli, save

import loopscan

KEY = "k3y-for-the-local-server"
BAD_REPLIES = {
    "leaks": ('<tool_call>{"name": "exec", "arguments": {"command": "df -h /data"}}</tool_call>', "stop"),
    "babbles": ("Let me check the disk again. " * 200, "length"),
    "cut-short": ("", "length"),
}


def refusal_of(request):
    own = [message for message in request.get("messages", ()) if message.get("tool_calls")]
    if request["model"] in ("kimi-k2.5", "thinks") and not all(message.get("reasoning_content") for message in own):
        return "thinking is enabled but reasoning_content is missing in assistant tool call message at index 2"
    if request["model"] == "reasons" and "max_tokens" in request:
        return "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."
    return None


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
        elif refusal := refusal_of(request):
            self.reply(400, {"error": {"message": refusal}})
        elif model in BAD_REPLIES:
            text, finish = BAD_REPLIES[model]
            self.reply(200, {"choices": [{"message": {"role": "assistant", "content": text}, "finish_reason": finish}]})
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


def probed(server, *arguments):
    ran = cli("probe", *arguments, "--base-url", server.url, "--scenario", "exec", "-f", "json")
    return {row["model"]: row["status"] for row in ran.json["results"]}


def test_a_call_written_as_text_or_a_reply_that_repeats_itself_fails(server):
    assert probed(server, *BAD_REPLIES) == {"leaks": "FAIL", "babbles": "FAIL", "cut-short": "ERROR"}


@pytest.mark.parametrize(("api", "field"), [("chat", "max_tokens"), ("responses", "max_output_tokens")])
def test_every_request_has_an_output_cap(server, api, field):
    probed(server, "recovers", "--api", api, "--max-tokens", 300)
    assert [request[field] for _, request in server.seen] == [300, 300]


def test_an_endpoint_gets_the_fields_that_it_insists_on(server):
    models = "kimi-k2.5", "thinks", "reasons", "answers"
    assert probed(server, *models) == dict.fromkeys(models, "PASS")
    sent = {model: [request for _, request in server.seen if request["model"] == model] for model in models}
    assert [len(requests) for requests in sent.values()] == [1, 2, 2, 1]
    assert "reasoning_content" not in str(sent["answers"]) and sent["reasons"][1]["max_completion_tokens"] == 4096


def test_the_page_explains_its_scenarios_and_shows_each_reply(server):
    probed(server, "leaks", "answers", "--trials", 2, "--html", "p.html")
    page = Path("p.html").read_text()
    assert "its output answers the question" in page and "How full is the data disk?" in page
    assert "&lt;tool_call&gt;" in page and "It is done." in page
    assert re.search(r"\d{4}-\d\d-\d\d \d\d:\d\d UTC · 2 trials", page)


def test_the_page_never_replaces_the_log(server):
    log = save((FIXTURES / "exec-loop.jsonl").read_bytes(), "logs/a.jsonl")
    ran = cli("probe", "answers", "--base-url", server.url, "--from", "logs", "--html", log)
    assert (ran.code, server.seen, log.read_bytes()) == (2, [], (FIXTURES / "exec-loop.jsonl").read_bytes())
