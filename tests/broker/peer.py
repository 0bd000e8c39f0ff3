"""A plain NATS client, in the place of every service but the one under test."""

import asyncio
import json
from collections import defaultdict

from tests.broker import contract

PREFIX = "rounds.v1."
PARCEL = "rounds-parcel"
ORIGIN = {"channel": "direct", "turn": "first"}


def encoded(message):
    return message if isinstance(message, bytes) else json.dumps(message).encode()


def sender(agent="scout", incarnation="a" * 32, service="research-agent"):
    return {"service": service, "workspace": "w", "agent": agent, "incarnation": incarnation}


class Peer:
    """Holds all that it hears to the contract. Subjects may leave out `rounds.v1.`."""

    def __init__(self, client, files):
        self.client, self._parcels = client, files / ".parcels"
        self._heard = defaultdict(asyncio.Queue)

    async def listen(self, subject):
        await self.client.subscribe(_whole(subject), cb=self._hear)
        await self.client.flush()

    async def _hear(self, message):
        self._heard[message.subject].put_nowait(message)

    async def next(self, subject):
        return (await self.take(subject))[0]

    async def take(self, subject):
        """The next message on a subject, and where a reply to it should go."""
        message = await asyncio.wait_for(self._heard[_whole(subject)].get(), 20)
        return contract.checked(message.subject, self._body(message)), message.reply

    async def publish(self, subject, message, headers=None):
        await self.client.publish(_whole(subject), encoded(message), headers=headers)

    async def request(self, subject, message, headers=None):
        subject = _whole(subject)
        reply = await self.client.request(subject, encoded(message), 20, headers=headers)
        return contract.checked(f"{subject}.reply", self._body(reply))

    async def ask(self, subject, **fields):
        reply = await self.request(subject, {"workspace": "w", **fields})
        assert not reply.get("error"), reply["error"]
        return reply["result"]

    async def refusal(self, subject, **fields):
        return (await self.request(subject, {"workspace": "w", **fields}))["error"]["code"]

    async def send_letters(self, route, who, first, *bodies):
        """The number through which the receiver confirms."""
        await self.publish(route, {"sender": who, "first": first, "bodies": bodies})
        confirmation = await self.next(f"confirm.{who['service']}")
        assert (confirmation["sender"], confirmation["route"]) == (who, route)
        return confirmation["through"]

    def leave_parcel(self, content, name="c" * 32):
        self._parcels.mkdir(parents=True, exist_ok=True)
        (self._parcels / name).write_bytes(encoded(content))
        return name

    def check_unread(self):
        for queue in self._heard.values():
            while not queue.empty():
                message = queue.get_nowait()
                contract.checked(message.subject, message.data)

    def _body(self, message):
        parcel = (message.headers or {}).get(PARCEL)
        return (self._parcels / parcel).read_bytes() if parcel else message.data


def _whole(subject):
    return PREFIX + subject.removeprefix(PREFIX)
