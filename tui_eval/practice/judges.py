"""The two rule-based judges, behind the Chat Completions and the Responses protocol."""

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

GRADING_SECONDS = (1.0, 2.7)


class ChatMessage(msgspec.Struct):
    """One message of a Chat Completions request."""

    role: str
    content: str


class ChatRequest(msgspec.Struct):
    """The body of a Chat Completions request."""

    model: str
    messages: list[ChatMessage]


class ResponsesRequest(msgspec.Struct):
    """The body of a Responses request."""

    model: str
    input: str


@dataclass(frozen=True)
class Judges:
    """The routes of the two practice judges, one strict and one lenient."""

    system: System

    def routes(self) -> list[Route]:
        return [
            Route("/v1/chat/completions", self._strict, methods=["POST"]),
            Route("/v1/responses", self._lenient, methods=["POST"]),
        ]

    async def _strict(self, request: Request) -> Response:
        body = await request.body()
        chat = msgspec.json.decode(body, type=ChatRequest)
        package = next((message.content for message in chat.messages if message.role == "user"), "")
        grades = await self._grade(Grader(accepts_rounding=False), package)
        message = {"role": "assistant", "content": grades, "refusal": None}
        return JSONResponse(
            {
                "id": f"chatcmpl-{secrets.token_hex(8)}",
                "object": "chat.completion",
                "created": int(time.time()),
                "model": chat.model,
                "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
                "usage": _usage("prompt_tokens", body, "completion_tokens", grades),
            }
        )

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
        grades = (
            diagnose(content)
            if "diff" in content
            else grader.grade(msgspec.convert(content, ReceivedPackage))
        )
        await self.system.pace(*GRADING_SECONDS)
        return as_text(grades)


def _usage(input_key: str, request: bytes, output_key: str, reply: str) -> dict[str, Json]:
    read = estimate_tokens(request.decode(errors="replace"))
    written = estimate_tokens(reply)
    return {input_key: read, output_key: written, "total_tokens": read + written}
