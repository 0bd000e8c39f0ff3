"""openFDA: drug labels, and approvals from Drugs@FDA."""

import itertools
import re
from collections.abc import Callable, Sequence
from datetime import date
from functools import partial

from redis.asyncio import Redis

from rounds_contracts.records import Record
from rounds_research.sources.base import Found, Page, paged
from rounds_research.sources.endpoint import Endpoint
from rounds_research.sources.openfda_replies import (
    Json,
    applications_of,
    approval,
    label,
    read_page,
)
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

    async def search(self, query: str, limit: int, since: date | None = None) -> Found:
        """Labels by a drug's name or what it treats, and their approvals."""
        path = APPROVALS if _OF_APPROVALS.search(query) else LABELS
        fields = _LABEL_FIELDS if path == LABELS else _APPROVAL_FIELDS
        carried = carry(query, partial(_spell, fields))
        total, records = await self._find(path, carried.query, limit)
        warnings, sent = carried.warnings("openFDA"), carried.query
        partly = False
        if not _OWN_FIELD.search(query) and path == LABELS:
            numbers = dict.fromkeys(n for record in records for n in applications_of(record))
            # A drug that is no longer sold has an approval but no label.
            second = " OR ".join(f'application_number:"{number}"' for number in numbers)
            second = second or carry(query, partial(_spell, _APPROVAL_FIELDS)).query
            sent = f"labels: {sent}; approvals: {second}"
            try:
                approved, approvals = await self._find(APPROVALS, second, limit)
            except OutsideError as error:
                warnings.append(f"openFDA's approvals failed ({error}), so they are missing.")
                partly = True
            else:
                in_turns = itertools.chain(*itertools.zip_longest(records, approvals))
                total, records = total + approved, list(filter(None, in_turns))[:limit]
        return Found(total, records, warnings, sent=sent, partial=partly)

    async def look_up(self, ids: Sequence[str]) -> list[Record]:
        names = [name[4:] for name in ids if re.fullmatch(r"FDA:[\w-]+", name)]
        records: list[Record] = []
        for path, field in ((LABELS, "set_id"), (APPROVALS, "application_number")):
            if terms := [f'{field}:"{n}"' for n in names if ("-" in n) == (path == LABELS)]:
                records += (await self._find(path, " OR ".join(terms), len(terms)))[1]
        return records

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
