"""The practice system as one web app. A service is a class that takes the `System` and lists its routes."""

from dataclasses import dataclass, replace

import msgspec
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Mount, Route

from tui_eval.model.errors import UsageError
from tui_eval.practice.gateway import Gateway
from tui_eval.practice.judges import Judges
from tui_eval.practice.releases import release_named
from tui_eval.practice.system import System
from tui_eval.practice.tickets import Tickets


class DeployRequest(msgspec.Struct):
    """The body of a request to deploy another release."""

    release: str


@dataclass(frozen=True)
class Deployment:
    """The routes that report health and version, and that deploy a release."""

    system: System

    def routes(self) -> list[Route]:
        return [
            Route("/healthz", self._health),
            Route("/version", self._version),
            Route("/practice/release", self._deploy, methods=["POST"]),
        ]

    async def _health(self, request: Request) -> Response:
        return JSONResponse({"status": "ok"})

    async def _version(self, request: Request) -> Response:
        return JSONResponse({"version": self.system.release.version})

    async def _deploy(self, request: Request) -> Response:
        self.system.release = release_named(
            msgspec.json.decode(await request.body(), type=DeployRequest).release
        )
        return await self._version(request)


def _routes(system: System) -> list[Route]:
    services = (Deployment(system), Gateway(system), Judges(system), Tickets(system))
    return [route for service in services for route in service.routes()]


def build_app(system: System) -> Starlette:
    # Under /local is a second deployment: a developer's own build.
    return Starlette(
        routes=[*_routes(system), Mount("/local", routes=_routes(replace(system)))],
        exception_handlers={
            msgspec.DecodeError: _bad_request,
            UsageError: _bad_request,
            UnicodeDecodeError: _bad_request,
            500: _crashed,
        },
    )


async def _bad_request(request: Request, error: Exception) -> Response:
    return JSONResponse(
        {"error": {"type": "invalid_request_error", "message": f"Bad request body: {error}"}}, 400
    )


async def _crashed(request: Request, error: Exception) -> Response:
    # The server logs nothing, so the reply is the only place where this can be seen.
    return JSONResponse({"error": {"type": "server_error", "message": repr(error)}}, 500)
