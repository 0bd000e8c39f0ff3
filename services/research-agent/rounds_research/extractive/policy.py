"""The next step of a turn: search, read, update the report, answer. No I/O."""

import json
from collections import Counter
from collections.abc import Sequence

from rounds_contracts.records import SOURCE_NAMES, Record, Results
from rounds_research.extractive import ranking, report, watching
from rounds_research.extractive.ranking import Need
from rounds_research.extractive.sentences import best_sentences
from rounds_research.tools.paging import split_page
from rounds_shared.conversation.entries import AssistantEntry, Entry, ToolEntry, UserEntry
from rounds_shared.markdown import inert
from rounds_shared.models.base import Prompt
from rounds_shared.models.extractive import call, call_each, results, say

SEARCHED, READ, QUOTED = 40, 15, 10
QUOTES_EACH = 2
# Plans and labels match many words, and must not crowd out the papers.
MOST_OF_A_SOURCE = {"ctgov": 3, "openfda": 2}
LONGEST_READ_CHARS = 100_000
MODE = "Extractive mode, with no language model"


def next_reply(prompt: Prompt) -> AssistantEntry:
    turn = prompt.context.turn
    if news := watching.quoted_news(turn[0].content):
        return _save(turn, prompt.topic, news) or say("The watch's news has been filed.")
    need = ranking.need_of(turn[0].content, prompt.topic)
    if not need.words:
        return say(f"{MODE}: name a condition, drug or other subject to search for.")
    if need.asked.schedule:
        return watching.set_up(turn, need, need.asked.schedule)
    searches = [Results.model_validate_json(e.content) for e in _json(turn, "search_sources")]
    read, unfinished = _read(turn)
    if step := _search(turn, need, searches) or _choose(turn, need, searches):
        return step
    if unfinished:
        return call_each("read_source", unfinished)
    findings = [
        report.Finding(record, quotes)
        for record in ranking.relevant(read, need)
        if (quotes := best_sentences(record, need, QUOTES_EACH))
    ][:QUOTED]
    if not findings:
        return say(_unquotable(ranking.relevant(read, need)) or _nothing_found(need, searches))
    caveats = _caveats(need, [finding.record for finding in findings], searches)
    warnings = dict.fromkeys(warning for search in searches for warning in search.warnings)
    section = report.section(turn[0].content, findings, [*caveats, *warnings])
    if step := _save(turn, prompt.topic or " ".join(need.words), section):
        return step
    return _deliver(turn, report.answer(findings, caveats))


def _json(turn: Sequence[Entry], tool: str) -> list[ToolEntry]:
    return [entry for entry in results(turn, tool) if entry.content.startswith("{")]


def _search(turn: Sequence[Entry], need: Need, searches: list[Results]) -> AssistantEntry | None:
    tries = len(results(turn, "search_sources"))
    if tries == 0:
        return call("search_sources", query=need.query(broad=False), limit=SEARCHED)
    empty = {s.source for search in searches for s in search.searched if s.total == 0}
    again: list[dict[str, object]] = []
    # The literature's indexes want every word, which few papers have when the request is long.
    if len(need.words) > ranking.STANDS_ALONE_WORDS and (narrow := empty & {"pubmed", "europepmc"}):
        query = need.query(broad=True)
        again.append({"query": query, "sources": sorted(narrow), "limit": SEARCHED})
    # A label is found by its drug or its indication, and not by such words as "adverse".
    if need.aspect_words and "openfda" in empty:
        again.append({"query": " ".join(need.words), "sources": ["openfda"], "limit": 5})
    return call_each("search_sources", again) if tries == 1 and again else None


def _choose(turn: Sequence[Entry], need: Need, searches: list[Results]) -> AssistantEntry | None:
    found = {r.id: r for search in searches for r in search.records if not r.retracted}
    if not found or results(turn, "read_source"):
        return None
    best = ranking.by_promise(list(found.values()), need)
    # A preview hides most of an abstract, so the sources' own first choices are read too.
    labels = [record.id for record in best if record.source == "openfda"][:1]
    taken: Counter[str] = Counter()
    chosen = []
    for name in dict.fromkeys([*list(found)[: READ // 3], *labels, *(r.id for r in best)]):
        taken[source := found[name].source] += 1
        if taken[source] <= MOST_OF_A_SOURCE.get(source, READ):
            chosen.append({"id": name, "abstract_only": True})
    return call_each("read_source", chosen[:READ])


def _read(turn: Sequence[Entry]) -> tuple[list[Record], list[dict[str, object]]]:
    """The records read so far, and the calls that go on with the long ones."""
    records: dict[str, Record] = {}
    offsets: dict[str, int | None] = {}
    for entry in _json(turn, "read_source"):
        record = Record.model_validate_json(entry.content)
        text, offsets[record.id] = split_page(record.abstract)
        before = records[record.id].abstract if record.id in records else ""
        records[record.id] = record.model_copy(update={"abstract": before + text})
    last = next((e for e in reversed(turn) if isinstance(e, AssistantEntry)), None)
    asked = [json.loads(made.function.arguments) for made in last.tool_calls] if last else []
    more: list[dict[str, object]] = [
        {"id": name, "abstract_only": True, "offset": offset}
        for name, offset in offsets.items()
        if offset and offset < LONGEST_READ_CHARS
    ]
    # A page that was just asked for, and is still wanted, has failed.
    stuck = any(arguments in asked for arguments in more) or results(turn, "list_files")
    return list(records.values()), [] if stuck else more


def _save(turn: Sequence[Entry], topic: str, section: str) -> AssistantEntry | None:
    listings, reads = results(turn, "list_files"), results(turn, "read_file")
    if results(turn, "write_file") or any(entry.is_error for entry in [*listings, *reads]):
        return None
    if not listings:
        return call("list_files")
    pages = [split_page(entry.content) for entry in reads]
    if any(file["path"] == report.PATH for file in json.loads(listings[0].content)["files"]):
        offset = pages[-1][1] if pages else 0
        if offset is not None:
            return call("read_file", path=report.PATH, offset=offset)
    content = report.with_section("".join(text for text, _ in pages), topic, section)
    return call("write_file", path=report.PATH, content=content)


def _deliver(turn: Sequence[Entry], answer: str) -> AssistantEntry:
    steps = [e for tool in ("list_files", "read_file", "write_file") for e in results(turn, tool)]
    if failed := next((entry for entry in steps if entry.is_error), None):
        findings = answer.rpartition("\n\n")[0]
        answer = f"{findings}\n\nThe report was not saved. {failed.content}"
    first = turn[0]
    waited_for = isinstance(first, UserEntry) and first.request and first.request.origin.from_person
    if not waited_for and not results(turn, "message_to_interaction_agent"):
        return call("message_to_interaction_agent", message=answer)
    return say(answer)


def _caveats(need: Need, quoted: list[Record], searches: list[Results]) -> list[str]:
    caveats = []
    if missing := ranking.unmentioned(quoted, need):
        caveats.append(f"None of these sources mentions: {', '.join(missing)}.")
    return caveats + _left_out(searches)


def _left_out(searches: list[Results]) -> list[str]:
    retracted = {r.id for search in searches for r in search.records if r.retracted}
    return [f"Retracted records found and left out: {len(retracted)}."] if retracted else []


def _unquotable(matches: list[Record]) -> str | None:
    """Such as records with a title and no abstract."""
    lines = [f"- {inert(record.title)} [{record.id}]" for record in matches[:QUOTED]]
    return (
        "\n".join([f"{MODE}: these match, but have no sentence to quote.", *lines])
        if lines
        else None
    )


def _nothing_found(need: Need, searches: list[Results]) -> str:
    subject = " ".join([*need.words, *need.asked.aspects])
    searched = {s.source: None for search in searches for s in search.searched if s.status == "ok"}
    if not searched:
        return f'{MODE}: no source could be searched for "{subject}". Try again later.'
    where = " or ".join(SOURCE_NAMES[name] for name in searched)
    verdict = f'{MODE}: nothing relevant to "{subject}" was found in {where}.'
    return "\n\n".join([verdict, *_left_out(searches)])
