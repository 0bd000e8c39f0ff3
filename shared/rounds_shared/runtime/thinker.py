"""Gets a turn's next reply from the model: retries, and compaction when the history is long."""

from collections.abc import Awaitable, Callable

import structlog

from rounds_contracts.errors import Code, RoundsError
from rounds_shared.conversation import compaction
from rounds_shared.conversation.context import clip
from rounds_shared.conversation.entries import AssistantEntry, SummaryEntry
from rounds_shared.models.base import ContextOverflowError, Model, Prompt
from rounds_shared.retry import OutsideError, retrying
from rounds_shared.runtime import observe
from rounds_shared.runtime.live import Live

log = structlog.get_logger()

TRIES = 5
LONGEST_WAIT = 120
# When the provider's window proves smaller than the setting, aim for this part of what we sent.
AFTER_OVERFLOW = 0.6


class Thinker:
    def __init__(
        self,
        model: Model,
        prompt: Prompt,
        live: Live,
        record: Callable[[SummaryEntry], Awaitable[None]],
    ) -> None:
        self._model, self._prompt, self._live, self._record = model, prompt, live, record
        self._summary_failed = False

    async def reply(self) -> AssistantEntry:
        context = self._prompt.context
        await self._compact(context.limit)
        try:
            try:
                return await self._retried_reply()
            except ContextOverflowError:
                if not await self._compact(int(context.tokens * AFTER_OVERFLOW)):
                    raise
                return await self._retried_reply()
        except OutsideError as error:
            overflow = isinstance(error, ContextOverflowError)
            advice = " Set ROUNDS_CONTEXT_TOKENS below the model's window." if overflow else ""
            message = f"The model failed: {str(error).rstrip('.')}.{advice}"
            raise RoundsError(Code.MODEL_FAILED, message) from error

    async def _retried_reply(self) -> AssistantEntry:
        failure: OutsideError | None = None

        async def attempt() -> AssistantEntry:
            nonlocal failure
            if failure:
                await self._live.step(f"Trying the model again after: {failure}")
            try:
                reply = await observe.model_call(self._model.reply(self._prompt, self._live.text))
            except OutsideError as error:
                failure = error
                raise
            await self._live.flush()
            return reply

        return await retrying(attempt, tries=TRIES, longest_wait=LONGEST_WAIT)

    async def _compact(self, limit: int) -> bool:
        """If the summary fails, the turn goes on with the whole history and does not try again."""
        plan = None if self._summary_failed else compaction.plan(self._prompt.context, limit)
        if plan is None:
            return False
        await self._live.step("Summarising the older history")
        try:
            summary = await retrying(
                lambda: observe.model_call(self._model.summarise(plan.transcript)),
                tries=2,
                longest_wait=LONGEST_WAIT,
            )
            if not summary.content.strip():
                raise OutsideError("the summary is empty")
        except OutsideError as error:
            log.warning("summary failed", text=error)
            self._summary_failed = True
            return False
        content = clip(summary.content, plan.summary_tokens)
        await self._record(
            SummaryEntry(
                content=content,
                keep_from=plan.keep_from,
                tokens=summary.tokens,
                output_tokens=summary.output_tokens,
            )
        )
        return True
