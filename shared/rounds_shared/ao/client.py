"""Asks ao-messenger, and gives every outcome as a tool's reply."""

from rounds_contracts import ao
from rounds_contracts.errors import Code, RoundsError
from rounds_contracts.subjects import Query, Request, Result
from rounds_shared.ao import replies
from rounds_shared.ao.replies import Reply
from rounds_shared.bus import Bus

# Long enough for the service to be restarted.
PATIENCE_SECONDS = 15
# After these, the write may be stored, and would then be sent.
_UNCLEAR = (Code.UNAVAILABLE, Code.INTERNAL, Code.STORAGE_FAILED)


class AoClient:
    def __init__(self, bus: Bus) -> None:
        self._bus = bus

    async def write(self, write: ao.Write, key: str) -> Reply:
        """The same key never makes a second write. Raises if this one was certainly not stored."""
        wanted, delivery = ao.Submit(id=key, write=write), None
        try:
            while not delivery or delivery.status == "working":
                delivery = await self._bus.insist(ao.SUBMIT, wanted, PATIENCE_SECONDS)
        except RoundsError as error:
            if not delivery and error.code not in _UNCLEAR:
                raise
            reason = f"{error} If it has stored the write, it finishes it when it is back."
            known = delivery.message_id if delivery else None
            delivery = ao.Delivery(status="unknown", message_id=known, reason=reason)
        return replies.written(write, delivery)

    async def dry_run(self, wanted: ao.DryRun) -> Reply:
        return replies.dry_run(wanted, await self._read(ao.DRY_RUN, wanted))

    async def result(self, wanted: ao.ReadResult) -> Reply:
        return replies.result(wanted, await self._read(ao.READ_RESULT, wanted))

    async def messages(self, wanted: ao.FindMessages) -> Reply:
        return replies.messages(wanted, await self._read(ao.FIND_MESSAGES, wanted))

    async def _read(self, query: Query[Request, Result], request: Request) -> Result | ao.Delivery:
        try:
            return await self._bus.insist(query, request, PATIENCE_SECONDS, ao.READ_SECONDS + 1)
        except RoundsError as error:
            return ao.Delivery(status="failed", reason=str(error))
