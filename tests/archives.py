"""Made-up archives for the tests of figures: fixed ones, and generated ones with every awkward mix."""

import itertools

import writers
from conftest import save_all
from hypothesis import strategies as st
from stories import Call, Compaction, Fail, Turn, User, edit, loop, read, say, sh

DAY = 86400
HEALTHY = [User(), sh("ls"), say()]
RATE_LIMITED = [User(), Fail("429 Too Many Requests: rate limit exceeded")]
_FOLDERS = (f"archive-{n}" for n in itertools.count())


def archive(folder, *stories, **options):
    """Session ids are the folder's own, as those of one run of an evaluation are."""
    logs = (writers.openclaw(story, session=f"{folder}-{n}", **options) for n, story in enumerate(stories))
    return save_all({f"{n}.jsonl": log for n, log in enumerate(logs)}, folder)


def mixed(folder, loops, of, length=6):
    return archive(folder, *[loop(length)] * loops, *[HEALTHY] * (of - loops))


_GAPS = st.sampled_from([2, 2, 2, 3600, 30_000, DAY])
_STEPS = st.one_of(
    st.builds(sh, st.sampled_from(["ls", "make"]), st.sampled_from(["a", "b"]), st.integers(0, 1), gap=_GAPS),
    st.builds(read, st.sampled_from(["/a", "/b"])),
    st.builds(edit, st.integers(0, 2)),
    st.builds(User, gap=_GAPS),
    st.sampled_from([say(), say(""), Fail(), RATE_LIMITED[1], Compaction(), Call("zork", {}, unknown=True)]),
    st.just(Turn([sh("ls", "a"), sh("ls", "a"), read("/a")])),
)
STORIES = st.lists(st.tuples(_STEPS, st.sampled_from([1, 1, 2, 6])), min_size=1, max_size=6).map(
    lambda parts: [User(), *(step for step, times in parts for _ in range(times))]
)
_BILLING = st.sampled_from(
    [("gpt-4o", 0), ("gpt-4o", 0.004), ("unlisted", 0), ("unlisted", 0.01), ("", 0), ("unmeasured", None)]
)


@st.composite
def _sessions(draw, id):
    """The model, and with it what is known of the cost, may change at any turn."""
    records = list(writers.openclaw_records(draw(STORIES), id))
    first, second, turns = draw(_BILLING), draw(_BILLING), draw(st.integers(0, 10))
    replies = (record["message"] for record in records if record.get("message", {}).get("role") == "assistant")
    for number, reply in enumerate(replies):
        reply["model"], cost = first if number < turns else second
        if cost is None:
            reply.pop("usage", None)
        elif "usage" in reply:
            reply["usage"]["cost"] = {"total": cost}
    return writers.jsonl(records)


@st.composite
def archives(draw):
    names = [
        f"agents/{draw(st.sampled_from(['main', 'ops']))}/sessions/{n}.jsonl" for n in range(draw(st.integers(1, 4)))
    ]
    return {name: draw(_sessions(name[-7])) for name in names}


def saved(files):
    return save_all(files, next(_FOLDERS))
