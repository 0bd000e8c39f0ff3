"""A workspace's numbered events, of which the newest are kept."""

from importlib.resources import files

from rounds_contracts import subjects
from rounds_contracts.events import Event, FeedGrew, FeedPage, ReadFeed
from rounds_contracts.letters import Letters
from rounds_shared.connections import Connections

MOST_EVENTS = 10_000
MOST_BYTES = 32 * 2**20
PAGE_BYTES = 200_000


class Feed:
    def __init__(self, links: Connections) -> None:
        self._links = links
        self._append, self._read = (
            links.redis.register_script((files(__package__) / name).read_text("utf-8"))
            for name in ("append.lua", "read.lua")
        )

    async def take(self, letters: Letters[Event]) -> int:
        workspace = letters.sender.workspace
        events = (event.model_dump_json(exclude_none=True) for event in letters.bodies)
        arguments = [letters.sender.key, letters.first, MOST_EVENTS, MOST_BYTES, *events]
        heard = await self._append(keys_of(self._links.prefix, workspace), map(str, arguments))
        await self._links.bus.publish(subjects.FEED_GREW, FeedGrew(workspace=workspace))
        return int(heard)

    async def read(self, wanted: ReadFeed) -> FeedPage:
        cursor = "" if wanted.after is None else str(wanted.after)
        keys = keys_of(self._links.prefix, wanted.workspace)
        after, last, reset, page = await self._read(keys, [cursor, PAGE_BYTES])
        events = [Event.model_validate_json(event) for event in page]
        return FeedPage(after=after, events=events, more=after + len(page) < last, reset=reset)


def keys_of(prefix: str, workspace: str) -> list[str]:
    return [f"{prefix}:{name}:{workspace}" for name in ("feed", "state", "heard")]
