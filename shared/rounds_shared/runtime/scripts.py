"""Runs the Lua scripts in `lua/`, each of which makes one change atomically."""

from collections.abc import Callable
from importlib.resources import files
from typing import Any, NamedTuple

from redis.asyncio import Redis
from redis.commands.core import AsyncScript
from redis.exceptions import NoScriptError

# These run even while Redis cannot write to its disk.
_READING = {"backlog", "history", "list", "rest", "status"}


class Address(NamedTuple):
    workspace: str
    agent: str

    def __str__(self) -> str:
        return f"{self.workspace}/{self.agent}"


NOBODY = Address("", "")


class Scripts:
    def __init__(self, redis: Redis, prefix: str, on_posted: Callable[[str], None]) -> None:
        self._redis, self._prefix, self._on_posted = redis, prefix, on_posted
        self._loaded: dict[tuple[str, bool], AsyncScript] = {}

    async def run(
        self, name: str, address: Address, *args: str | int, new_work: bool = False
    ) -> list[Any]:
        """The script's verdict and values. Past Redis's memory limit only new work is refused."""
        script = self._loaded.get((name, new_work)) or self._load(name, new_work)
        posted, *values = await self._call(script, (self._prefix, *address, *args))
        for box in posted:
            self._on_posted(box)
        return list(values)

    async def _call(self, script: AsyncScript, args: tuple[str | int, ...]) -> Any:
        """Calling the script itself costs twice as much, so that is kept for loading it."""
        try:
            return await self._redis.evalsha(script.sha, 0, *args)
        except NoScriptError:
            return await script(args=args)

    def _load(self, name: str, new_work: bool) -> AsyncScript:
        folder = files(__package__) / "lua"
        parts = [(folder / f"{part}.lua").read_text("utf-8") for part in ("prelude", name)]
        flag = "no-writes" if name in _READING else "allow-oom"
        header = "#!lua" if new_work else f"#!lua flags={flag}"
        script = self._redis.register_script("\n".join([header, *parts]))
        self._loaded[name, new_work] = script
        return script
