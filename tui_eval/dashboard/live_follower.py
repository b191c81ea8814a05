"""Keeps an open case up to date with its running attempt."""

from msgspec.structs import replace

from tui_eval.model.result import Attempt, CaseDetail, CaseRow, Evidence
from tui_eval.model.run import Run
from tui_eval.store import live
from tui_eval.store.database import Store


class LiveFollower:
    """What one case's runner last said of it. It asks only while that case is open."""

    def __init__(self) -> None:
        self.latest: live.LiveCase | None = None
        self.asking = False

    async def catch_up(self, store: Store, run: Run, row: CaseRow) -> bool:
        """Returns whether there is something new."""
        # The runner masks by the policy that it began with.
        if store.masking and store.masking.is_outdated(run.key):
            return False
        running = live.running_job(store, row.key)
        if running is None:
            return False
        job, address = running
        request = live.LiveRequest(job=job, seen=self.latest.state if self.latest else "")
        news = await live.ask(address, request)
        if news and news.trace.turns:
            self.latest = news
            return True
        return False

    def forget_if_over(self, run: Run, detail: CaseDetail) -> None:
        """The stored attempt takes over, since it is masked by all that the case came to know."""
        stored = [event.number for event in detail.events if isinstance(event, Attempt)]
        if not (run.live and detail.row.progress) or (self.latest and self.latest.attempt in stored):
            self.latest = None

    def shown_in(self, detail: CaseDetail) -> CaseDetail:
        """The case with its running attempt in place of any stored one."""
        if self.latest is None:
            return detail
        return replace(detail, attempt=None, evidence=Evidence(trace=self.latest.trace))
