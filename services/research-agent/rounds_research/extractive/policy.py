"""The next step of a turn: search, read, update the report, answer. No I/O."""

import json
from collections.abc import Sequence

from rounds_contracts.records import Record, Results
from rounds_research.extractive import ranking, report
from rounds_research.extractive.ranking import Need
from rounds_research.extractive.sentences import best_sentences
from rounds_research.tools.paging import split_page
from rounds_shared.conversation.entries import AssistantEntry, Entry, ToolEntry, UserEntry
from rounds_shared.models.base import Prompt
from rounds_shared.models.extractive import call, call_each, results, say

SEARCHED, READ, QUOTED = 40, 15, 10
QUOTES_EACH = 2
MODE = "Extractive mode, with no language model"


def next_reply(prompt: Prompt) -> AssistantEntry:
    turn = prompt.context.turn
    need = ranking.need_of(turn[0].content, prompt.topic)
    if not need.words:
        return say(f"{MODE}: name a condition, drug or other subject to search for.")
    searches = [Results.model_validate_json(e.content) for e in _json(turn, "search_sources")]
    read = [Record.model_validate_json(entry.content) for entry in _json(turn, "read_source")]
    if step := _gather(turn, need, searches):
        return step
    findings = [
        report.Finding(record, quotes)
        for record in ranking.relevant(read, need)
        if (quotes := best_sentences(record, need, QUOTES_EACH))
    ][:QUOTED]
    if not findings:
        return say(_nothing_found(need, searches))
    caveats = _caveats(need, [finding.record for finding in findings], searches)
    warnings = dict.fromkeys(warning for search in searches for warning in search.warnings)
    section = report.section(turn[0].content, findings, [*caveats, *warnings])
    if step := _save(turn, prompt.topic or " ".join(need.words), section):
        return step
    return _deliver(turn, report.answer(findings, caveats))


def _json(turn: Sequence[Entry], tool: str) -> list[ToolEntry]:
    return [entry for entry in results(turn, tool) if entry.content.startswith("{")]


def _gather(turn: Sequence[Entry], need: Need, searches: list[Results]) -> AssistantEntry | None:
    tries = len(results(turn, "search_sources"))
    found = {r.id: r for search in searches for r in search.records if not r.retracted}
    # PubMed wants every word, which few papers have when the request is long.
    too_narrow = len(need.words) > ranking.STANDS_ALONE_WORDS and any(
        source.total == 0 and source.source != "library" for s in searches for source in s.searched
    )
    if tries == 0 or (tries == 1 and too_narrow):
        return call("search_sources", query=need.query(broad=tries == 1), limit=SEARCHED)
    if found and not results(turn, "read_source"):
        best = ranking.by_promise(list(found.values()), need)
        # A preview hides most of an abstract, so the sources' own first choices are read too.
        chosen = dict.fromkeys([*list(found)[: READ // 3], *(record.id for record in best)])
        return call_each("read_source", ({"id": name} for name in list(chosen)[:READ]))
    return None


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


def _nothing_found(need: Need, searches: list[Results]) -> str:
    subject = " ".join([*need.words, *need.asked.aspects])
    searched = {s.source: None for search in searches for s in search.searched if s.status == "ok"}
    if not searched:
        return f'{MODE}: no source could be searched for "{subject}". Try again later.'
    where = " or ".join({"library": "the library", "pubmed": "PubMed"}[name] for name in searched)
    verdict = f'{MODE}: nothing relevant to "{subject}" was found in {where}.'
    return "\n\n".join([verdict, *_left_out(searches)])
