"""The guard inside the real SDKs, against a scripted model."""

import asyncio

import pytest
from programs.scripted_model import ScriptedModel, Tool

LOOP = [Tool("lookup", {"order": "A7"})] * 20
HEALTHY = [Tool("lookup", {"order": f"A{n}"}) for n in range(12)]
INVENTED = [Tool(f"zork_{n}", {}) for n in range(20)]


@pytest.fixture
def ran():
    return []


@pytest.fixture
def lookup(ran):
    def lookup(order: str) -> str:
        """Finds an order."""
        ran.append(order)
        return f"Order {order} is with the carrier."

    return lookup


@pytest.fixture
def agents_sdk(lookup):
    agents = pytest.importorskip("agents")
    from openai import AsyncOpenAI

    from loopscan.live.openai_agents import AgentGuard

    agents.set_tracing_disabled(True)

    def make(model, **options):
        guard, client = AgentGuard(**options), AsyncOpenAI(base_url=f"{model.url}/v1", api_key="none")
        scripted = agents.OpenAIResponsesModel("scripted", client)
        agent = guard.wrap(agents.Agent("clerk", model=scripted, tools=[agents.function_tool(lookup)]))

        def run():
            try:
                return agents.Runner.run_sync(agent, "Go.", max_turns=50, run_config=guard.run_config()).final_output
            except agents.ToolInputGuardrailTripwireTriggered as stopped:
                return stopped.output.output_info.message
            except agents.ModelBehaviorError as stopped:
                return stopped.message

        return run

    return make


@pytest.fixture
def langchain(lookup, monkeypatch):
    create_agent = pytest.importorskip("langchain.agents").create_agent
    chat = pytest.importorskip("langchain_openai").ChatOpenAI
    from loopscan.live.langchain import GuardMiddleware

    monkeypatch.setenv("LANGSMITH_TRACING", "false")

    def make(model, is_async=False, **options):
        scripted = chat(model="scripted", base_url=f"{model.url}/v1", api_key="none")
        agent = create_agent(scripted, [lookup], middleware=[GuardMiddleware(**options)])

        def run():
            state = {"messages": [{"role": "user", "content": "Go."}]}
            state = asyncio.run(agent.ainvoke(state)) if is_async else agent.invoke(state)
            assert list(state) == ["messages"]
            return state["messages"][-1].content

        return run

    return make


@pytest.fixture(params=["agents_sdk", "langchain"])
def sdk(request):
    return request.getfixturevalue(request.param)


def test_a_loop_is_warned_of_then_refused_then_ended(sdk, ran):
    with ScriptedModel(LOOP) as model:
        assert sdk(model)().startswith("[loopscan] Stopped")
    assert (model.was_told("carrier.\\n\\n[loopscan] Warning"), model.was_told("[loopscan] Refused")) == (4, 6)
    assert (len(ran), len(model.calls)) == (4, 7)


def test_healthy_work_is_left_alone(sdk, ran):
    with ScriptedModel(HEALTHY) as model:
        assert (sdk(model)(), model.was_told("[loopscan]"), len(ran)) == ("Done.", None, 12)


def test_each_run_has_a_history_of_its_own(sdk):
    with ScriptedModel([*LOOP[:7], *[*LOOP[:2], "Done."] * 4]) as model:
        run = sdk(model)
        assert run().startswith("[loopscan] Stopped")
        model.requests.clear()
        assert ([run() for _ in range(4)], model.was_told("[loopscan]")) == (["Done."] * 4, None)


def test_calls_to_missing_tools_are_capped(sdk):
    with ScriptedModel(INVENTED) as model:
        assert "tools that do not exist" in sdk(model)()
    assert (model.was_told("[loopscan] Warning"), len(model.calls)) == (4, 10)


def test_observing_changes_nothing(sdk, ran):
    with ScriptedModel(LOOP[:10]) as model:
        assert (sdk(model, observe=True)(), model.was_told("[loopscan]"), len(ran)) == ("Done.", None, 10)


def test_langchain_without_blocking(langchain, ran):
    with ScriptedModel(LOOP) as model:
        assert langchain(model, is_async=True)().startswith("[loopscan] Stopped") and len(ran) == 4
