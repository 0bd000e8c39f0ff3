"""The base of every message, and the kinds of text that messages hold."""

import re
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, StringConstraints

from rounds_contracts import limits
from rounds_contracts.names import WORKSPACE_NAME


class Frozen(BaseModel):
    """Ignores unknown fields, so that replicas of two releases can run side by side."""

    model_config = ConfigDict(frozen=True)


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("must not be blank")
    return text


# Workspaces and agent ids become parts of Redis keys and file paths, so they hold no separator.
Workspace = Annotated[str, StringConstraints(pattern=f"^{WORKSPACE_NAME}$")]
AgentId = Annotated[str, StringConstraints(pattern=r"^[a-z0-9_-]{1,100}$")]
TurnId = Annotated[str, StringConstraints(pattern=r"^[^/\x00-\x1f]{1,200}$")]
Text = Annotated[
    str, StringConstraints(max_length=limits.MESSAGE_CHARS), AfterValidator(_not_blank)
]
SearchQuery = Annotated[
    str, StringConstraints(max_length=limits.QUERY_CHARS), AfterValidator(_not_blank)
]

COORDINATOR = "interaction"
"""The id of every workspace's interaction agent."""


def agent_id(name: str) -> str:
    """The id of the agent with this name. An id is its own id."""
    return re.sub(r"[^a-z0-9_-]", "_", name.lower())


def _usable_name(name: str) -> str:
    made = agent_id(name)
    if not re.search(r"[a-z0-9]", made):
        raise ValueError("needs at least one letter a-z or digit")
    # Not the name's own length: a capital's lower case can be two characters.
    if len(made) > 100:
        raise ValueError("is longer than 100 characters")
    return name


AgentName = Annotated[str, StringConstraints(min_length=1), AfterValidator(_usable_name)]
Description = Annotated[str, StringConstraints(max_length=2_000)]
