"""The legacy network: a message unit takes items, and a compute unit gives their results."""

import asyncio
import re
import time

from rounds_ao.items import Draft, from_base64url, id_of
from rounds_ao.networks.base import Receipt, as_tags, with_protocol
from rounds_ao.networks.unit import RefusedError, Response, Unit
from rounds_ao.results import read_result
from rounds_contracts.ao import Delivery, DryRun, Write
from rounds_shared.retry import OutsideError
from rounds_shared.settings import Settings

# Those of the public units.
SCHEDULER = "_GQ33BkPtZrqxA84vM8Zk-N2aO0toNNu_C-l-rawrBA"
AUTHORITY = "fcoN_xJeisVsPXA-trzVAuIiqO3ydLQxM-L4XbrQKzY"
PROTOCOL = {"Data-Protocol": "ao", "Variant": "ao.TN.1", "Type": "Message"}
HEADERS = {"Content-Type": "application/octet-stream", "Accept": "application/json"}
# What aoconnect sends for no data, and for a dry run's id, owner and data.
NO_DATA, PLACEHOLDER = b" ", "1234"

# A message unit gives nearly every error the status 500, so only the text tells them apart.
_FINAL = re.compile(
    r"invalid.{0,20}item|item.{0,20}(invalid|not valid)|scheduler-location", re.IGNORECASE
)
_PASSING = re.compile(r"rate limit|process.{0,60}not found", re.IGNORECASE)


class Legacy:
    ignores_repeats = True

    def __init__(self, settings: Settings) -> None:
        self._mu = Unit("The message unit (MU)", settings.ao_mu_url)
        self._cu = Unit("The compute unit (CU)", settings.ao_cu_url)
        self._module = settings.ao_module
        self._scheduler = settings.ao_scheduler or SCHEDULER
        self._authority = settings.ao_authority or AUTHORITY
        # Leaves time to post again after a silence.
        self._post_seconds = settings.ao_timeout / 2
        self.name = f"legacy at {self._mu.host}"

    async def aclose(self) -> None:
        await self._mu.aclose()
        await self._cu.aclose()

    def message(self, write: Write) -> Draft:
        typed = write.data or any(tag.name == "Content-Type" for tag in write.tags)
        added = ({} if typed else {"Content-Type": "text/plain"}) | PROTOCOL
        target = from_base64url(write.process_id or "")
        return Draft(with_protocol(write.tags, added), write.data.encode() or NO_DATA, target)

    async def spawn(self) -> Draft:
        tags = {
            # Without it, the process distrusts whatever the message unit passes on.
            "Authority": self._authority,
            "Content-Type": "text/plain",
            **PROTOCOL,
            "Type": "Process",
            "Module": self._module,
            "Scheduler": self._scheduler,
            "Timestamp": str(time.time_ns() // 10**6),
        }
        return Draft(as_tags(tags), NO_DATA)

    async def post(self, item: bytes, process_id: str | None) -> Receipt:
        try:
            async with asyncio.timeout(self._post_seconds):
                response = await self._mu.post("/", item, HEADERS)
        except TimeoutError:
            raise OutsideError("The message unit (MU) did not answer", passing=True) from None
        if not _taken(response):
            error = _failure(response)
            if process_id is None:
                error.args = (
                    f"{error}. The scheduler was {self._scheduler} (ROUNDS_AO_SCHEDULER)",
                )
            raise error
        return Receipt(process_id=process_id or id_of(item), position=id_of(item))

    async def result(self, receipt: Receipt, sender: str) -> Delivery:
        path = f"/result/{receipt.position}?process-id={receipt.process_id}"
        return read_result((await self._cu.get(path)).computed(), sender)

    async def dry_run(self, wanted: DryRun) -> Delivery:
        message = {
            **dict.fromkeys(["Id", "Owner", "Data"], PLACEHOLDER),
            "Target": wanted.process_id,
            "Anchor": "0",
            "Tags": [dict(tag) for tag in with_protocol(wanted.tags, PROTOCOL)],
        }
        response = await self._cu.post_json(f"/dry-run?process-id={wanted.process_id}", message)
        return read_result(response.computed(), PLACEHOLDER)


def _taken(response: Response) -> bool:
    return "already exists" in response.text or (response.ok and '"id"' in response.text)


def _failure(response: Response) -> OutsideError:
    if "not whitelisted" in response.text:
        advice = "The public legacy units serve only listed processes: set ROUNDS_AO_MODE=mainnet"
        return RefusedError(f"{response.summary}. {advice}")
    if response.status in (404, 425, 429) or _PASSING.search(response.summary):
        return response.error(RefusedError, passing=True)
    if 400 <= response.status < 500 or _FINAL.search(response.summary):
        return response.error(RefusedError, passing=response.status == 408)
    return response.error(passing=True)
