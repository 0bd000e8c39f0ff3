import nats
import pytest

from tests.broker import contract
from tests.broker.peer import Peer


@pytest.fixture
async def peer(servers, stack):
    async with await nats.connect(servers["nats_url"], no_echo=True) as client:
        made = Peer(client, stack.files)
        for topic in contract.TOPICS:
            await made.listen(topic)
        yield made
    made.check_unread()
