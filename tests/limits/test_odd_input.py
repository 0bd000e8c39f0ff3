"""Odd values in each parameter and field of each route. None may be taken for our own fault."""

import asyncio
import json
import re
from urllib.parse import quote

from yarl import URL

from tests.limits.seeding import seed
from tests.limits.test_document import DOCUMENT
from tests.support.ao import PROCESS, tags

TEXTS = ["", "\0", "a\ud800", "a\nb", "..", "%", "*", "İ", "²", "x" * 300]
NUMBERS = [-1, 2**63, 10**400, float("nan"), float("inf")]
DATES = ["0001-01-01", "9999-12-31"]
SHAPES = [None, [[]], {"\ud800": {}}, json.loads("[" * 250 + "]" * 250)]
CHAT = {
    "model": "rounds/chat",
    "session_id": None,
    "max_tokens": 5,
    "messages": [{"role": "user", "content": [{"type": "text", "text": "Hi"}]}],
    "tools": [{"type": "function", "function": {"name": "f", "parameters": {"a": 1}}}],
}
BODIES = {
    "message": {"message": "Hi", "id": None, "reply_to": None, "channel": "web"},
    "trigger": {"message": "Hi"},
    "agents": {"name": "new", "description": "A"},
    "check": {"text": "A claim [PMID:1]"},
    "render": {"text": "A claim [PMID:1]"},
    "watches": {"query": "gout", "cron": "0 8 * * 1", "timezone": "UTC", "phases": ["3"]},
    "ignored": {"ids": ["PMID:1"]},
    "{approval}": {"approve": False},
    "send": {"processId": PROCESS, "tags": tags(Action="Ping"), "data": "A", "id": None},
    "read": {"processId": PROCESS, "tags": tags(Action="Ping")},
    "query": {"action": "A", "msgRefs": ["1"], "first": 1, "after": "A", "sort": "HEIGHT_ASC"},
    "completions": CHAT,
}
NEEDED = {"q": "gout", "id": "PMID:1", "wait": 0}


def variants(value):
    """Each has one leaf of a JSON value made odd."""
    if isinstance(value, dict):
        return [value | {key: odd} for key in value for odd in variants(value[key])]
    if isinstance(value, list):
        return [[odd] for odd in variants(value[0])]
    return [*(NUMBERS if isinstance(value, int) else TEXTS), *SHAPES]


def odd_texts(parameter):
    schema = json.dumps(parameter["schema"])
    return (
        DATES if '"date"' in schema else NUMBERS if re.search("integer|number", schema) else TEXTS
    )


def requests_to(template, operation, known, tried):
    """As (values of the parameters, body). Every route finds a workspace and agent in one way."""
    parameters = operation.get("parameters", [])
    usual = {
        p["name"]: (NEEDED if p["in"] == "query" else known).get(p["name"]) for p in parameters
    }
    body = BODIES.get(template.rpartition("/")[2]) if "requestBody" in operation else None
    for parameter in parameters:
        if (name := parameter["name"]) not in tried & {"workspace", "agent", "prefer"}:
            tried.add(name)
            yield from ((usual | {name: odd}, body) for odd in odd_texts(parameter))
    yield from ((usual, odd) for odd in (variants(body) if body else []))


async def status_of(api, method, template, operation, values, body):
    path, query, headers = template, [], {}
    for parameter in operation.get("parameters", []):
        if (value := values[name := parameter["name"]]) is None:
            continue
        text = quote(str(value), errors="surrogatepass").replace(".", "%2E")
        path = path.replace(f"{{{name}}}", text)
        query += [f"{name}={text}"] * (parameter["in"] == "query")
        headers |= {name: text} if parameter["in"] == "header" else {}
    url = URL(f"{api.url}{path}?{'&'.join(query)}", encoded=True)
    options = {"json": body, "headers": headers, "allow_redirects": False}
    async with api.session.request(method, url, **options) as response:
        return response.status


async def test_no_odd_value_gives_a_server_error_or_an_undescribed_status(stack, model, logged):
    api = await stack.start(sources="library,europepmc")
    known, tried, faults, statuses = await seed(api, model, ao=False), set(), [], set()
    routes = [
        (method, template, operation)
        for template, operations in DOCUMENT["paths"].items()
        for method, operation in operations.items()
    ]
    for route in sorted(routes, key=lambda route: route[0] == "delete"):
        sent = list(requests_to(*route[1:], known, tried))
        got = await asyncio.gather(*(status_of(api, *route, *each) for each in sent))
        # An empty or a split segment makes another path: a redirect, or no route.
        described = {*route[2]["responses"], "307", "404", "405"}
        for each, status in zip(sent, got, strict=True):
            if status >= 500 or not {str(status), "default"} & described:
                faults.append(f"{status} {route[:2]} {each!a:.400}")
        statuses.update(got)

    assert not faults, "\n".join(faults)
    assert [entry for entry in logged if entry["log_level"] == "error"] == []
    assert {200, 201, 202, 400, 404, 413} <= statuses
    await api.workspace("chat").assert_sound()
