"""Takes one write from wherever it stands to its outcome, so that it runs at most once."""

import asyncio

from rounds_ao.items import from_base64url, id_of, to_base64url
from rounds_ao.keys.wallet import Wallet
from rounds_ao.networks.base import Network, Receipt
from rounds_ao.networks.unit import RefusedError
from rounds_ao.patience import await_result, within
from rounds_ao.store import Lease, Progress, Store, Stored
from rounds_contracts.ao import Delivery, Write
from rounds_contracts.errors import RoundsError
from rounds_shared.retry import OutsideError

POST_TRIES = 6


class Courier:
    def __init__(self, network: Network, wallet: Wallet, store: Store, seconds: float) -> None:
        """Posting may take `seconds`, and so may waiting for the result."""
        self._network, self._wallet, self._store, self._seconds = network, wallet, store, seconds

    async def carry(self, stored: Stored, lease: Lease) -> Delivery:
        write, progress = stored.order.write, stored.progress
        if stored.decision == "refused":
            return Delivery(status="not_sent", reason="The user refused it")
        if stored.order.network != self._network.name:
            return stranded(progress, f"It was for {stored.order.network}, which is no longer set")
        if not progress.receipt:
            # Stored bytes may have been posted by a worker that then died.
            posting = _Posting(self._network, write, in_doubt=progress.item is not None)
            try:
                if progress.item is None:
                    progress = await self._sign(write)
                    await lease.save(progress)
                receipt = await posting.run(from_base64url(progress.item or ""), self._seconds)
            except (OutsideError, RoundsError) as error:
                if posting.in_doubt:
                    return stranded(progress, str(error))
                return Delivery(status="not_sent", reason=str(error))
            progress = progress.model_copy(update={"item": None, "receipt": receipt})
            await lease.save(progress)
        return await self._result(write, progress)

    async def _sign(self, write: Write) -> Progress:
        signer = await self._wallet.signer()
        if write.kind == "spawn":
            draft = await within(self._seconds, self._network.spawn)
        else:
            draft = self._network.message(write)
        item = await asyncio.to_thread(signer.sign, draft)
        delivery = Delivery(status="working", message_id=id_of(item))
        return Progress(delivery=delivery, item=to_base64url(item), sender=signer.address)

    async def _result(self, write: Write, progress: Progress) -> Delivery:
        receipt, message_id = progress.receipt, progress.delivery.message_id
        assert receipt
        assert message_id
        if write.kind == "spawn":
            return Delivery(status="done", message_id=message_id, process_id=receipt.process_id)
        if receipt.position != message_id:
            await self._store.note_position(message_id, receipt.position)
        delivery = await await_result(self._network, receipt, progress.sender, self._seconds)
        return delivery.model_copy(update={"message_id": message_id})


class _Posting:
    """Posts the same bytes for as long as that is safe, and knows if one post may have arrived."""

    def __init__(self, network: Network, write: Write, *, in_doubt: bool) -> None:
        self._network, self._process_id, self.in_doubt = network, write.process_id, in_doubt

    async def run(self, item: bytes, seconds: float) -> Receipt:
        if self.in_doubt and not self._network.ignores_repeats:
            raise OutsideError("ao-messenger stopped while it was posting")
        return await within(seconds, lambda: self._once(item), POST_TRIES)

    async def _once(self, item: bytes) -> Receipt:
        # Set first, since the deadline can cut the request off.
        before, self.in_doubt = self.in_doubt, True
        try:
            return await self._network.post(item, self._process_id)
        except RefusedError:
            self.in_doubt = before
            raise
        except OutsideError as error:
            error.passing = error.passing and self._network.ignores_repeats
            raise


def stranded(progress: Progress, reason: str) -> Delivery:
    """The outcome of a write that can go no further."""
    message_id = progress.delivery.message_id
    if progress.receipt:
        return Delivery(status="unread", message_id=message_id, reason=reason)
    status = "unknown" if message_id else "not_sent"
    return Delivery(status=status, message_id=message_id, reason=reason)
