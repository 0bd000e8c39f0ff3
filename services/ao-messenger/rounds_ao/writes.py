"""The requests that write: at once for a person, and after approval for an agent."""

import hashlib

from rounds_ao.dispatcher import Dispatcher
from rounds_ao.networks.base import Network
from rounds_ao.store import Asker, Decision, Order, Store, Stored, approval_name
from rounds_contracts import ao
from rounds_contracts.agents import InWorkspace
from rounds_contracts.errors import Code, RoundsError


class Writes:
    def __init__(self, store: Store, network: Network, dispatcher: Dispatcher) -> None:
        self._store, self._network, self._dispatcher = store, network, dispatcher

    async def submit(self, wanted: ao.Submit) -> ao.Delivery:
        name = f"direct/{wanted.id}"
        if (await self._keep(name, wanted.write)).order.write != wanted.write:
            raise RoundsError(Code.ID_CONFLICT, "This id was used for another write.", "id")
        return (await self._dispatcher.settled(name)).progress.delivery

    async def propose(self, wanted: ao.Propose) -> ao.Approval:
        approval = hashlib.sha256(wanted.key.encode()).hexdigest()[:16]
        asker = Asker(
            workspace=wanted.workspace, agent=wanted.agent, turn=wanted.turn, approval=approval
        )
        name = approval_name(wanted.workspace, approval)
        return _approval(await self._keep(name, wanted.write, asker))

    async def waiting(self, wanted: InWorkspace) -> ao.Approvals:
        return ao.Approvals(
            approvals=[*map(_approval, await self._store.waiting(wanted.workspace))]
        )

    async def decide(self, wanted: ao.Decide) -> ao.Decided:
        name = approval_name(wanted.workspace, wanted.id)
        decision: Decision = "approved" if wanted.approve else "refused"
        await self._store.decide(name, wanted.workspace, decision)
        stored = await self._store.find(name)
        if not stored or not stored.decision:
            raise RoundsError.not_found("Approval", wanted.id)
        if stored.decision != decision:
            message = f"Approval already {stored.decision}: {wanted.id}"
            raise RoundsError(Code.ALREADY_ANSWERED, message, "approve")
        stored = await self._dispatcher.settled(name)
        return ao.Decided(approval=_approval(stored), delivery=stored.progress.delivery)

    async def _keep(self, name: str, write: ao.Write, asker: Asker | None = None) -> Stored:
        """What is stored under the name, which is this write unless another came first."""
        if stored := await self._store.find(name):
            return stored
        if write.kind != "spawn":
            self._network.message(write)  # Refuses what the network cannot carry.
        await self._store.add(name, Order(write=write, network=self._network.name, asker=asker))
        return await self._store.get(name)


def _approval(stored: Stored) -> ao.Approval:
    order, asker = stored.order, stored.order.asker
    assert asker
    return ao.Approval(
        **dict(order.write),
        id=asker.approval,
        agent=asker.agent,
        turn=asker.turn,
        network=order.network,
        status=stored.decision or "waiting",
    )
