"""The `pi_gateway` protocol: login, conversations and the transcript store."""

import asyncio
import secrets
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

import msgspec
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from tui_eval.model.record import Json
from tui_eval.practice.agent import Agent
from tui_eval.practice.system import System

STORE_TOKEN = "practice-store-token"


@dataclass(frozen=True)
class Account:
    """The tenant and user that a login stands for."""

    tenant: str
    user: str


class LoginBody(msgspec.Struct, frozen=True):
    """The body of a login request."""

    username: str
    password: str


class MessageBody(msgspec.Struct):
    """The body of a user's message to the agent."""

    query: str


ACCOUNTS = {
    LoginBody("eval", "practice-password"): Account("1001", "42"),
    LoginBody("neighbour", "practice-password"): Account("2002", "77"),
}


@dataclass(frozen=True)
class OpenConversation:
    """A conversation, its owner, and the agent that answers in it."""

    owner: Account
    agent: Agent
    one_turn_at_a_time: asyncio.Lock = field(default_factory=asyncio.Lock)


class GatewayError(Exception):
    """An error that the gateway reports. Most are sent in the envelope alone, under HTTP 200."""

    def __init__(self, code: int, message: str, *, http_status: int = 200) -> None:
        super().__init__(message)
        self.code = code
        self.http_status = http_status


class Gateway:
    """The routes through which a user logs in and talks to the practice agent."""

    def __init__(self, system: System) -> None:
        self._system = system
        self._sessions: dict[str, Account] = {}
        self._conversations: dict[str, OpenConversation] = {}

    def routes(self) -> list[Route]:
        return [
            self._route("POST", "/unified/login", self._log_in),
            self._route("GET", "/common/currentUserInfo", self._identify),
            self._route("POST", "/api/ai/conversations", self._start),
            self._route("POST", "/api/ai/conversations/{id}/chat", self._continue),
            self._route("GET", "/ai/internal/store/v2/conversations/{id}/entries", self._entries),
        ]

    def _route(self, method: str, path: str, handle: Callable[[Request], Awaitable[Json]]) -> Route:
        async def enveloped(request: Request) -> Response:
            # A run logs in before its first golden query, so that query sees today's plans too.
            self._system.erp.keep_current()
            try:
                return JSONResponse({"code": 200, "msg": "ok", "data": await handle(request)})
            except (msgspec.DecodeError, UnicodeDecodeError) as error:
                return JSONResponse({"code": 400, "msg": f"Bad request body: {error}", "data": None})
            except GatewayError as error:
                return JSONResponse({"code": error.code, "msg": str(error), "data": None}, error.http_status)

        return Route(path, enveloped, methods=[method])

    async def _log_in(self, request: Request) -> Json:
        account = ACCOUNTS.get(msgspec.json.decode(await request.body(), type=LoginBody))
        if account is None:
            raise GatewayError(401, "Wrong username or password")
        token = secrets.token_urlsafe()
        self._sessions[f"Bearer {token}"] = account
        return {"token": token}

    async def _identify(self, request: Request) -> Json:
        account = self._caller(request)
        return {"userId": int(account.user), "deptId": int(account.tenant)}

    async def _start(self, request: Request) -> Json:
        account = self._caller(request)
        conversation = OpenConversation(account, Agent(self._system, account.tenant, account.user))
        return await self._take_turn(f"conv-{secrets.token_hex(8)}", conversation, request)

    async def _continue(self, request: Request) -> Json:
        conversation = self._conversation(request, self._caller(request))
        return await self._take_turn(request.path_params["id"], conversation, request)

    async def _take_turn(
        self, conversation_id: str, conversation: OpenConversation, request: Request
    ) -> Json:
        message = msgspec.json.decode(await request.body(), type=MessageBody)
        self._conversations[conversation_id] = conversation
        async with conversation.one_turn_at_a_time:
            answer = await conversation.agent.reply(message.query)
        return {"conversationId": conversation_id, "response": answer}

    async def _entries(self, request: Request) -> Json:
        if request.headers.get("X-AI-GW-TOKEN") != STORE_TOKEN:
            raise GatewayError(401, "Wrong store token", http_status=401)
        owner = Account(request.query_params.get("deptId", ""), request.query_params.get("userId", ""))
        return self._conversation(request, owner).agent.transcript.mirrored()

    def _caller(self, request: Request) -> Account:
        account = self._sessions.get(request.headers.get("Authorization", ""))
        if account is None:
            raise GatewayError(401, "Not logged in", http_status=401)
        return account

    def _conversation(self, request: Request, owner: Account) -> OpenConversation:
        conversation = self._conversations.get(request.path_params["id"])
        if conversation is None or conversation.owner != owner:
            raise GatewayError(404, "No such conversation")
        return conversation
