"""The channels by which a workspace's news reaches people."""

from datetime import datetime

from pydantic import Field

from rounds_contracts.agents import InWorkspace
from rounds_contracts.base import Frozen
from rounds_contracts.subjects import NOTIFIER, Query


class ChannelState(Frozen):
    name: str = Field(description="Its kind and a hash; its URL is a secret")
    failing_since: datetime | None = None
    error: str | None = None
    behind: int = Field(description="Events that it has yet to deliver or pass over")
    lost: int = Field(0, description="Times that it fell behind the feed's oldest event")


class Channels(Frozen):
    channels: list[ChannelState]


LIST_CHANNELS = Query(NOTIFIER, "channels", InWorkspace, Channels)
