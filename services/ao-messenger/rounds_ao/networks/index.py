"""Finds messages through an Arweave gateway's GraphQL."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, TypeVar

from rounds_ao.networks.unit import Response, Unit
from rounds_contracts.ao import FindMessages, MessagePage, PageInfo
from rounds_contracts.errors import Code, RoundsError
from rounds_shared.retry import OutsideError

T = TypeVar("T")

PAGE = 10
QUERY = """
query ($tags: [TagFilter!], $recipients: [String!], $first: Int, $after: String, $sort: SortOrder) {
  transactions(tags: $tags, recipients: $recipients, first: $first, after: $after, sort: $sort) {
    pageInfo { hasNextPage }
    edges {
      cursor
      node {
        id anchor signature recipient ingested_at
        owner { address key }
        fee { winston ar }
        quantity { winston ar }
        data { size type }
        tags { name value }
        block { id timestamp height previous }
        bundledIn { id }
      }
    }
  }
}"""
# No time in seconds is this large, and no time in milliseconds since 1973 is smaller.
MILLISECONDS_FROM = 10**11


class Index:
    def __init__(self, url: str) -> None:
        self._gateway = Unit("The Arweave gateway", url.removesuffix("/graphql"))
        self._has_ingestion_times = True

    async def aclose(self) -> None:
        await self._gateway.aclose()

    async def find(self, wanted: FindMessages) -> MessagePage:
        variables = _variables(wanted)
        response = None
        if self._has_ingestion_times:
            response = await self._ask(QUERY, variables)
        if not response or _lacks_ingestion_times(response):
            self._has_ingestion_times = False
            by_height = {**variables, "sort": variables["sort"].replace("INGESTED_AT", "HEIGHT")}
            response = await self._ask(QUERY.replace(" ingested_at", ""), by_height)
        try:
            return _page(response.json()["data"]["transactions"], wanted, variables["first"])
        except (AttributeError, LookupError, TypeError, ValueError):
            raise OutsideError(response.summary) from None

    async def _ask(self, query: str, variables: dict[str, Any]) -> Response:
        return await self._gateway.post_json("/graphql", {"query": query, "variables": variables})


def _backwards(wanted: FindMessages) -> bool:
    """Gateways page only forwards, so the end of a list is the start of its reverse."""
    return bool(wanted.last or wanted.before)


def _variables(wanted: FindMessages) -> dict[str, Any]:
    if wanted.after and _backwards(wanted):
        raise RoundsError(Code.INVALID_REQUEST, "after: cannot go with last or before", "after")
    sort = _either("sort", wanted.sort, "sortOrder", wanted.sort_order) or "INGESTED_AT_DESC"
    key, _, direction = sort.rpartition("_")
    if _backwards(wanted):
        direction = "DESC" if direction == "ASC" else "ASC"
    recipient = _either("processId", wanted.process_id, "toProcessId", wanted.to_process_id)
    filters: dict[str, Sequence[str | None]] = {
        "Data-Protocol": ["ao"],
        "Type": ["Message"],  # A scheduler's assignment of each is addressed to the process too.
        "From-Process": [wanted.from_process_id],
        "Action": [wanted.action],
        "Reference": [wanted.reference, *(wanted.msg_refs or [])],
    }
    variables = {
        "tags": [
            {"name": name, "values": [value for value in values if value]}
            for name, values in filters.items()
            if any(values)
        ],
        "recipients": recipient and [recipient],
        "first": _either("first", wanted.first, "last", wanted.last) or PAGE,
        "after": wanted.after or wanted.before,
        "sort": f"{key}_{direction}",
    }
    return {name: value for name, value in variables.items() if value}


def _either(name: str, value: T | None, other_name: str, other: T | None) -> T | None:
    if value and other and value != other:
        raise RoundsError(Code.INVALID_REQUEST, f"{name}: differs from {other_name}", name)
    return value or other


def _lacks_ingestion_times(response: Response) -> bool:
    """They are an extension, which the default gateway has. Others refuse it, or ignore it."""
    text = response.text.lower()
    if '"edges"' not in text:
        return "ingested_at" in text
    return '"node"' in text and '"ingested_at"' not in text


def _page(found: dict[str, Any], wanted: FindMessages, size: int) -> MessagePage:
    edges, backwards = found["edges"], _backwards(wanted)
    # Some gateways always claim another page.
    more = bool(found["pageInfo"]["hasNextPage"]) and len(edges) >= size
    if backwards:
        edges.reverse()
    info = PageInfo(
        has_next_page=bool(wanted.before) if backwards else more,
        has_previous_page=more if backwards else bool(wanted.after),
        start_cursor=edges[0]["cursor"] if edges else None,
        end_cursor=edges[-1]["cursor"] if edges else None,
    )
    transactions = [edge["node"] for edge in edges]
    for transaction in transactions:
        _spell_time(transaction, "ingested_at")
        _spell_time(transaction.get("block") or {}, "timestamp")
    return MessagePage(count=len(edges), page_info=info, transactions=transactions)


def _spell_time(holder: dict[str, Any], name: str) -> None:
    with suppress(KeyError, TypeError, ValueError, OverflowError):
        moment = float(holder[name])
        seconds = moment / 1000 if moment >= MILLISECONDS_FROM else moment
        spelled = datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds")
        holder[f"{name}Formatted"] = spelled.replace("+00:00", "Z")
