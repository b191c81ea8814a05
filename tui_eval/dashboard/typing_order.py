"""Keeps keys that were typed ahead in their order."""

import asyncio
from typing import TypeVar

from textual import events
from textual.screen import Screen

T = TypeVar("T")


class TypingScreen(Screen[T], inherit_bindings=False):
    """A screen with text boxes. The application calls it before it looks at each key or paste."""

    async def before_input(self, event: events.Key | events.Paste) -> None:
        """Waits until the focused box has taken in all the earlier text."""
        taken = asyncio.Event()
        if self.focused and self.focused.call_later(taken.set):
            await taken.wait()
