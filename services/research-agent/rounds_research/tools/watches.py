"""The tools with which an agent keeps up with its topic."""

from typing import Any

from pydantic import Field

from rounds_contracts import watches
from rounds_contracts.watches import WatchSpec
from rounds_research.watching import Watching
from rounds_shared.runtime.tools import Arguments, Call, Outcome, Tool, as_json


class CreateWatch(Arguments, WatchSpec):
    """Repeat a search on a schedule, when the user wants to be kept up to date. The first run
    notes what exists. Later runs tell the user of new papers and trials, changes to trials, FDA
    news, and retractions of what you have cited. The same search again only changes its schedule.
    The lists narrow which trials are reported."""

    def step(self) -> str:
        return f"Setting up a watch for {self.query[:200]}"


class ListWatches(Arguments):
    """List your watches, each with its last success and next run."""


class DeleteWatch(Arguments):
    """Stop one of your watches."""

    id: watches.Short


class IgnoreRecords(Arguments):
    """Keep records that the user finds irrelevant out of your watches' news, for good."""

    ids: list[str] = Field(max_length=1000, description="Such as NCT04280705 or PMID:10449429")


def watch_tools(watching: Watching) -> list[Tool[Any]]:
    def own(call: Call) -> dict[str, Any]:
        return call.agent.address._asdict()

    async def create(arguments: CreateWatch, call: Call) -> Outcome:
        request = watches.CreateWatch(**own(call), spec=WatchSpec(**dict(arguments)))
        return Outcome((await watching.create(request)).model_dump_json(exclude={"checked"}))

    async def listing(_: ListWatches, call: Call) -> Outcome:
        return Outcome((await watching.listing(watches.ListWatches(**own(call)))).model_dump_json())

    async def delete(arguments: DeleteWatch, call: Call) -> Outcome:
        await watching.delete(watches.WatchRef(**own(call), id=arguments.id))
        return Outcome(as_json({"deleted": arguments.id}))

    async def ignore(arguments: IgnoreRecords, call: Call) -> Outcome:
        await watching.ignore(watches.Ignore(**own(call), ids=arguments.ids))
        return Outcome(as_json({"ignored": arguments.ids}))

    return [
        Tool("create_watch", CreateWatch, create),
        Tool("list_watches", ListWatches, listing),
        Tool("delete_watch", DeleteWatch, delete),
        Tool("ignore_records", IgnoreRecords, ignore),
    ]
