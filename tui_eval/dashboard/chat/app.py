"""The application of `tui-eval chat`, which needs no stored run."""

from tui_eval.dashboard.chat.screen import ChatScreen
from tui_eval.dashboard.themed_app import ThemedApp
from tui_eval.operations.chat.plan import ChatPlan, ChatRequest
from tui_eval.operations.location import Location


class ChatApp(ThemedApp[None]):
    """A chat screen, and nothing below it."""

    CSS_PATH = "../dashboard.tcss"
    ENABLE_COMMAND_PALETTE = False

    def __init__(self, location: Location, request: ChatRequest, plan: ChatPlan) -> None:
        super().__init__()
        self._chat_screen = ChatScreen(location, request, plan)

    def on_mount(self) -> None:
        self.push_screen(self._chat_screen, self.exit)
