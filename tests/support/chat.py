"""Using Rounds as an OpenAI client does."""

from openai.lib.streaming.chat import ChatCompletionStreamState

WEATHER = {"type": "function", "function": {"name": "weather", "parameters": {"type": "object"}}}


def user(text):
    return {"role": "user", "content": text}


def answers(reply, *texts):
    made = zip(reply.choices[0].message.tool_calls, texts, strict=False)
    return [{"role": "tool", "tool_call_id": call.id, "content": text} for call, text in made]


def said(reply):
    return reply.choices[0].message.model_dump(include={"role", "content", "tool_calls"})


async def complete(client, stream, **request):
    """The whole completion, which the SDK puts together if it is streamed."""
    if not stream:
        return await client.chat.completions.create(**request)
    state = ChatCompletionStreamState()
    options = {"stream": True, "stream_options": {"include_usage": True}}
    async for chunk in await client.chat.completions.create(**request, **options):
        state.handle_chunk(chunk)
    return state.current_completion_snapshot
