"""Puts research-agent together."""

from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from functools import partial

from rounds_contracts import limits, subjects, watches
from rounds_research.citations import checker
from rounds_research.citations.ledger import Ledger
from rounds_research.evidence import Evidence
from rounds_research.extractive.policy import next_reply
from rounds_research.holdings import ResearchHoldings
from rounds_research.library.imports import Imports
from rounds_research.library.library import Library
from rounds_research.prompt import system_prompt
from rounds_research.registry import Registry
from rounds_research.reports.exports import Exports
from rounds_research.sources.outside import open_sources
from rounds_research.tools.digest import digest_tool
from rounds_research.tools.files import file_tools
from rounds_research.tools.relay import relay_tool
from rounds_research.tools.sources import source_tools
from rounds_research.tools.watches import watch_tools
from rounds_research.watch_tables import WatchTables
from rounds_research.watches.run import Runner
from rounds_research.watching import Watching
from rounds_shared.ao.tools import ao_tools
from rounds_shared.bus import Bus
from rounds_shared.connections import connect
from rounds_shared.models import open_model
from rounds_shared.runtime import outbox
from rounds_shared.runtime.host import Host
from rounds_shared.runtime.role import Role
from rounds_shared.runtime.send_message import send_message_tool
from rounds_shared.settings import Settings
from rounds_shared.workspaces.keeper import keep

SMALLEST_PAGE_CHARS = 20_000


@asynccontextmanager
async def running(settings: Settings) -> AsyncIterator[None]:
    async with connect(settings, subjects.RESEARCH) as links:
        redis, prefix = links.redis, links.prefix
        library = Library(redis, prefix, links.files, settings.data / "index")
        async with (
            open_model(settings, next_reply) as model,
            open_sources(settings, redis, prefix) as sources,
            aclosing(
                Imports(redis, prefix, links.files, library, settings.data / "index")
            ) as imports,
        ):
            host = Host(links)
            registry = Registry(links, host)
            evidence = Evidence(settings.sources, library, sources, Ledger(redis, prefix))
            _answer_for_agents(links.bus, host, registry)
            _answer_for_sources(links.bus, evidence, imports)
            links.bus.answer(
                subjects.EXPORT, Exports(registry, evidence).make, limits.SEARCH_SECONDS
            )
            check = partial(checker.checked, evidence.find, sources)
            links.bus.answer(subjects.CHECK, check, limits.CHECK_SECONDS)
            tables = WatchTables(links, host.store, library)
            watching = Watching(links, host.store, tables, Runner(sources, evidence))
            _answer_for_watches(links.bus, watching)
            # About a quarter of the context, at four characters to a token.
            page_chars = max(settings.context_tokens, SMALLEST_PAGE_CHARS)
            tools = [
                *source_tools(evidence, page_chars),
                *file_tools(registry.shelf, evidence, page_chars),
                *watch_tools(watching),
                relay_tool(evidence),
                send_message_tool(evidence.review),
                *ao_tools(settings, links.bus),
                *([digest_tool(registry.shelf)] if settings.ao_tools else []),
            ]
            prompt = partial(system_prompt, settings.sources)
            role = Role(model, prompt, tools, evidence.review, registry.repair, watching.on_alarm)
            holdings = ResearchHoldings(links, host.store, registry, library, imports)
            keep(holdings)
            async with aclosing(holdings), host.running(role):
                holdings.start_tidying()
                yield


def _answer_for_agents(bus: Bus, host: Host, registry: Registry) -> None:
    bus.answer(subjects.SPECIALIST.message, host.message)
    bus.answer(subjects.SPECIALIST.turn, host.turn)
    bus.answer(subjects.SPECIALIST.cancel, host.cancel)
    bus.answer(subjects.SPECIALIST.history, host.history)
    bus.answer(subjects.SPECIALIST.questions, registry.questions)
    bus.answer(subjects.CREATE_AGENT, registry.create)
    bus.answer(subjects.LIST_AGENTS, registry.listing)
    bus.answer(subjects.DELETE_AGENT, registry.delete)
    bus.answer(subjects.LIST_FILES, registry.files)
    bus.answer(subjects.READ_FILE, registry.file)
    outbox.receive(bus, "control", registry.obey)


def _answer_for_sources(bus: Bus, evidence: Evidence, imports: Imports) -> None:
    bus.answer(subjects.SEARCH, evidence.search, limits.SEARCH_SECONDS)
    bus.answer(subjects.BROWSE_LIBRARY, evidence.browse, limits.SEARCH_SECONDS)
    bus.answer(subjects.FIND_SOURCE, evidence.stored, limits.SEARCH_SECONDS)
    bus.answer(subjects.IMPORT_FILE, imports.progress)
    seconds = limits.CHECK_SECONDS
    bus.answer(subjects.REVIEW, lambda asked: evidence.review(asked.workspace, asked.text), seconds)


def _answer_for_watches(bus: Bus, watching: Watching) -> None:
    bus.answer(watches.CREATE_WATCH, watching.create)
    bus.answer(watches.LIST_WATCHES, watching.listing)
    bus.answer(watches.DELETE_WATCH, watching.delete)
    bus.answer(watches.IGNORE, watching.ignore)
    bus.answer(watches.RUN_WATCH, watching.run_now, watches.RUN_SECONDS)
