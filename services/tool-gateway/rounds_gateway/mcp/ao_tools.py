"""AO's tools over MCP, with the names and shapes of Permaweb-MCP's."""

# The arguments' names are part of the tools' schemas.
# ruff: noqa: N803

import json
import uuid
from typing import Annotated, Any

from mcp.server.mcpserver import MCPServer
from mcp.types import CallToolResult, TextContent, ToolAnnotations
from pydantic import Field

from rounds_contracts import ao
from rounds_contracts.errors import RoundsError
from rounds_gateway.backend import Backend
from rounds_shared.ao import replies
from rounds_shared.ao.client import AoClient


def add_ao_tools(server: MCPServer, backend: Backend) -> None:
    tools = _Tools(AoClient(backend.bus))
    for run, name, title, effect in (
        (tools.send, "sendAOMessage", "Send AO Message (Write Operation)", "changes"),
        (tools.spawn, "spawnProcess", "Spawn Empty AO Process", "adds"),
        (
            tools.evaluate,
            "evalProcess",
            "Deploy Lua Code to Process (Step 2/3 - Deployment Workflow)",
            "changes",
        ),
        (tools.read, "readAOProcess", "Read AO Process (Dryrun Query)", None),
        (tools.result, "readAOResult", "Read AO Message Result", None),
        (tools.query, "queryAOProcessMessages", "Query AO Process Messages", None),
    ):
        hints = ToolAnnotations(
            title=title,
            read_only_hint=not effect,
            destructive_hint=effect == "changes",
            idempotent_hint=not effect,
            open_world_hint=False,
        )
        description = " ".join(str(run.__doc__).split())
        server.add_tool(run, name, title, description, hints)


def _about(name: str) -> Any:
    return Field(description=ao.FindMessages.model_fields[name].description)


class _Tools:
    def __init__(self, client: AoClient) -> None:
        self._client = client

    async def send(
        self, processId: ao.ProcessId, tags: ao.Tags, data: ao.Data | None = None
    ) -> CallToolResult:
        """Sign a message, send it to an AO process, and wait for the reply. It is public and
        permanent, and each call sends a new one: repeat a call only if its status is not_sent."""
        return await self._write(ao.Send(process_id=processId, tags=tags, data=data).write())

    async def spawn(self) -> CallToolResult:
        """Make an empty AO process, owned by this server's wallet. Add handlers to it with
        evalProcess."""
        return await self._write(ao.Spawn().write())

    async def evaluate(self, processId: ao.ProcessId, code: ao.LuaCode) -> CallToolResult:
        """Run Lua code in an AO process that this server's wallet owns, as when adding handlers.
        The code is public and permanent."""
        return await self._write(ao.Eval(process_id=processId, code=code).write())

    async def read(self, processId: ao.ProcessId, tags: ao.Tags) -> CallToolResult:
        """Ask an AO process what it would reply to these tags. Nothing is changed."""
        return _result(await self._client.dry_run(ao.DryRun(process_id=processId, tags=tags)))

    async def result(self, processId: ao.ProcessId, messageId: ao.MessageId) -> CallToolResult:
        """Read the result of a message that was already sent, as after the status pending."""
        wanted = ao.ReadResult(process_id=processId, message_id=messageId)
        return _result(await self._client.result(wanted))

    async def query(
        self,
        processId: Annotated[ao.Term | None, _about("process_id")] = None,
        toProcessId: Annotated[ao.Term | None, _about("to_process_id")] = None,
        fromProcessId: Annotated[ao.Term | None, _about("from_process_id")] = None,
        action: Annotated[ao.Term | None, _about("action")] = None,
        reference: Annotated[ao.Term | None, _about("reference")] = None,
        msgRefs: Annotated[ao.Terms | None, _about("msg_refs")] = None,
        first: Annotated[ao.PageSize | None, _about("first")] = None,
        after: Annotated[ao.Term | None, _about("after")] = None,
        last: Annotated[ao.PageSize | None, _about("last")] = None,
        before: Annotated[ao.Term | None, _about("before")] = None,
        sort: Annotated[ao.Sort | None, _about("sort")] = None,
        sortOrder: Annotated[ao.Sort | None, _about("sort_order")] = None,
    ) -> CallToolResult:
        """List AO messages, the newest first. A message is listed once a gateway has indexed it,
        which can take minutes."""
        wanted = ao.FindMessages(
            process_id=processId,
            to_process_id=toProcessId,
            from_process_id=fromProcessId,
            action=action,
            reference=reference,
            msg_refs=msgRefs,
            first=first,
            after=after,
            last=last,
            before=before,
            sort=sort,
            sort_order=sortOrder,
        )
        return _result(await self._client.messages(wanted))

    async def _write(self, write: ao.Write) -> CallToolResult:
        try:
            return _result(await self._client.write(write, uuid.uuid4().hex))
        except RoundsError as error:
            refused = ao.Delivery(status="not_sent", reason=str(error))
            return _result(replies.written(write, refused))


def _result(reply: replies.Reply) -> CallToolResult:
    text = TextContent(type="text", text=json.dumps(reply, ensure_ascii=False))
    return CallToolResult(content=[text], is_error=not reply["success"])
