"""When a watch runs. No I/O."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from cronsim import CronSim, CronSimError

from rounds_contracts.errors import Code, RoundsError
from rounds_contracts.watches import Watch, WatchSpec

NAMED = {"hourly": "0 * * * *", "daily": "0 8 * * *", "weekly": "0 8 * * 1", "monthly": "0 8 1 * *"}
FIRST_RETRY = timedelta(minutes=15)
# Less than this is a laptop that was asleep, and nothing to remark on.
OVERDUE = timedelta(days=1)


def next_run(spec: WatchSpec, now: datetime) -> datetime:
    """As cron does it: a skipped hour's run comes right after it, a repeated hour's comes once."""
    try:
        zone = ZoneInfo(spec.timezone or "UTC")
    except (ZoneInfoNotFoundError, ValueError, OSError):
        message = f"No such time zone: {spec.timezone}. Name one such as Europe/Berlin."
        raise RoundsError(Code.INVALID_REQUEST, message, "timezone") from None
    try:
        if len(spec.cron.split()) != 5:
            raise CronSimError("it needs five fields")
        times = (time.astimezone(UTC) for time in CronSim(spec.cron, now.astimezone(zone)))
        return next(time for time in times if time > now)
    except (CronSimError, StopIteration) as error:
        message = f"Invalid cron ({str(error) or 'it never comes'}). Mondays at 8 is 0 8 * * 1."
        raise RoundsError(Code.INVALID_REQUEST, message, "cron") from None


def next_try(watch: Watch, failures: int, now: datetime) -> datetime:
    """Counted from now, so that any downtime is made up by one run."""
    planned = next_run(watch, now)
    return min(planned, now + FIRST_RETRY * 2 ** min(failures - 1, 6)) if failures else planned


def is_overdue(watch: Watch, now: datetime) -> bool:
    return now - watch.next_run > OVERDUE
