"""Traces, metrics, logs and probes."""

import asyncio
import hashlib
import json
import subprocess
import sys
from collections import Counter

import pytest
from aiohttp import web
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from prometheus_client.parser import text_string_to_metric_families

from rounds.stack.servers import free_port
from rounds_shared import tracing
from rounds_shared.runtime import host
from tests.support.api import eventually
from tests.support.loopback import serving
from tests.support.model import Gate, delegate, say, tool, use
from tests.support.stack import INTERACTION, NOTIFIER, RESEARCH

PRIVATE = "patient-zebra"
TRACE = "0af7651916cd43dd8448eb211c80319c"


class Collector:
    def __init__(self):
        self.spans, self.received = [], b""

    async def handle(self, request):
        self.received += (body := await request.read())
        for resource in ExportTraceServiceRequest.FromString(body).resource_spans:
            self.spans += [span for scope in resource.scope_spans for span in scope.spans]
        return web.Response()

    def ancestry(self, name):
        by_id = {span.span_id: span for span in self.spans}
        chain = [next(span for span in self.spans if span.name == name)]
        while parent := by_id.get(chain[-1].parent_span_id):
            chain.append(parent)
        return [span.name for span in reversed(chain)]


async def scrape(api, url=None):
    async with api.session.get(f"{url or api.url}/metrics") as response:
        families = text_string_to_metric_families(await response.text())
    return Counter(
        {(s.name, *sorted(s.labels.values())): s.value for f in families for s in f.samples}
    )


async def test_one_trace_follows_a_message_even_to_the_replica_that_resumes_it(
    stack, model, pubmed, monkeypatch
):
    collector = Collector()
    async with serving(collector.handle) as url:
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", url)
        exporting = tracing.exporting("rounds")
        exporting.__enter__()
        try:
            api = await stack.start()
            await api.create("dmd")
            search, broken = tool("search_sources", query=PRIVATE), tool("read_file", path=PRIVATE)
            model.script("interaction", use(delegate("dmd", PRIVATE)))
            model.script("dmd", say("Never sent", gate=(gate := Gate())), use(search, broken))
            headers = {"traceparent": f"00-{TRACE}-b7ad6b7169203331-01"}
            asked = api.request("POST", "/message", json={"message": PRIVATE}, headers=headers)
            waiting = asyncio.create_task(asked)
            await gate.reached.wait()
            await stack.stop(RESEARCH)
            await stack.add(RESEARCH)
            await waiting
            await api.get("/search", q=PRIVATE)
            async with api.events(after=0) as events:
                await events.until("turn")
            await stack.stop()
        finally:
            await asyncio.to_thread(exporting.__exit__, None, None, None)

    assert PRIVATE.encode() not in collector.received
    agents = {
        attribute.value.string_value
        for span in collector.spans
        for attribute in span.attributes
        if attribute.key == "gen_ai.agent.id"
    }
    assert agents == {"interaction", hashlib.sha256(b"dmd").hexdigest()[:12]}
    collector.spans = [span for span in collector.spans if span.trace_id.hex() == TRACE]
    assert collector.ancestry("source pubmed") == [
        "POST /agents/interaction/{workspace}/message",
        "rounds.v1.interaction-agent.message",
        "invoke_agent",
        "execute_tool message_to_research_agent",
        "rounds.v1.research-agent.message",
        "invoke_agent",
        "execute_tool search_sources",
        "source pubmed",
    ]
    names = Counter(span.name for span in collector.spans)
    assert (names["chat"], names["invoke_agent"]) == (5, 3)
    assert names["rounds.v1.event"] >= 1
    failed = {span.name for span in collector.spans if span.status.code == 2}
    assert "execute_tool read_file" in failed


def test_no_collector_no_spans():
    with tracing.exporting("rounds"), tracing.span("turn", parent=f"00-{TRACE}-{'1' * 16}-01"):
        assert tracing.traceparent() is None


async def test_metrics_count_turns_queues_tokens_source_errors_and_deliveries(
    stack, model, pubmed, monkeypatch
):
    async def hook(_):
        return web.Response()

    monkeypatch.setattr(host, "BACKLOG_SECONDS", 0.05)
    async with serving(hook) as url:
        api = await stack.start(notify_urls=url.replace("http", "json"))
        await api.create("dmd")
        before = await scrape(api)
        pubmed.upcoming.append(web.Response(status=403))
        calls = tool("search_sources", query="x"), tool("send_message", message="?", is_question=1)
        model.script("dmd", use(*calls, gate=(gate := Gate())))
        await api.begin("First", "dmd")
        await gate.reached.wait()
        last = [await api.begin(text, "dmd") for text in ("Second", "Third")][-1]

        async def shows(value, *sample):
            return (await scrape(api))[sample] == value

        await eventually(lambda: shows(2, "rounds_messages_waiting", RESEARCH))
        assert await shows(1, "rounds_agents_working", RESEARCH)
        gate.open()
        await api.finish(last, "dmd")
        await eventually(lambda: shows(0, "rounds_messages_waiting", RESEARCH))
        channel = (await api.get("/channels"))["channels"][0]["name"]
        await eventually(lambda: shows(1, "rounds_deliveries_total", channel, "ok"))

    added = await scrape(api) - before
    assert added["rounds_turns_total", "done", RESEARCH] == 2
    assert added["rounds_turns_total", RESEARCH, "waiting"] == 1
    assert added["rounds_source_requests_total", "error", "pubmed"] == 1
    assert added["rounds_model_calls_total", "ok"] == 3
    tokens = added["rounds_tokens_total", "input"] + added["rounds_tokens_total", "output"]
    assert tokens == (await api.agents())["dmd"]["tokens"] > 0
    route = "POST /agents/interaction/{workspace}/agents/{agent}/message"
    assert added["rounds_http_requests_total", "202", route] == 3
    assert not [sample for sample in added if {"dmd", "default"} & set(sample)]


async def test_letters_that_wait_for_their_receiver_are_counted(stack, monkeypatch):
    monkeypatch.setattr(host, "BACKLOG_SECONDS", 0.05)
    api = await stack.start(without=[NOTIFIER], probe_port=None)
    await stack.add(INTERACTION, probe_port=(port := free_port()))
    await api.ask("Go")

    async def waiting():
        return (await scrape(api, f"http://127.0.0.1:{port}"))[
            "rounds_letters_waiting", INTERACTION
        ]

    assert await eventually(waiting) == 1


LOGGING = f"""
import logging, structlog
from rounds_shared.logs import configure_logs
configure_logs()
words = "{PRIVATE[:7]}" + "{PRIVATE[7:]}"
log = structlog.get_logger()
try:
    try:
        raise KeyError(words)
    except KeyError as error:
        raise ExceptionGroup(words, [ValueError(words)]) from error
except Exception:
    log.exception("failed", text=words, agent="ward/" + words, alarm="ward/" + words + "/1")
log.warning("refused", error="hunter2-redis, nats-token-1, team=key-1 and sk-provider")
logging.getLogger("library").warning("cannot read %s", words)
"""


@pytest.mark.parametrize("with_text", [False, True])
def test_logs_hold_no_secret_and_text_only_when_asked(with_text, monkeypatch):
    monkeypatch.setenv("ROUNDS_LOG_FORMAT", "json")
    monkeypatch.setenv("ROUNDS_LOG_TEXT", str(with_text))
    monkeypatch.setenv("ROUNDS_REDIS_URL", "redis://user:hunter2-redis@127.0.0.1")
    monkeypatch.setenv("ROUNDS_NATS_URL", "nats://nats-token-1@127.0.0.1")
    monkeypatch.setenv("ROUNDS_API_KEYS", "another-key=*, team=key-1=ward")
    monkeypatch.setenv("OPENAI_API_KEY", "sk-provider")
    said = subprocess.run([sys.executable, "-c", LOGGING], capture_output=True, check=True).stderr

    failed, refused, foreign = map(json.loads, said.splitlines())
    assert (PRIVATE.encode() in said) == with_text
    assert all(kind in failed["exception"] for kind in ("KeyError", "ValueError", "line 9"))
    assert refused["error"] == "[secret], [secret], [secret] and [secret]"
    assert (foreign["event"], foreign["logger"]) == ("cannot read %s", "library")
