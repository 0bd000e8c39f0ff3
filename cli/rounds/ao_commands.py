"""What `rounds ao` does. Input is checked before anything is started."""

import json
import uuid
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import typer
from pydantic import BaseModel

from rounds import screen
from rounds.connecting import with_client
from rounds_contracts import ao, limits
from rounds_contracts.agents import InWorkspace
from rounds_contracts.errors import Code, RoundsError
from rounds_shared.ao.approvals import describe
from rounds_shared.settings import Settings


class Commands:
    def __init__(self, settings: Settings, workspace: str) -> None:
        self._settings = settings
        self._workspace = InWorkspace(workspace=workspace).workspace

    def address(self) -> None:
        identity = ao.Identity.model_validate(self._call("GET", "/ao/wallet"))
        screen.note(f"The network is {identity.network}.")
        screen.say(str(identity.address))

    def spawn(self, write_id: str | None) -> None:
        self._write("spawn", ao.Spawn(), write_id)

    def evaluate(
        self, process: str, code: str | None, file: Path | None, write_id: str | None
    ) -> None:
        self._write(
            "eval",
            ao.Eval.model_validate({"processId": process, "code": _text(code, file)}),
            write_id,
        )

    def send(
        self,
        process: str,
        tags: Sequence[str],
        data: str | None,
        file: Path | None,
        write_id: str | None,
    ) -> None:
        message = ao.Send.model_validate(
            {"processId": process, "tags": _tags(tags), "data": _text(data, file)}
        )
        self._write("send", message, write_id)

    def read(self, process: str, tags: Sequence[str]) -> None:
        self._read("read", ao.DryRun.model_validate({"processId": process, "tags": _tags(tags)}))

    def result(self, process: str, message: str) -> None:
        self._read(
            "result", ao.ReadResult.model_validate({"processId": process, "messageId": message})
        )

    def query(self, **filters: object) -> None:
        self._read("query", ao.FindMessages.model_validate(filters))

    def approvals(self) -> None:
        waiting = ao.Approvals.model_validate(self._call("GET", "/approvals")).approvals
        shown = (describe(approval, self._workspace) for approval in waiting)
        screen.say("\n\n".join(shown) or "No write is waiting for approval.")

    def decide(self, approval: str, *, approve: bool) -> None:
        ao.Decide(workspace=self._workspace, id=approval, approve=approve)
        decided = self._call("POST", f"/approvals/{approval}", {"approve": approve})
        if approve:
            _show(decided["outcome"])
        else:
            screen.say("Refused. Nothing was sent.")

    def _write(self, verb: str, wanted: BaseModel, write_id: str | None) -> None:
        write_id = write_id or uuid.uuid4().hex[:16]
        # Said first, so that it is there whatever ends this command.
        screen.note(f"If this is interrupted, repeat it with --id {write_id} to write only once.")
        _show(self._call("POST", f"/ao/{verb}", {**wanted.model_dump(), "id": write_id}))

    def _read(self, verb: str, wanted: BaseModel) -> None:
        _show(self._call("POST", f"/ao/{verb}", wanted.model_dump()))

    def _call(self, method: str, path: str, body: object = None) -> Any:
        return with_client(
            self._settings, self._workspace, lambda client: client.request(method, path, json=body)
        )


def _show(reply: dict[str, Any]) -> None:
    # In ASCII, so that no terminal's encoding and no control character changes the JSON.
    screen.say(json.dumps(reply, indent=2))
    if not reply["success"]:
        raise typer.Exit(1)


def _tags(pairs: Sequence[str]) -> list[dict[str, str]]:
    for pair in pairs:
        # An option that this command does not know arrives here too, and must not be published.
        if "=" not in pair or pair.startswith("-"):
            raise RoundsError(Code.INVALID_REQUEST, f"{pair} is not a tag, as in Action=Ping.")
    return [dict(zip(("name", "value"), pair.split("=", 1), strict=True)) for pair in pairs]


def _text(given: str | None, file: Path | None) -> str:
    if file is None:
        return given or ""
    if given is not None:
        raise RoundsError(Code.INVALID_REQUEST, "Give the text or --file, not both.")
    try:
        with file.open(encoding="utf-8-sig", newline="") as opened:
            return opened.read(limits.MESSAGE_CHARS + 1)
    except UnicodeDecodeError:
        raise RoundsError(Code.UNSUPPORTED_FILE, f"{file} is not UTF-8 text.") from None
