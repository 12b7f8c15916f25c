"""What is particular to each harness's own logs: stores, side files, copies, subagents."""

import gzip
import sqlite3
from pathlib import Path

import orjson
import pytest
import writers
from captures import KEY_IN_HEADER, openclaw_store, zipped, zstd
from conftest import alarms, cli, only, save, save_all
from stories import Call, Turn, User, loop, read, say, sh
from writers import jsonl, openclaw, openclaw_records

import loopscan

INDEX = {
    "agent:ops:discord:1": {"sessionId": "s1", "systemPromptReport": {"tools": {"entries": [{"name": "fetch_pages"}]}}}
}
MISSPELT = [User(), Call("fetch_page", {}, unknown=True), say()]


def calls(report):
    return sorted(session.calls for session in report.sessions)


def test_a_live_store_with_archives_and_cold_storage():
    db = openclaw_store("agent.sqlite", [("live", openclaw_records(loop(result="x" * 900), "live"))])
    rows = [{"kind": "event", "row": {"event_json": writers.dumps(r)}} for r in openclaw_records(loop(4), "cold")]
    cold = zstd.compress(jsonl([{"kind": "header"}, *rows]))
    db.execute("INSERT INTO session_transcript_cold_archives VALUES ('cold', 'c', ?)", (cold,))
    for id, story in ("old", loop(3)), ("live", loop(2, result="x" * 900)):
        db.execute("INSERT INTO session_transcript_archives VALUES (?, 'a', ?)", (id, openclaw(story, session=id)))
    db.execute("INSERT INTO session_nodes VALUES ('agent:ops:slack:1', 'live', '{}')")
    db.commit()
    db.execute("DELETE FROM transcript_events")  # a write that is under way
    report = loopscan.analyze("agent.sqlite")
    assert (calls(report), report.problems) == ([4, 5, 7], [])
    assert KEY_IN_HEADER not in report.events.write_csv()
    [session] = cli("analyze", "agent.sqlite", "--session", "live", "-f", "json").json["sessions"]
    assert (session["agent"], session["channel"], session["calls"]) == ("ops", "slack", 7)


def test_reading_a_store_leaves_no_trace():
    openclaw_store("agent.sqlite", [("s1", openclaw_records(loop()))]).close()
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert only(loopscan.analyze(".")).first_line is None
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_packed_event_is_read_whole_or_reported():
    db = openclaw_store("agent.sqlite", [("s1", openclaw_records(loop(result="x" * 900)))])
    rows = db.execute("SELECT seq, event_zstd FROM transcript_events WHERE event_zstd NOT NULL").fetchall()
    streamed, plain = zstd.ZstdCompressor(), [zstd.decompress(packed) for _, packed in rows]
    without_size = streamed.compress(plain[0]) + streamed.flush()
    two_frames = zstd.compress(plain[1][:50]) + zstd.compress(plain[1][50:])
    for (seq, _), packed in zip(rows, (without_size, two_frames, rows[2][1][:-9]), strict=False):
        db.execute("UPDATE transcript_events SET event_zstd = ? WHERE seq = ?", (packed, seq))
    db.commit()
    [problem] = loopscan.analyze("agent.sqlite").problems
    assert problem.fatal and problem.message.startswith(f"seq {rows[2][0]}: unreadable")


def test_a_damaged_schema_is_named():
    openclaw_store("agent.sqlite", [("s1", openclaw_records(loop()))]).close()
    damaged = Path("agent.sqlite").read_bytes().replace(b"CREATE TABLE", b"CREATE \xf4ABLE")
    with pytest.raises(loopscan.NoSessionError, match="unreadable SQLite database"):
        loopscan.analyze(save(damaged, "damaged.sqlite"))


def test_agents_sdk_session_store():
    db = sqlite3.connect("sessions.db")
    db.execute("CREATE TABLE my_messages (id INTEGER PRIMARY KEY, session_id, message_data)")
    *_, last = writers.responses_pairs(loop())
    rows = [(session, writers.dumps(item)) for item in last["request"]["input"] for session in "ab"]
    db.executemany("INSERT INTO my_messages (session_id, message_data) VALUES (?, ?)", rows)
    db.commit()
    assert alarms(loopscan.analyze("sessions.db")) == [("loop", "repeat", 6)] * 2


def test_side_files_give_tools_agent_and_release():
    metadata = {
        "traceSchema": "openclaw-trajectory",
        "type": "trace.metadata",
        "data": {"harness": {"version": "2026.5.7"}},
    }
    files = {
        "s1.jsonl": openclaw(MISSPELT),
        "sessions.json": orjson.dumps(INDEX),
        "s1.trajectory.jsonl": jsonl([metadata]),
    }
    save_all(files)
    for paths in "logs", "logs/s1.jsonl", list(Path("logs").iterdir()), save(zipped(files), "all.zip"):
        report = loopscan.analyze(paths)
        assert (only(report).suggestion, report.problems) == ("fetch_pages", [])
        assert [(session.agent, session.version) for session in report.sessions] == [("ops", "2026.5.7")]


def test_backups_count_once_under_any_name():
    whole = openclaw(loop(8))
    files = {f"a.jsonl.bak-{n}-1": openclaw(loop(n % 8)) for n in range(94)}
    report = loopscan.analyze(save_all(files | {"a.jsonl": whole, "old/renamed.gz": gzip.compress(whole)}))
    assert (calls(report), only(report).count, only(report).source) == ([9], 8, "logs/a.jsonl")


def test_a_checkpoint_and_the_live_file_make_one_loop():
    header, *entries = openclaw_records(loop(8))
    files = {"a.checkpoint.1.jsonl": jsonl([header, *entries[:11]]), "a.jsonl": jsonl([header, *entries[7:]])}
    assert alarms(loopscan.analyze(save_all(files))) == [("loop", "repeat", 8)]


def test_one_id_may_name_different_sessions():
    other = openclaw(loop(4), session="s2").replace(b'"id":"s2"', b'"id":"s1"')
    assert calls(loopscan.analyze(save_all({"a.jsonl": openclaw(loop(3)), "a.jsonl.reset.1": other}))) == [4, 5]


def test_a_fork_is_charged_only_for_its_own_work():
    header, *entries = openclaw_records(loop())
    own = list(openclaw_records([User(), sh("pwd")], "fork"))[1:]
    fork = [header | {"id": "fork", "timestamp": "2026-03-03T00:00:00.000Z"}, *entries, *own]
    report = loopscan.analyze(save_all({"a": jsonl([header, *entries]), "b": jsonl(fork)}))
    assert (calls(report), len(report.findings)) == ([1, 7], 1)


def test_results_pair_with_the_nearest_message_and_in_order():
    story = [User(), read("/lost", id="x"), Turn([read("/a", id="x"), read("/b", id="x")])]
    story[1].result = None
    events = loopscan.analyze(save(openclaw(story))).events
    paths = dict(events.filter(kind="tool_call").select("step", "arguments").iter_rows())
    answers = [
        (paths[step], text) for step, text in events.filter(kind="tool_result").select("call_step", "text").rows()
    ]
    assert answers == [('{"path":"/a"}', "contents of /a"), ('{"path":"/b"}', "contents of /b")]


def test_a_mirror_is_no_model_turn_and_ends_no_run():
    records = list(openclaw_records(loop(4)))
    mirror = {
        "role": "assistant",
        "provider": "openclaw",
        "model": "delivery-mirror",
        "stopReason": "stop",
        "content": [],
    }
    records.insert(8, {"type": "message", "id": "m", "message": mirror})
    report = loopscan.analyze(save(jsonl(records)))
    assert (only(report).count, report.sessions[0].models) == (4, [writers.MODEL])


def test_claude_subagents_forks_and_streams():
    main = list(writers.claude_records(loop()))
    agent = [
        r | {"sessionId": "s1", "agentId": "a1", "isSidechain": True} for r in writers.claude_records(loop(2), "x")
    ]
    fork = [r | {"sessionId": "s2", "forkedFrom": {"sessionId": "s1"}} for r in main]
    fork += writers.claude_records([User(), sh("pwd")], "s2")
    stream = b"starting\n" + jsonl(writers.claude_records(loop(), stream=True)) + b"warning: noise\n"
    files = {
        "s1.jsonl": jsonl(main),
        "s1/subagents/agent-a1.jsonl": jsonl(agent),
        "s2.jsonl": jsonl(fork),
        "out.txt": stream,
    }
    report = loopscan.analyze(save_all(files))
    assert {session.id: session.calls for session in report.sessions} == {"s1": 7, "s1/a1": 3, "s2": 1}
    assert (len(report.findings), report.problems) == (1, [])


def test_claude_turn_cap_with_no_error_flag():
    result = {"type": "result", "subtype": "error_max_turns", "is_error": False, "session_id": "s1"}
    records = [*writers.claude_records([User(), sh("ls")], stream=True), result]
    assert alarms(loopscan.analyze(save(jsonl(records)))) == [("budget", "steps", 1)]


def test_a_claude_code_log_is_found_behind_a_long_preamble():
    preamble = [{"type": "file-history-snapshot", "messageId": f"m{n}", "snapshot": {}} for n in range(500)]
    report = loopscan.analyze(
        save_all({"a": jsonl([*preamble, *writers.claude_records(loop())]), "b": jsonl(preamble)})
    )
    assert ([session.version for session in report.sessions], len(report.findings)) == (["2.1.100"], 1)
    assert report.complete


def test_a_codex_fork_does_not_count_its_replay():
    parent = list(writers.codex_records(loop()))
    meta, *own = writers.codex_records([User(), sh("pwd")], "s2", forked_from_id="s1", timestamp="2026-03-03T00:00:00Z")
    report = loopscan.analyze(save_all({"a": jsonl(parent), "b": jsonl([meta, *parent, *own])}))
    assert (calls(report), len(report.findings)) == ([1, 7], 1)


@pytest.mark.parametrize("bracket", [b"<", b"\\u003c", b"\\n<"])
def test_what_codex_says_as_the_user_starts_no_run(bracket):
    story = [User(), sh("ls"), User("<environment_context>"), sh("pwd"), User("Read # AGENTS.md"), say()]
    records = [r for r in writers.codex_records(story) if r["payload"].get("type") != "task_started"]
    [session] = loopscan.analyze(save(jsonl(records).replace(b"<", bracket))).sessions
    assert session.runs == 2


def test_openhands_runs_that_repeat_no_call():
    nudge = User("Please continue working on the task on whatever approach you think is suitable.")
    rejected = Call("x", {}, "Missing required parameters for function 'execute_bash': {'command'}", error=True)
    stories = {
        "loop": [User(), *[rejected] * 4],
        "leaked-call": [User(), *[say("<function=execute_bash>\nls"), nudge] * 4],
    }
    for category, story in stories.items():
        finding = only(loopscan.analyze(save(writers.openhands_v0_events(story))))
        assert (finding.category, finding.tool, finding.count) == (category, "execute_bash", 4)


def test_atif_blocks_of_one_response_are_charged_once():
    trajectory = writers.atif([User(), sh("ls"), say()])
    trajectory["steps"].insert(1, trajectory["steps"][1] | {"tool_calls": [], "observation": None})
    assert loopscan.analyze(save(trajectory)).sessions[0].output_tokens == 2 * writers.OUTPUT
