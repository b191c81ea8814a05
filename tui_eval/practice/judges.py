"""The two rule-based judges, behind the Chat Completions and the Responses protocol, and the user."""

import secrets
import time
from dataclasses import dataclass

import msgspec
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from tui_eval.model.record import Json
from tui_eval.model.substitution import as_text
from tui_eval.practice.diagnosing import diagnose
from tui_eval.practice.grading import Grader, ReceivedPackage
from tui_eval.practice.system import System
from tui_eval.practice.transcript import estimate_tokens
from tui_eval.practice.user import audit, next_utterance

GRADING_SECONDS = (1.0, 2.7)
TYPING_SECONDS = (0.2, 0.4)


class ChatMessage(msgspec.Struct):
    """One message of a Chat Completions request."""

    role: str
    content: str


class ChatRequest(msgspec.Struct):
    """The body of a Chat Completions request."""

    model: str
    messages: list[ChatMessage]

    @property
    def question(self) -> str:
        return next((message.content for message in self.messages if message.role == "user"), "")


class UserQuestion(msgspec.Struct):
    """What a simulated user, or a judge of one, is sent."""

    brief: dict[str, Json]
    conversation: list[dict[str, str]]


class ResponsesRequest(msgspec.Struct):
    """The body of a Responses request."""

    model: str
    input: str


@dataclass(frozen=True)
class Judges:
    """The routes of the two practice judges, one strict and one lenient, and of the simulated user."""

    system: System

    def routes(self) -> list[Route]:
        return [
            Route("/v1/chat/completions", self._strict, methods=["POST"]),
            Route("/v1/responses", self._lenient, methods=["POST"]),
            Route("/user/v1/chat/completions", self._user, methods=["POST"]),
        ]

    async def _strict(self, request: Request) -> Response:
        body = await request.body()
        chat = msgspec.json.decode(body, type=ChatRequest)
        return _chat_reply(chat, body, await self._grade(Grader(accepts_rounding=False), chat.question))

    async def _user(self, request: Request) -> Response:
        body = await request.body()
        chat = msgspec.json.decode(body, type=ChatRequest)
        asked = msgspec.json.decode(chat.question, type=UserQuestion)
        await self.system.pace(*TYPING_SECONDS)
        return _chat_reply(chat, body, as_text(next_utterance(asked.brief, asked.conversation)))

    async def _lenient(self, request: Request) -> Response:
        body = await request.body()
        asked = msgspec.json.decode(body, type=ResponsesRequest)
        grades = await self._grade(Grader(accepts_rounding=True), asked.input)
        content = [{"type": "output_text", "text": grades, "annotations": []}]
        return JSONResponse(
            {
                "id": f"resp_{secrets.token_hex(8)}",
                "object": "response",
                "created_at": int(time.time()),
                "model": asked.model,
                "status": "completed",
                "output": [
                    {"type": "message", "role": "assistant", "status": "completed", "content": content}
                ],
                "usage": _usage("input_tokens", body, "output_tokens", grades),
            }
        )

    async def _grade(self, grader: Grader, package: str) -> str:
        content = msgspec.json.decode(package, type=dict[str, Json])
        if "diff" in content:
            grades = diagnose(content)
        elif "brief" in content:
            asked = msgspec.convert(content, UserQuestion)
            grades = audit(asked.brief, asked.conversation)
        else:
            grades = grader.grade(msgspec.convert(content, ReceivedPackage))
        await self.system.pace(*GRADING_SECONDS)
        return as_text(grades)


def _chat_reply(chat: ChatRequest, body: bytes, text: str) -> Response:
    message = {"role": "assistant", "content": text, "refusal": None}
    return JSONResponse(
        {
            "id": f"chatcmpl-{secrets.token_hex(8)}",
            "object": "chat.completion",
            "created": int(time.time()),
            "model": chat.model,
            "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
            "usage": _usage("prompt_tokens", body, "completion_tokens", text),
        }
    )


def _usage(input_key: str, request: bytes, output_key: str, reply: str) -> dict[str, Json]:
    read = estimate_tokens(request.decode(errors="replace"))
    written = estimate_tokens(reply)
    return {input_key: read, output_key: written, "total_tokens": read + written}
