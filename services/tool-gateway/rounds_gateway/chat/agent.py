"""Answers an OpenAI request with an agent, which has its own history and instructions."""

from collections.abc import AsyncGenerator
from contextlib import aclosing

from pydantic import ValidationError
from pydantic_core import to_json

from rounds_contracts import limits
from rounds_contracts.agents import AgentRef
from rounds_contracts.base import COORDINATOR
from rounds_contracts.errors import Code, RoundsError
from rounds_contracts.events import Event
from rounds_contracts.turns import Origin, SendMessage, ToolResult, ToolSpec, Turn
from rounds_gateway.backend import Backend
from rounds_gateway.chat import replies
from rounds_gateway.chat.replies import Keep, Reply
from rounds_gateway.chat.request import Chat, only_one_choice
from rounds_gateway.errors import PassedOnError
from rounds_gateway.following import converse
from rounds_gateway.wording import as_markdown
from rounds_shared.tool_messages import Faults, Role, Rule
from rounds_shared.tool_messages.shapes import Message, texts
from rounds_shared.tool_messages.tools import NONE

FAMILY = "rounds"
CHANNEL = "openai"


def agent_named(model: str) -> AgentRef | None:
    """None if the name is not one of Rounds' own."""
    family, *path = model.split("/", 2)
    if family != FAMILY:
        return None
    workspace, agent = [*path, *["default", COORDINATOR][len(path) :]]
    try:
        return AgentRef(workspace=workspace, agent=agent)
    except ValidationError:
        raise RoundsError.not_found("Model", model[:200]) from None


def message_for(chat: Chat, agent: AgentRef, turn: str) -> SendMessage:
    """What is new in the request: all that follows the last assistant message."""
    only_one_choice(chat, "An agent")
    steps = chat.steps
    last = max((i for i, s in enumerate(steps) if s.message.role == Role.ASSISTANT), default=-1)
    results = steps[last].results if last >= 0 else []
    said = [step.message for step in steps[last + 1 :] if step.message.role == Role.USER]
    text = _text(said[-1]) if said else ""
    faults = Faults()
    parts = said[-1].content if said else ""
    if isinstance(parts, list) and len(texts(parts)) < len(parts):
        faults.add("messages", Rule.INVALID_CONTENT, "an agent reads only text")
    if not text.strip() and not results:
        faults.add("messages", Rule.INVALID_VALUE, "must end with a user's text or tool results")
    faults.check()
    tools = [] if chat.choice.mode == NONE else chat.tools
    answers = [ToolResult(tool_call_id=str(r.answers), content=_text(r)) for r in results]
    _check_sizes(tools, answers)
    return SendMessage(
        **dict(agent),
        id=turn,
        origin=Origin(channel=CHANNEL, turn=turn),
        message=text if text.strip() else "",
        results=answers,
        tools=tools,
    )


def _check_sizes(tools: list[ToolSpec], results: list[ToolResult]) -> None:
    """Unlike a request to the provider, these are stored, and kept in a worker's memory."""
    if tools and len(to_json(tools)) > limits.CLIENT_TOOLS_BYTES:
        reason = f"The tools are over an agent's limit of {limits.CLIENT_TOOLS_BYTES >> 20} MB."
        raise RoundsError(Code.LIMIT_EXCEEDED, reason, "tools")
    if sum(len(result.content) for result in results) > limits.CLIENT_RESULT_CHARS:
        limit = f"an agent's limit of {limits.CLIENT_RESULT_CHARS:,} characters"
        raise RoundsError(Code.LIMIT_EXCEEDED, f"The tool results are over {limit}.", "messages")


def _text(message: Message) -> str:
    return "\n".join(texts(message.content))


async def answer(
    backend: Backend, chat: Chat, message: SendMessage, keep: Keep
) -> AsyncGenerator[bytes]:
    """The answer is sent whole, not token by token, because its citations are checked first."""
    reply, stream = Reply(chat.options.model), chat.options.stream
    said: list[str] = []
    turns: list[Turn] = []
    opening = reply.start()
    async with aclosing(_news(backend, message)) as news:
        async for item in news:
            if isinstance(item, Turn):
                _check(item, is_late=bool(turns))
                turns.append(item)
            if text := _words(item):
                said.append("\n\n" * bool(said) + text)
            if stream:
                yield opening + (reply.delta({"content": said[-1]}) if text else replies.KEEP_ALIVE)
                opening = b""
    calls = turns[0].tool_calls
    await keep(whole := replies.assistant("".join(said), calls))
    reason = "tool_calls" if calls else "stop"
    used = replies.usage(sum(t.tokens for t in turns), sum(t.output_tokens for t in turns))
    if not stream:
        yield reply.whole(whole, reason, used)
        return
    made = b"".join(reply.call(index, call.model_dump()) for index, call in enumerate(calls))
    yield made + reply.end(reason, used if chat.options.wants_usage else None)


async def _news(backend: Backend, message: SendMessage) -> AsyncGenerator[Event | Turn | None]:
    try:
        async with aclosing(converse(backend, message)) as news:
            async for item in news:
                yield item
    except RoundsError as error:
        if error.code != Code.UNKNOWN_CALL or not message.message:
            raise
        # The client will send these results with every message, so they must not block it.
        async for item in _news(backend, message.model_copy(update={"results": []})):
            yield item


def _words(item: Event | Turn | None) -> str:
    if isinstance(item, Turn):
        return as_markdown(item)
    return item.text if item and item.kind != "step" else ""


def _check(turn: Turn, *, is_late: bool) -> None:
    if turn.error and not is_late:
        # A retry would only fetch the same failed turn.
        raise PassedOnError(502, turn.error.model_dump(mode="json"), {"x-should-retry": "false"})
