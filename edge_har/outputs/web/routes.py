"""The HTTP endpoints, and the checks in front of them."""

import asyncio
import json
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from importlib.resources import files
from typing import Any, Generic, TypeVar

from aiohttp import web
from aiohttp.typedefs import Handler
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from edge_har.errors import EdgeHarError
from edge_har.outputs import Controls
from edge_har.outputs.web.access import Access
from edge_har.outputs.web.live import Live, signal_view
from edge_har.outputs.web.metrics import Delivery, make_registry

MAX_STREAMS = 32
_POLL_S = 0.1
_STATE_EVERY_S = 1.0  # which also tells a client that the stream is alive
_SLOW_CLIENT_S = 10.0
_TODAY_FRESH_S = 2.0
# These hold no data, so they need no token.
_PAGE = {
    "/": ("index.html", "text/html"),
    "/style.css": ("style.css", "text/css"),
    "/icon.svg": ("icon.svg", "image/svg+xml"),
    **{f"/{name}.js": (f"{name}.js", "text/javascript") for name in ("page", "api", "panels", "signal")},
}
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'; base-uri 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}

Value = TypeVar("Value")


class Recent(Generic[Value]):
    """A value that is worked out at most so often, however many clients ask."""

    def __init__(self, compute: Callable[[], Value], fresh_s: float) -> None:
        self._compute, self._fresh_s = compute, fresh_s
        self._until_s = 0.0

    def get(self) -> Value:
        if time.monotonic() >= self._until_s:
            self._value = self._compute()
            self._until_s = time.monotonic() + self._fresh_s
        return self._value

    def expire(self) -> None:
        self._until_s = 0.0


class Routes:
    def __init__(self, access: Access, live: Live, controls: Controls, mqtt: Delivery | None) -> None:
        self._access, self._live, self._controls = access, live, controls
        self._streams = 0
        # A snapshot takes the run loop's lock, so its cost must not grow with the number of clients.
        self._snapshot = Recent(controls.snapshot, _POLL_S)
        self._today_json = Recent(lambda: json.dumps(live.today(self._snapshot.get())), _TODAY_FRESH_S)
        self._registry = make_registry(live, self._snapshot.get, mqtt)

    def application(self) -> web.Application:
        app = web.Application(middlewares=[self._guard], client_max_size=4096)
        app.on_response_prepare.append(_add_headers)
        app.add_routes(
            [
                *(web.get(path, _page_file) for path in _PAGE),
                web.get("/api/state", self._state),
                web.get("/api/today", self._today),
                web.get("/api/events", self._events, allow_head=False),
                web.post("/api/teach", self._teach),
                web.get("/healthz", self._health),
                web.get("/metrics", self._metrics),
            ]
        )
        return app

    @web.middleware
    async def _guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        host = request.headers.get("Host", "")
        if not self._access.knows_host(host):
            return _refusal(403, "This host name is not known. Use the board's address, or add --http-host.")
        if request.headers.get("Origin") not in (None, f"http://{host}", f"https://{host}"):
            return _refusal(403, "Other sites' pages may not use this one.")
        if request.path not in _PAGE and not self._access.admits(request.headers.get("Authorization", "")):
            refusal = _refusal(401, "The token is missing or wrong. Send `Authorization: Bearer TOKEN`.")
            refusal.headers["WWW-Authenticate"] = "Bearer"
            return refusal
        return await handler(request)

    def _state_view(self) -> dict[str, Any]:
        return self._live.state(self._snapshot.get())

    async def _state(self, request: web.Request) -> web.Response:
        return web.json_response(self._state_view())

    async def _today(self, request: web.Request) -> web.Response:
        return web.json_response(text=self._today_json.get())

    async def _health(self, request: web.Request) -> web.Response:
        health = self._live.health()
        return web.json_response(health, status=200 if health["healthy"] else 503)

    async def _metrics(self, request: web.Request) -> web.Response:
        return web.Response(
            body=generate_latest(self._registry), headers={"Content-Type": CONTENT_TYPE_LATEST}
        )

    async def _teach(self, request: web.Request) -> web.Response:
        # Another site's form cannot send this type.
        if request.content_type != "application/json":
            return _refusal(415, "Send `Content-Type: application/json`.")
        try:
            label = json.loads(await request.read())["label"]
        except (ValueError, KeyError, TypeError, RecursionError):
            label = None
        if not isinstance(label, str):
            return _refusal(400, 'Send an object such as {"label": "rowing"}.')
        try:
            self._controls.teach(label)
        except EdgeHarError as error:
            return _refusal(422, str(error))
        self._snapshot.expire()
        return web.json_response(self._state_view(), status=202)

    async def _events(self, request: web.Request) -> web.StreamResponse:
        if self._streams >= MAX_STREAMS:
            return _refusal(
                503, f"{MAX_STREAMS} clients are streaming already. Close one, or poll /api/state."
            )
        response = web.StreamResponse(
            headers={"Content-Type": "text/event-stream", "X-Accel-Buffering": "no"}
        )
        self._streams += 1
        try:
            with suppress(ConnectionError, asyncio.TimeoutError):
                await self._stream(request, response)
        finally:
            self._streams -= 1
            if request.transport:
                request.transport.abort()  # closing would wait for a slow client to read
        return response

    async def _stream(self, request: web.Request, response: web.StreamResponse) -> None:
        event_place, signal_place, state_due_s = self._live.events.count, 0, 0.0
        await response.prepare(request)
        while True:
            events, event_place = self._live.events.since(event_place)
            records = [event.as_record() for event in events]
            if "signal" in request.query:
                blocks, signal_place = self._live.signal.since(signal_place)
                if blocks:
                    records.append(signal_view(blocks))
            if events or time.monotonic() >= state_due_s:
                records.append(self._state_view())
                state_due_s = time.monotonic() + _STATE_EVERY_S
            if records:
                await asyncio.wait_for(response.write(_frames(records)), _SLOW_CLIENT_S)
            await asyncio.sleep(_POLL_S)


def _frames(records: Iterable[dict[str, Any]]) -> bytes:
    return "".join(f"data: {json.dumps(record)}\n\n" for record in records).encode()


def _refusal(status: int, message: str) -> web.Response:
    return web.json_response({"error": message}, status=status)


async def _page_file(request: web.Request) -> web.Response:
    name, content_type = _PAGE[request.path]
    body = (files("edge_har.outputs.web") / "static" / name).read_bytes()
    return web.Response(body=body, content_type=content_type, charset="utf-8")


async def _add_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)
