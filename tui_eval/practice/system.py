"""What every service of the practice system shares: the ERP, the deployed release and the pace."""

import asyncio
import random
from contextlib import suppress
from dataclasses import dataclass, field

from tui_eval.practice.erp import Erp
from tui_eval.practice.releases import AgentRelease


@dataclass
class System:
    """The state that all parts of the practice system share."""

    erp: Erp
    release: AgentRelease
    paced: bool = False
    stopping: asyncio.Event = field(default_factory=asyncio.Event)

    async def wait(self, seconds: float) -> None:
        """Sleep, but never hold up a shutdown."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self.stopping.wait(), seconds)

    async def pace(self, shortest: float, longest: float) -> None:
        """Take as long as a model might, if somebody is watching."""
        if self.paced:
            await self.wait(random.uniform(shortest, longest))
