"""Checking anyone's citations."""

from fastapi import APIRouter

from rounds_contracts import limits, subjects
from rounds_contracts.base import Frozen, Workspace
from rounds_contracts.checks import Check, Checked, CheckedText
from rounds_gateway.backend import UsesBackend
from rounds_gateway.routes import WORKSPACE

router = APIRouter(tags=["Sources"])

REPLY_SECONDS = limits.CHECK_SECONDS + 1


class TextToCheck(Frozen):
    text: CheckedText


@router.post(f"{WORKSPACE}/check")
async def check(workspace: Workspace, body: TextToCheck, backend: UsesBackend) -> Checked:
    """A verdict for each sentence, list item and table row. No model is called."""
    wanted = Check(workspace=workspace, text=body.text)
    return await backend.ask(subjects.CHECK, wanted, REPLY_SECONDS)
