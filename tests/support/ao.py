"""A scripted AO network, legacy and mainnet at once, with a reader of items that is its own."""

import base64
import hashlib
import io
import re
from collections import defaultdict, deque
from dataclasses import dataclass

from aiohttp import web
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import padding, rsa

from tests.support.model import Gate

PROCESS = "Ge1Av2LDmbhJLv2luakYS2jPTZ1KFls4VXudFCAdDAM"
NODE = "oCuhY_OgLbIv3RSzEBGfGkwvnkp3Olc_dXkE3VQz1N0"
KINDS = {"/graphql": "query", "/~meta@1.0/info/address": "address"}
DROP = "drop the connection after taking the item"


def tags(*pairs, **named):
    return [{"name": name, "value": value} for name, value in [*pairs, *named.items()]]


def _b64(raw):
    return base64.urlsafe_b64encode(raw).decode().rstrip("=")


@dataclass
class Item:
    id: str
    owner: str
    target: str
    tags: list
    data: bytes


def read_item(raw):
    """Fails unless the signature holds."""
    stream = io.BytesIO(raw)
    assert stream.read(2) == b"\x01\x00"
    signature, owner = stream.read(512), stream.read(512)
    target, anchor = (stream.read(32 * stream.read(1)[0]) for _ in range(2))
    count, size = (int.from_bytes(stream.read(8), "little") for _ in range(2))
    encoded, data = stream.read(size), stream.read()
    signed = _deep([b"dataitem", b"1", b"1", owner, target, anchor, encoded, data])
    pss = padding.PSS(padding.MGF1(hashes.SHA256()), padding.PSS.AUTO)
    key = rsa.RSAPublicNumbers(65537, int.from_bytes(owner)).public_key()
    key.verify(signature, signed, pss, hashes.SHA256())
    avro = io.BytesIO(encoded)
    assert not encoded or _number(avro) == count
    pairs = [tuple(avro.read(_number(avro)).decode() for _ in range(2)) for _ in range(count)]
    ids = (_b64(hashlib.sha256(part).digest()) for part in (signature, owner))
    return Item(*ids, _b64(target), pairs, data)


def _number(stream):
    byte = stream.read(1)[0]
    return (byte if byte < 128 else byte - 128 + (stream.read(1)[0] << 7)) // 2


def _deep(value):
    def sha(content):
        return hashlib.sha384(content).digest()

    if isinstance(value, bytes):
        return sha(sha(f"blob{len(value)}".encode()) + sha(value))
    folded = sha(f"list{len(value)}".encode())
    for child in value:
        folded = sha(folded + _deep(child))
    return folded


def answer(status, text="", **headers):
    """A step that answers in the network's place, so that an item is not taken."""
    return lambda: web.Response(status=status, text=text, headers=headers)


class ScriptedAo:
    url = None

    def __init__(self):
        self.requests = []
        self.posted, self.ran = [], []
        self.result = {"Output": {"data": "pong"}, "Messages": []}
        self.edges = []
        self.always = {}
        self._scripts = defaultdict(deque)

    @property
    def settings(self):
        return dict.fromkeys(["ao_url", "ao_mu_url", "ao_cu_url", "ao_gateway_url"], self.url)

    def script(self, kind, *steps):
        """For "post", "result" or one of KINDS: an `answer`, DROP, or a Gate that holds a reply."""
        self._scripts[kind].extend(steps)

    async def handle(self, request):
        body, path = await request.read(), request.raw_path
        self.requests.append((request.method, path, body, request.headers))
        posting = re.fullmatch(r"/|/moved|/push|/[\w-]{43}~process@1.0/push", path)
        kind = "post" if posting else KINDS.get(path, "result")
        if posting:
            self.posted.append(body)
        step = self._scripts[kind].popleft() if self._scripts[kind] else self.always.get(kind)
        if callable(step):
            return step()
        response = self._take(path, read_item(body)) if posting else self._read(path, body)
        if isinstance(step, Gate):
            await step.hold()
        if step == DROP:
            request.transport.abort()
        return response

    def _take(self, path, item):
        if path.endswith("/push"):  # The worst case: it runs a repeat again.
            self.ran.append(item)
            return web.json_response({"slot": len(self.ran)}, headers={"process": PROCESS})
        if item in self.ran:
            return web.json_response({"error": "Message already exists"}, status=500)
        self.ran.append(item)
        return web.json_response({"id": item.id, "message": "Processing DataItem"}, status=202)

    def _read(self, path, body):
        if KINDS.get(path) == "address":
            return web.Response(text=NODE)
        if path == "/graphql":
            found = {"pageInfo": {"hasNextPage": True}, "edges": self.edges}
            return web.json_response({"data": {"transactions": found}})
        if "~process@1.0" in path:
            # An id's last character has two spare bits, which the signed bytes do not hold.
            assert read_item(body).target == _b64(base64.urlsafe_b64decode(f"{path[1:44]}="))
            return web.json_response({"raw": self.result})
        return web.json_response(self.result)
