"""The turn that both sides run. Each conversation has two agents with a history of their own."""

COORDINATOR, AGENT = "interaction", "dmd_research"
QUESTION = "What is new in Duchenne muscular dystrophy treatment?"
TEXT = "Exon skipping restores some dystrophin, but the clinical benefit is still unclear. " * 5
# For each agent: a request, a tool call, its result and the answer.
MESSAGES_PER_TURN = 4


def prior_messages(count: int) -> list[dict[str, str]]:
    return [{"role": ("user", "assistant")[index % 2], "content": TEXT} for index in range(count)]
