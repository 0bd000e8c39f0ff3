"""openFDA: drug labels, and approvals from Drugs@FDA."""

import itertools
import re
from collections.abc import Callable, Sequence
from functools import partial

from redis.asyncio import Redis

from rounds_contracts.records import Record
from rounds_research.sources.base import Found, Page, paged
from rounds_research.sources.endpoint import Endpoint
from rounds_research.sources.openfda_replies import Json, approval, label, read_page
from rounds_research.sources.pace import Pace
from rounds_research.sources.query import Term, carry
from rounds_shared.retry import OutsideError
from rounds_shared.settings import Settings

# It allows 240 requests a minute.
GAP_MS, BURST = 270, 10
# A label can take 500 kB, and no fewer fields can be asked for.
PAGE_SIZE = 20
LABELS, APPROVALS = "/drug/label.json", "/drug/drugsfda.json"

_NAMES = ("openfda.generic_name", "openfda.brand_name")
_LABEL_FIELDS = (*_NAMES, "indications_and_usage")
_APPROVAL_FIELDS = ("products.brand_name", "products.active_ingredients.name")
_OWN_FIELD = re.compile(r"[a-z_]+[._][a-z_.]+:")
_OF_APPROVALS = re.compile(
    r"(?<![\w.])(application_number|sponsor_name|(products|submissions)\.\w)"
)
_READERS: dict[str, Callable[[Json], Record]] = {LABELS: label, APPROVALS: approval}


class OpenFda:
    def __init__(self, settings: Settings, redis: Redis, prefix: str) -> None:
        key = settings.openfda_key.get_secret_value() if settings.openfda_key else None
        pace = Pace(redis, f"{prefix}:pace:openfda", GAP_MS, BURST)
        self._endpoint = Endpoint(settings.openfda_url, pace, key)

    async def aclose(self) -> None:
        await self._endpoint.aclose()

    async def search(self, query: str, limit: int) -> Found:
        """Labels by a drug's name or what it treats, and approvals by its name."""
        path = APPROVALS if _OF_APPROVALS.search(query) else LABELS
        fields = _LABEL_FIELDS if path == LABELS else _APPROVAL_FIELDS
        carried = carry(query, partial(_spell, fields))
        total, records = await self._find(path, carried.query, limit)
        warnings, sent = carried.warnings("openFDA"), carried.query
        if not _OWN_FIELD.search(query) and path == LABELS:
            by_name = carry(query, partial(_spell, _APPROVAL_FIELDS)).query
            sent = f"labels: {sent}; approvals: {by_name}"
            try:
                approved, approvals = await self._find(APPROVALS, by_name, limit)
            except OutsideError as error:
                warnings.append(f"openFDA's approvals failed ({error}), so they are missing.")
            else:
                in_turns = itertools.chain(*itertools.zip_longest(records, approvals))
                total, records = total + approved, list(filter(None, in_turns))[:limit]
        return Found(total, records, warnings, sent=sent)

    async def look_up(self, cited: str) -> Record | None:
        kind, _, name = cited.partition(":")
        if kind != "FDA":
            return None
        path, field = (LABELS, "set_id") if "-" in name else (APPROVALS, "application_number")
        _, records = await self._find(path, f'{field}:"{name}"', 1)
        return next((record for record in records if record.id == cited), None)

    async def full_text(self, record: Record) -> None:
        """A search already gives the whole label."""

    async def _find(self, path: str, search: str, limit: int) -> tuple[int, list[Record]]:
        async def page(skip: str | None) -> Page[Record]:
            fields = {"search": search, "limit": str(min(limit, PAGE_SIZE)), "skip": skip}
            read = partial(read_page, _READERS[path], int(skip or 0))
            # No match is a 404 too, and only its body tells it from a wrong address.
            return await self._endpoint.ask(path, fields, read, also_read=[404])

        return await paged(page, limit)


def _spell(fields: Sequence[str], term: Term) -> str | None:
    if term.is_own:
        return term.text if _OWN_FIELD.match(term.text) else None
    return f"({' OR '.join(f'{field}:{term.quoted}' for field in fields)})"
