"""The model and PubMed, on loopback. They log every request, and misbehave on demand."""

import asyncio
import json
import random
import time
from collections import defaultdict

from aiohttp import web

from tests.chaos import actor
from tests.support import model_wires as wires
from tests.support.model import Gate, say
from tests.support.pubmed import article

THINKING_SECONDS = (0.02, 0.3)


class Outside:
    def __init__(self, seed):
        self.calls, self.searches, self.parts = [], [], {}
        self.papers = defaultdict(list)
        self.spoils = {"model": [], "source": []}
        self._chance, self._traps, self._owners = random.Random(seed), [], []

    def publish(self, workspace):
        """One more paper on the topic that this workspace watches."""
        self.papers[workspace].append(self._new_paper(workspace, ""))

    def trap(self, wanted):
        """A future of the next call that `wanted` accepts, and the gate that holds its reply."""
        caught = asyncio.get_running_loop().create_future()
        self._traps.append((wanted, caught))
        return caught

    async def handle(self, request):
        if request.path.endswith(".fcgi"):
            log, target, (entry, body) = self.searches, "source", await self._pubmed(request)
        else:
            log, target = self.calls, "model"
            entry, body = self._model(request, await request.json())
        spoil = next(reversed(self.spoils[target]), None)
        log.append(entry)
        entry |= {"start": time.time(), "spoiled": spoil}
        try:
            if target == "model" and not spoil:
                await self._think(entry)
            return await _respond(request, body, spoil)
        finally:
            entry["end"] = time.time()

    async def _think(self, call):
        self._traps = [(wanted, caught) for wanted, caught in self._traps if not caught.done()]
        if caught := next((caught for wanted, caught in self._traps if wanted(call)), None):
            caught.set_result((call, gate := Gate()))
            await gate.hold()
        else:
            await asyncio.sleep(self._chance.uniform(*THINKING_SECONDS))

    def _model(self, request, body):
        anthropic, number = request.path == "/v1/messages", len(self.calls)
        process = request.headers["x-api-key" if anthropic else "Authorization"].split()[-1]
        scene, coordinating = actor.scene_of(body["messages"]), process.startswith("interaction")
        if summary := not body.get("tools"):
            reply = say("So far, so good.")
        else:
            reply = (actor.coordinate if coordinating else actor.research)(scene, number)
        events = wires.anthropic_events(reply, body) if anthropic else wires.openai_events(reply)
        call = {
            "number": number,
            "process": process,
            "wire": "anthropic" if anthropic else "openai",
            "workspace": scene.workspace,
            "agent": "interaction" if coordinating else scene.agent,
            "step": None if summary or not scene.job else f"{scene.job}/{scene.replies}",
            "fields": self._part({k: v for k, v in body.items() if k in ("tools", "max_tokens")}),
            "messages": [self._part(message) for message in body["messages"]],
        }
        return call, "".join(f"data: {json.dumps(event)}\n\n" for event in events)

    def _part(self, value):
        """Requests repeat each other's messages, so each is kept once."""
        return self.parts.setdefault(json.dumps(value), len(self.parts))

    async def _pubmed(self, request):
        fields = {**request.query, **await request.post()}
        if request.path == "/efetch.fcgi":
            pmids = fields["id"].split(",")
            found = "".join(article(pmid, f"Paper {pmid}") for pmid in pmids)
            body = f"<PubmedArticleSet>{found}</PubmedArticleSet>"
            return dict(self._owners[int(pmids[0]) - 1]), body
        first, second, *_ = fields["term"].replace(")", " ").strip("(").split()
        owner = (second, "") if first == "topic" else (first, second)
        pmids = self.papers[second] if first == "topic" else [self._new_paper(*owner)]
        body = json.dumps({"esearchresult": {"count": str(len(pmids)), "idlist": pmids}})
        return {"workspace": owner[0], "agent": owner[1]}, body

    def _new_paper(self, workspace, agent):
        self._owners.append({"workspace": workspace, "agent": agent})
        return str(len(self._owners))


async def _respond(request, body, spoil):
    if spoil in ("429", "500"):
        error, headers = {"error": {"message": "Scripted"}}, {"Retry-After": "1"}
        return web.json_response(error, status=int(spoil), headers=headers)
    if spoil == "silence":
        await asyncio.Future()  # Until the caller gives up.
    if spoil == "cut":
        response = web.StreamResponse()
        await response.prepare(request)
        await response.write(body[: len(body) // 2].encode())
        request.transport.close()
        return response
    return web.Response(text=body)
