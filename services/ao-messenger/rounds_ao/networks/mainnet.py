"""Mainnet: one HyperBEAM node, to which every request is a signed item."""

import asyncio
import json
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any
from urllib.parse import quote, unquote

from rounds_ao.items import Draft, from_base64url
from rounds_ao.keys.wallet import Wallet
from rounds_ao.networks.base import Receipt, as_tags, bad_tag, with_protocol
from rounds_ao.networks.unit import RefusedError, Response, Unit
from rounds_ao.results import read_result
from rounds_contracts.ao import Delivery, DryRun, Tag, Write
from rounds_contracts.errors import Code, RoundsError
from rounds_shared.settings import Settings

SIGNING = {"signing-format": "ans104", "accept-bundle": "true"}
AO = {"Data-Protocol": "ao", "Type": "Message", "Variant": "ao.N.1"}
PROTOCOL = {**SIGNING, "require-codec": "application/json", **AO}
DEVICES = {
    "device": "process@1.0",
    "scheduler-device": "scheduler@1.0",
    "push-device": "push@1.0",
    "execution-device": "genesis-wasm@1.0",
}
HEADERS = {"Content-Type": "application/ans104", "codec-device": "ans104@1.0"}
# What aoconnect sends as the data of a spawn or a read.
FILLER = b"1984"
MOST_SEGMENT_BYTES = 512
# A push also computes the message, so another status may come after it has been scheduled.
TURNED_AWAY = (400, 401, 402, 403, 405, 413, 415, 429)

_ID = re.compile(r"[A-Za-z0-9_-]{43}")
_WORD = re.compile(r"[A-Za-z0-9_-]+")


class Mainnet:
    ignores_repeats = False

    def __init__(self, settings: Settings, wallet: Wallet) -> None:
        # A kept connection that the node has closed would leave a write's outcome unknown.
        self._node = Unit("The HyperBEAM node", settings.ao_url, {"Connection": "close"})
        self._settings, self._wallet = settings, wallet
        self.name = f"mainnet at {self._node.host}"

    async def aclose(self) -> None:
        await self._node.aclose()

    def message(self, write: Write) -> Draft:
        _refuse_routes(write.tags)
        tags = with_protocol(write.tags, PROTOCOL, str.lower)
        return Draft(tags, write.data.encode(), from_base64url(write.process_id or ""))

    async def spawn(self) -> Draft:
        scheduler = self._settings.ao_scheduler or await self._node_address()
        tags = {
            **DEVICES,
            "Authority": self._settings.ao_authority or scheduler,
            "Scheduler": scheduler,
            "Module": self._settings.ao_module,
            **SIGNING,
            "accept-codec": "httpsig@1.0",
            **AO,
            "Type": "Process",
        }
        return Draft(as_tags(tags), FILLER)

    async def post(self, item: bytes, process_id: str | None) -> Receipt:
        path = f"/{process_id}~process@1.0/push" if process_id else "/push"
        response = await self._node.post(path, item, HEADERS)
        if response.status in TURNED_AWAY:
            raise response.error(RefusedError, passing=response.status == 429)
        if process_id and (slot := str(response.json().get("slot"))).isdecimal():
            return Receipt(process_id=process_id, position=str(int(slot)))
        made = response.headers.get("process", "")
        if not process_id and response.ok and _ID.fullmatch(made):
            return Receipt(process_id=made, position="0")
        raise response.error(passing=False)

    async def result(self, receipt: Receipt, sender: str) -> Delivery:
        if not receipt.position.isdecimal():
            message = "messageId: on mainnet, only a message sent from here has a known slot"
            raise RoundsError(Code.NOT_FOUND, message, "messageId")
        return await self._compute(receipt.process_id, f"compute/results={receipt.position}")

    async def dry_run(self, wanted: DryRun) -> Delivery:
        return await self._compute(wanted.process_id, f"as=execution/{_segment(wanted.tags)}")

    async def _compute(self, process_id: str, path: str) -> Delivery:
        signer = await self._wallet.signer()
        draft = Draft(as_tags(PROTOCOL), FILLER, from_base64url(process_id))
        item = await asyncio.to_thread(signer.sign, draft)
        response = await self._node.post(f"/{process_id}~process@1.0/{path}", item, HEADERS)
        return read_result(_raw_result(response), signer.address)

    async def _node_address(self) -> str:
        response = await self._node.get("/~meta@1.0/info/address")
        if not (response.ok and _ID.fullmatch(address := response.text.strip())):
            raise response.error(passing=response.status >= 500)
        return address


def _raw_result(response: Response) -> dict[str, Any]:
    """Nodes give it as the object `raw`, and older ones as text in `json/body`."""
    body = response.computed()
    with suppress(LookupError, TypeError, ValueError):
        results = body.get("results", body)
        raw = results["raw"] if "raw" in results else json.loads(results["json"]["body"])
        if isinstance(raw, dict):
            return raw
    raise response.error(passing=False)


def _refuse_routes(tags: Sequence[Tag]) -> None:
    for index, tag in enumerate(tags):
        if tag.name.lower() == "path":
            raise bad_tag(index, "name", "a HyperBEAM node would take path as the request's route")


def _segment(tags: Sequence[Tag]) -> str:
    """A dry run's tags travel in the path.

    The node undoes percent escapes before it splits the path (hb_singleton.erl), so only quotes
    keep a / or & in a value as text. Even in quotes, it runs a value in parentheses as a path.
    """
    _refuse_routes(tags)
    segment = "compute"
    for index, tag in enumerate(tags):
        if not _WORD.fullmatch(tag.name):
            raise bad_tag(index, "name", "in a mainnet dry run, takes only A-Z a-z 0-9 _ -")
        if re.search(r'["\\]|^\(.*\)$', tag.value, re.DOTALL):
            why = 'in a mainnet dry run, cannot hold " or \\, or stand in parentheses'
            raise bad_tag(index, "value", why)
        value = tag.value if _WORD.fullmatch(tag.value) else f'"{tag.value}"'
        segment += f"&{tag.name}={quote(value, safe='')}"
    if len(unquote(segment).encode()) > MOST_SEGMENT_BYTES:
        message = f"tags: are over a mainnet dry run's limit of {MOST_SEGMENT_BYTES} bytes"
        raise RoundsError(Code.LIMIT_EXCEEDED, message, "tags")
    return segment
