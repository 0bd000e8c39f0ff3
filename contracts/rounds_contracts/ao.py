"""Writes to AO, reads from it, and the approvals that agents' writes wait for."""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    ConfigDict,
    Field,
    StrictBool,
    StringConstraints,
    WithJsonSchema,
    field_validator,
    model_validator,
)
from pydantic.alias_generators import to_camel

from rounds_contracts import limits
from rounds_contracts.agents import AgentRef, InWorkspace
from rounds_contracts.base import AgentId, Frozen
from rounds_contracts.subjects import AO, Nothing, Query, Topic

CODE_CHARS = 10_000
# For all of a message's tags together, once encoded.
TAG_BYTES = 4096
WAITING_APPROVALS = 100
# A read waits for the network, so it may take this long.
READ_SECONDS = 45.0


class Camel(Frozen):
    """Spelled on the wire as AO's own tools spell it: `processId`."""

    model_config = ConfigDict(
        alias_generator=to_camel, validate_by_name=True, serialize_by_alias=True
    )


class Tag(Frozen):
    name: str = Field(min_length=1, max_length=TAG_BYTES)
    value: str = Field(max_length=TAG_BYTES)


# Inline, because many models' tool callers do not follow a $ref.
_TAG_SCHEMA = {
    "type": "object",
    "properties": {"name": {"type": "string", "minLength": 1}, "value": {"type": "string"}},
    "required": ["name", "value"],
}
_ID = StringConstraints(pattern=r"^[a-zA-Z0-9_-]{43}$")

ProcessId = Annotated[str, _ID, Field(description="The process: 43 base64url characters")]
MessageId = Annotated[str, _ID, Field(description="The messageId that a write gave")]
Tags = Annotated[
    list[Annotated[Tag, WithJsonSchema(_TAG_SCHEMA)]],
    Field(min_length=1, max_length=128, description="In order. Action usually picks the handler."),
]
Data = Annotated[str, StringConstraints(max_length=limits.MESSAGE_CHARS)]
LuaCode = Annotated[str, StringConstraints(min_length=1, max_length=CODE_CHARS)]
Term = Annotated[str, StringConstraints(max_length=TAG_BYTES)]
Terms = Annotated[list[Term], Field(max_length=100)]
PageSize = Annotated[int, Field(ge=1, le=100)]
Sort = Literal["HEIGHT_ASC", "HEIGHT_DESC", "INGESTED_AT_ASC", "INGESTED_AT_DESC"]
ApprovalId = Annotated[str, StringConstraints(pattern=r"^[\w-]{1,64}$")]


class Write(Camel):
    """What is signed, apart from the protocol's own tags. With no process, it spawns one."""

    kind: Literal["send", "eval", "spawn"]
    process_id: ProcessId | None = None
    tags: list[Tag] = []
    data: Data = ""

    @model_validator(mode="after")
    def _only_a_spawn_has_no_process(self) -> Self:
        if (self.kind == "spawn") != (self.process_id is None):
            raise ValueError("a message needs a process, and a spawn takes none")
        return self


class Send(Camel):
    process_id: ProcessId
    tags: Tags
    data: Data | None = None

    def write(self) -> Write:
        return Write(kind="send", process_id=self.process_id, tags=self.tags, data=self.data or "")


class Eval(Camel):
    process_id: ProcessId
    code: LuaCode

    def write(self) -> Write:
        tags = [Tag(name="Action", value="Eval")]
        return Write(kind="eval", process_id=self.process_id, tags=tags, data=self.code)


class Spawn(Camel):
    def write(self) -> Write:
        return Write(kind="spawn")


class Submit(Frozen):
    """Safe to send again: the same id and write are signed once."""

    id: str = Field(min_length=1, max_length=300)
    write: Write


class Delivery(Frozen):
    """How far a write has come. See docs/ao.md for what each status means."""

    status: Literal["working", "done", "pending", "unread", "failed", "unknown", "not_sent"]
    message_id: str | None = None
    process_id: str | None = Field(None, description="The process that a spawn made")
    answer: str | None = Field(None, description="As text, so that it is parsed only once")
    reason: str | None = None


class Settled(Frozen):
    name: str


class DryRun(Camel):
    process_id: ProcessId
    tags: Tags


class ReadResult(Camel):
    process_id: ProcessId
    message_id: MessageId


class FindMessages(Camel):
    """Empty text means no filter."""

    process_id: Term | None = Field(None, description="Messages sent to this process")
    to_process_id: Term | None = Field(None, description="The same as processId")
    from_process_id: Term | None = Field(None, description="Messages sent by this process")
    action: Term | None = Field(None, description="The Action tag")
    reference: Term | None = Field(None, description="The Reference tag")
    msg_refs: Terms | None = Field(None, description="Any of these references")
    first: PageSize | None = Field(None, description="How many from the start; 10 if unset")
    after: Term | None = Field(None, description="An endCursor")
    last: PageSize | None = Field(None, description="How many from the end")
    before: Term | None = Field(None, description="A startCursor")
    sort: Sort | None = Field(None, description="HEIGHT_ or INGESTED_AT_, then ASC or DESC")
    sort_order: Sort | None = Field(None, description="The same as sort")

    @field_validator("sort", "sort_order", "msg_refs", mode="before")
    @classmethod
    def _blank_is_unset(cls, given: object) -> object:
        return given or None


class PageInfo(Camel):
    has_next_page: bool
    has_previous_page: bool
    start_cursor: str | None
    end_cursor: str | None


class MessagePage(Camel):
    count: int
    page_info: PageInfo
    transactions: list[dict[str, Any]]


class Identity(Frozen):
    network: str
    address: str | None = Field(description="Unset while the key is being made")


class Propose(AgentRef):
    """Safe to send again: the same key gives the same approval."""

    key: str
    turn: str
    write: Write


class Approval(Write):
    id: ApprovalId
    agent: AgentId
    turn: str
    network: str
    status: Literal["waiting", "approved", "refused"]


class Approvals(Frozen):
    approvals: list[Approval]


class Decide(InWorkspace):
    """Safe to send again. The first decision stands."""

    id: ApprovalId
    approve: StrictBool


class Decided(Frozen):
    approval: Approval
    delivery: Delivery


SUBMIT = Query(AO, "submit", Submit, Delivery)
DRY_RUN = Query(AO, "dry-run", DryRun, Delivery)
READ_RESULT = Query(AO, "result", ReadResult, Delivery)
FIND_MESSAGES = Query(AO, "messages", FindMessages, MessagePage)
IDENTITY = Query(AO, "identity", Nothing, Identity)
PROPOSE = Query(AO, "propose", Propose, Approval)
LIST_APPROVALS = Query(AO, "approvals", InWorkspace, Approvals)
DECIDE = Query(AO, "decide", Decide, Decided)

# Heard by every ao-messenger replica, to wake the requests that wait for a write.
SETTLED = Topic("rounds.v1.ao-settled", Settled)
