"""The same turn on another framework, with a durable history for both agents.

Seeds the conversations and prints a line. Then, for each line `TURNS AT_ONCE` that it reads, runs
that many turns in every conversation and prints a line.
"""

import asyncio
import contextvars
import sys
import uuid
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from workload import AGENT, COORDINATOR, MESSAGES_PER_TURN, QUESTION, converse, prior_messages

Ask = Callable[[str, str, str], Awaitable[str]]
"""From a conversation, an agent and a message to the answer."""
conversation_now: contextvars.ContextVar[str] = contextvars.ContextVar("conversation")


@dataclass(frozen=True)
class Peer:
    ask: Ask
    seed: Callable[[str, str, list[Any]], Awaitable[object]]
    history: Callable[[str, str], Awaitable[list[Any]]]


def tools_of(ask: Ask, folder: Path) -> dict[str, Callable[..., Awaitable[str]]]:
    async def message_to_research_agent(agent_id: str, message: str) -> str:
        """Ask a research agent and wait for its answer."""
        return await ask(conversation_now.get(), agent_id, message)

    async def write_file(path: str, content: str) -> str:
        """Save a file."""
        (folder / f"{conversation_now.get()}-{Path(path).name}").write_text(content)
        return f"Wrote {path}"

    return {COORDINATOR: message_to_research_agent, AGENT: write_file}


@asynccontextmanager
async def sdk(model_url: str, redis_url: str, folder: Path) -> AsyncIterator[Peer]:
    import agents
    from agents.extensions.memory import RedisSession
    from openai import AsyncOpenAI
    from redis.asyncio import Redis

    agents.set_tracing_disabled(True)
    client = AsyncOpenAI(base_url=model_url, api_key="none", max_retries=0)
    model = agents.OpenAIChatCompletionsModel("instant", client)

    def session(conversation: str, agent: str) -> RedisSession:
        return RedisSession(f"{conversation}:{agent}", redis_client=redis)

    async def ask(conversation: str, agent: str, text: str) -> str:
        conversation_now.set(conversation)
        result = await agents.Runner.run(team[agent], text, session=session(conversation, agent))
        return str(result.final_output)

    team = {
        name: agents.Agent(name, instructions=name, model=model, tools=[agents.function_tool(tool)])
        for name, tool in tools_of(ask, folder).items()
    }
    async with Redis.from_url(redis_url) as redis:
        yield Peer(
            ask,
            lambda conversation, agent, messages: session(conversation, agent).add_items(messages),
            lambda conversation, agent: session(conversation, agent).get_items(),
        )


@asynccontextmanager
async def langgraph(model_url: str, _: str, folder: Path) -> AsyncIterator[Peer]:
    from langchain.agents import create_agent
    from langchain_openai import ChatOpenAI
    from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver

    model = ChatOpenAI(model="instant", base_url=model_url, api_key="none", max_retries=0)

    def thread(conversation: str, agent: str) -> Any:
        return {"configurable": {"thread_id": f"{conversation}:{agent}"}}

    async def ask(conversation: str, agent: str, text: str) -> str:
        # In its caller's context, the research agent would be a subgraph of one tool call.
        context = contextvars.Context()
        context.run(conversation_now.set, conversation)
        said = {"messages": [{"role": "user", "content": text}]}
        run = team[agent].ainvoke(said, thread(conversation, agent))
        return str((await asyncio.create_task(run, context=context))["messages"][-1].content)

    async def seed(conversation: str, agent: str, messages: list[Any]) -> None:
        await team[agent].aupdate_state(
            thread(conversation, agent), {"messages": messages}, as_node="model"
        )

    async def history(conversation: str, agent: str) -> list[Any]:
        return (await team[agent].aget_state(thread(conversation, agent))).values["messages"]

    async with AsyncSqliteSaver.from_conn_string(str(folder / "checkpoints.sqlite")) as saver:
        team = {
            name: create_agent(model, [tool], system_prompt=name, checkpointer=saver)
            for name, tool in tools_of(ask, folder).items()
        }
        yield Peer(ask, seed, history)


async def serve(peer: Peer, history: int, count: int) -> None:
    warm_up, *conversations = (uuid.uuid4().hex for _ in range(count + 1))
    await peer.ask(warm_up, COORDINATOR, QUESTION)
    threads = [(name, agent) for name in conversations for agent in (COORDINATOR, AGENT)]
    for thread in threads:
        await peer.seed(*thread, prior_messages(history))
    print("ready", flush=True)
    for line in sys.stdin:
        turns, at_once = map(int, line.split())
        await converse(lambda c: peer.ask(c, COORDINATOR, QUESTION), conversations, turns, at_once)
        history += turns * MESSAGES_PER_TURN
        print("done", flush=True)
    lengths = {len(await peer.history(*thread)) for thread in threads}
    assert lengths == {history}, f"stored {lengths} messages, not {history}"


async def main(name: str, model_url: str, redis_url: str, folder: str, *sizes: str) -> None:
    framework = {"sdk": sdk, "langgraph": langgraph}[name]
    async with framework(model_url, redis_url, Path(folder)) as peer:
        await serve(peer, *map(int, sizes))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
