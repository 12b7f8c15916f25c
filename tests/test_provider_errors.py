"""Runs that died of the provider, which are neither the model's fault nor a budget's."""

import pytest
from conftest import alarms, analyzed, only
from stories import Fail, User, say, sh


@pytest.mark.parametrize(
    ("error", "kind"),
    [
        ("401 Incorrect API key provided", "auth"),
        ("OAuth token has expired", "auth"),
        ("429 Rate limit reached", "rate-limit"),
        ("Quota exceeded for metric: requests per minute", "rate-limit"),
        ("LLM idle timeout (60s): no response from model", "timeout"),
        ("529 Overloaded", "server"),
        ("Connection error.", "server"),
    ],
)
def test_runs_that_die_of_one_fault_are_one_episode(error, kind):
    finding = only(analyzed([step for n in range(10) for step in (User(f"And {n}?"), Fail(error))]))
    assert (finding.category, finding.kind, finding.count, finding.outcome) == ("provider-error", kind, 10, "failed")
    assert "ended 10 runs" in finding.summary and finding.wasted.calls == 0


def test_an_answer_ends_an_episode():
    story = [User(), Fail("502 Bad Gateway"), User("Now?"), say(), User("More."), Fail("502 Bad Gateway")]
    assert alarms(analyzed(story)) == [("provider-error", "server", 1)] * 2


def test_a_fault_that_a_retry_got_past_is_only_information():
    finding = only(analyzed([User(), Fail("529 Overloaded"), say()]))
    assert (finding.severity, finding.remedies) == ("info", [])


def test_a_tools_own_http_error_is_not_the_providers():
    assert analyzed([User(), sh("curl x.example", "401 Unauthorized", 22), say("It gave a 401.")]).findings == []
