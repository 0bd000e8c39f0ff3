"""The time to build and sign one AO message, beside aoconnect. See docs/ao.md."""

import argparse
import asyncio
import base64
import json
import statistics
import subprocess
import time
from contextlib import aclosing

from cryptography.hazmat.primitives.asymmetric import rsa

from rounds_ao.items import Signer, id_of
from rounds_ao.keys import jwk
from rounds_ao.networks.legacy import Legacy
from rounds_contracts.ao import Send
from rounds_shared.settings import Settings

PROCESS = "A" * 43
TAGS = [{"name": "Action", "value": "Stamp"}, {"name": "Hash", "value": "0" * 64}]
OWNER_AND_TARGET = slice(514, 1059)


async def ours(network: Legacy, signer: Signer, data: str, items: int) -> tuple[float, bytes]:
    """From the caller's arguments to the item and its id, with the service's hop to a thread."""
    times = []
    for _ in range(items):
        start = time.perf_counter()
        draft = network.message(Send(process_id=PROCESS, tags=TAGS, data=data).write())
        item = await asyncio.to_thread(signer.sign, draft)
        id_of(item)
        times.append(1000 * (time.perf_counter() - start))
    return statistics.median(times), item


def theirs(peer: subprocess.Popen, data: str, items: int) -> tuple[float, bytes]:
    job = {"message": {"process": PROCESS, "tags": TAGS, "data": data}, "items": items}
    print(json.dumps(job), file=peer.stdin, flush=True)
    done = json.loads(peer.stdout.readline())
    return statistics.median(done["times"]), base64.b64decode(done["item"])


async def compare(peer: subprocess.Popen, runs: int, items: int) -> None:
    key = jwk.dump(rsa.generate_private_key(jwk.EXPONENT, jwk.KEY_BITS).private_numbers())
    print(key.decode(), file=peer.stdin, flush=True)
    signer = Signer(jwk.load(key))
    print("| Data, characters | Rounds, ms | aoconnect, ms | Ratio (range) |\n|---|---|---|---|")
    async with aclosing(Legacy(Settings())) as network:
        for data in ("x" * 100, "x" * 100_000):
            pairs = []
            # In turns, so that a machine that slows down slows both. The first turn warms up.
            for _ in range(runs + 1):
                our_ms, our_item = await ours(network, signer, data, items)
                their_ms, their_item = theirs(peer, data, items)
                assert our_item[OWNER_AND_TARGET] == their_item[OWNER_AND_TARGET]
                assert our_item[-len(data) :] == their_item[-len(data) :] == data.encode()
                pairs.append((our_ms, their_ms, our_ms / their_ms))
            columns = list(zip(*pairs[1:], strict=True))
            a, b, ratio = map(statistics.median, columns)
            spread = f"{min(columns[2]):.2f} to {max(columns[2]):.2f}"
            print(f"| {len(data):,} | {a:.1f} | {b:.1f} | {ratio:.2f} ({spread}) |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", required=True, help="signing_peer.mjs, beside aoconnect")
    parser.add_argument("--runs", type=int, default=9)
    parser.add_argument("--items", type=int, default=50)
    options = parser.parse_args()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(["node", options.peer], **pipes) as peer:
        asyncio.run(compare(peer, options.runs, options.items))


if __name__ == "__main__":
    main()
