"""What every source offers, and the paging that they share."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Generic, Protocol, TypeVar

from rounds_contracts.records import Record

T = TypeVar("T", Record, str)


@dataclass(frozen=True)
class Found:
    """A source that fails raises instead, so that a failure never reads as "no results"."""

    total: int
    records: list[Record]
    warnings: list[str] = field(default_factory=list)
    translation: str | None = None
    sent: str | None = None
    """The query, if it had to be put into the source's own syntax."""
    partial: bool = False
    """Some of the records that it should hold did not come, as a warning says."""


class Source(Protocol):
    """Each method raises `OutsideError` if the source fails."""

    async def search(self, query: str, limit: int, since: date | None = None) -> Found:
        """`since` asks for papers added from that day on. Trials and labels ignore it."""

    async def look_up(self, ids: Sequence[str]) -> list[Record]:
        """Those that it has. A kind of id that it never has costs no request."""

    async def full_text(self, record: Record) -> str | None:
        """What the source holds of the record beyond what a search gives."""

    async def aclose(self) -> None: ...


@dataclass(frozen=True)
class Page(Generic[T]):
    total: int | None
    items: list[T]
    next: str | None
    """What to send for the page after this one."""


async def paged(ask: Callable[[str | None], Awaitable[Page[T]]], limit: int) -> tuple[int, list[T]]:
    """The total number of hits, and the first `limit` of them."""
    items: dict[str, T] = {}
    total, cursor = 0, None
    while True:
        page, before = await ask(cursor), len(items)
        for item in page.items:
            items.setdefault(item if isinstance(item, str) else item.id, item)
        total = total or page.total or 0
        # A page with nothing new ends it too, so a source that repeats itself cannot loop.
        if page.next in (None, cursor) or len(items) == before or len(items) >= limit:
            return max(total, len(items)), list(items.values())[:limit]
        cursor = page.next


def labelled(*sections: tuple[str, object]) -> str:
    """One `LABEL: text` line for each section that has any text."""
    texts = ((label, " ".join(str(text or "").split())) for label, text in sections)
    return "\n".join(f"{label}: {text}" if label else text for label, text in texts if text)


def joined(*parts: object, by: str = ", ") -> str:
    return by.join(str(part) for part in parts if part not in (None, ""))
