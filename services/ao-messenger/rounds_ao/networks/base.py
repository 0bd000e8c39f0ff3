"""What the two networks have in common."""

from collections.abc import Callable, Mapping, Sequence
from typing import Protocol

from rounds_ao.items import Draft, encode_tags
from rounds_contracts.ao import Delivery, DryRun, Tag, Write
from rounds_contracts.base import Frozen
from rounds_contracts.errors import Code, RoundsError

MOST_TAGS, MOST_NAME_BYTES, MOST_VALUE_BYTES = 128, 1024, 3072


class Receipt(Frozen):
    """What a network gave for an item that it took."""

    process_id: str
    position: str
    """Where the result is found: the message's id on legacy, its slot on mainnet."""


class Network(Protocol):
    """Each method makes one try, and raises `OutsideError` if that fails."""

    name: str
    ignores_repeats: bool
    """Whether posting the same bytes twice is known to run them once."""

    def message(self, write: Write) -> Draft:
        """Raises `RoundsError` for tags that this network cannot carry."""

    async def spawn(self) -> Draft: ...

    async def post(self, item: bytes, process_id: str | None) -> Receipt: ...

    async def result(self, receipt: Receipt, sender: str) -> Delivery: ...

    async def dry_run(self, wanted: DryRun) -> Delivery: ...

    async def aclose(self) -> None: ...


def as_tags(pairs: Mapping[str, str]) -> list[Tag]:
    return [Tag(name=name, value=value) for name, value in pairs.items()]


def bad_tag(index: int, part: str, why: str) -> RoundsError:
    param = f"tags.{index}.{part}"
    return RoundsError(Code.INVALID_REQUEST, f"{param}: {why}", param)


def with_protocol(
    tags: Sequence[Tag], protocol: Mapping[str, str], spelling: Callable[[str], str] = str
) -> list[Tag]:
    """The caller's tags unchanged, then those of the protocol's that they lack."""
    fixed = {spelling(tag.name): tag for tag in as_tags(protocol)}
    lacking = dict(fixed)
    for index, tag in enumerate(tags):
        if len(tag.name.encode()) > MOST_NAME_BYTES:
            raise bad_tag(index, "name", f"is over the limit of {MOST_NAME_BYTES:,} bytes")
        if len(tag.value.encode()) > MOST_VALUE_BYTES:
            raise bad_tag(index, "value", f"is over the limit of {MOST_VALUE_BYTES:,} bytes")
        ours = fixed.get(spelling(tag.name))
        if ours and (ours.value != tag.value or not lacking.pop(spelling(tag.name), None)):
            raise bad_tag(index, "name", f"the protocol sets {ours.name} once, to {ours.value}")
    complete = [*tags, *lacking.values()]
    if len(complete) > MOST_TAGS:
        message = (
            f"tags: are {len(complete)} with the protocol's own, over the limit of {MOST_TAGS}"
        )
        raise RoundsError(Code.LIMIT_EXCEEDED, message, "tags")
    encode_tags(complete)  # Refuses too many bytes now, not once someone has approved them.
    return complete
