"""The requests that change nothing on the network."""

import asyncio

from rounds_ao.keys.wallet import Wallet
from rounds_ao.networks.base import Network, Receipt
from rounds_ao.networks.index import Index
from rounds_ao.patience import await_result, within
from rounds_ao.store import Store
from rounds_contracts import ao, limits
from rounds_contracts.errors import Code, RoundsError
from rounds_contracts.subjects import Nothing
from rounds_shared.retry import OutsideError


class Reads:
    def __init__(
        self, network: Network, index: Index, wallet: Wallet, store: Store, seconds: float
    ) -> None:
        self._network, self._index, self._wallet, self._store = network, index, wallet, store
        # The reason for a failure has to arrive before the caller gives up.
        self._seconds = min(seconds, ao.READ_SECONDS - 5)

    async def dry_run(self, wanted: ao.DryRun) -> ao.Delivery:
        try:
            return await within(self._seconds, lambda: self._network.dry_run(wanted))
        except OutsideError as error:
            return ao.Delivery(status="failed", reason=str(error))

    async def result(self, wanted: ao.ReadResult) -> ao.Delivery:
        position = await self._store.position(wanted.message_id)
        receipt = Receipt(process_id=wanted.process_id, position=position)
        sender = (await self._wallet.signer()).address
        delivery = await await_result(self._network, receipt, sender, self._seconds)
        return delivery.model_copy(update={"message_id": wanted.message_id})

    async def messages(self, wanted: ao.FindMessages) -> ao.MessagePage:
        try:
            return await within(self._seconds, lambda: self._index.find(wanted))
        except OutsideError as error:
            raise RoundsError(Code.INTERNAL, str(error)) from error

    async def identity(self, _: Nothing) -> ao.Identity:
        try:
            async with asyncio.timeout(limits.HOLD_SECONDS):
                address = (await self._wallet.signer()).address
        except TimeoutError:
            address = None
        return ao.Identity(network=self._network.name, address=address)
