"""The same turn on the OpenAI Agents SDK, with Redis sessions. Started by turn.py.

Seeds the conversations and prints a line. Then, for each line read, runs one turn in every
conversation and prints a line.
"""

import asyncio
import sys
import uuid
from pathlib import Path
from typing import Any

import agents
from agents.extensions.memory import RedisSession
from openai import AsyncOpenAI
from redis.asyncio import Redis
from workload import AGENT, COORDINATOR, MESSAGES_PER_TURN, QUESTION, prior_messages


async def main(model_url: str, redis_url: str, folder: Path, history: int, count: int) -> None:
    agents.set_tracing_disabled(True)
    client = AsyncOpenAI(base_url=model_url, api_key="none", max_retries=0)
    model = agents.OpenAIChatCompletionsModel("instant", client)
    redis = Redis.from_url(redis_url)

    def session(conversation: str, agent: str) -> RedisSession:
        return RedisSession(f"{conversation}:{agent}", redis_client=redis)

    async def ask(conversation: str, agent: str, text: str) -> str:
        kept = session(conversation, agent)
        result = await agents.Runner.run(team[agent], text, session=kept, context=conversation)
        return str(result.final_output)

    @agents.function_tool
    async def message_to_research_agent(
        run: agents.RunContextWrapper[Any], agent_id: str, message: str
    ) -> str:
        """Ask a research agent and wait for its answer."""
        return await ask(run.context, agent_id, message)

    @agents.function_tool
    async def write_file(run: agents.RunContextWrapper[Any], path: str, content: str) -> str:
        """Save a file."""
        (folder / f"{run.context}-{Path(path).name}").write_text(content)
        return f"Wrote {path}"

    tools = {COORDINATOR: message_to_research_agent, AGENT: write_file}
    team = {n: agents.Agent(n, instructions=n, model=model, tools=[t]) for n, t in tools.items()}
    warm_up, *conversations = (uuid.uuid4().hex for _ in range(count + 1))
    await ask(warm_up, COORDINATOR, QUESTION)
    sessions = [session(conversation, agent) for conversation in conversations for agent in team]
    for kept in sessions:
        await kept.add_items(prior_messages(history))
    print("ready", flush=True)
    for _ in sys.stdin:
        for conversation in conversations:
            await ask(conversation, COORDINATOR, QUESTION)
        history += MESSAGES_PER_TURN
        print("done", flush=True)
    lengths = {len(await kept.get_items()) for kept in sessions}
    assert lengths == {history}, f"stored {lengths} messages, not {history}"


if __name__ == "__main__":
    model_url, redis_url, folder, history, count = sys.argv[1:]
    asyncio.run(main(model_url, redis_url, Path(folder), int(history), int(count)))
