"""The HTTP endpoints and the checks in front of them, served from a thread of their own."""

import asyncio
import json
import logging
import re
import socket
import threading
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import lru_cache
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Any

from aiohttp import web
from aiohttp.http import HttpProcessingError
from aiohttp.typedefs import Handler
from prometheus_client import (
    CONTENT_TYPE_LATEST,
    CollectorRegistry,
    Metric,
    ProcessCollector,
    generate_latest,
)
from prometheus_client.registry import Collector

from edge_har.errors import EdgeHarError
from edge_har.names import DEFAULT_WEARER
from edge_har.outputs import Controls
from edge_har.outputs.history.days import Day, Entry
from edge_har.outputs.history.log import WRITE_EVERY_S
from edge_har.outputs.history.totals import Totals
from edge_har.outputs.screen import warn
from edge_har.outputs.web.access import Access, is_own_user
from edge_har.outputs.web.commands import EXAMPLES, is_well_formed, obey
from edge_har.outputs.web.days import day_view, earlier_days
from edge_har.outputs.web.live import Live, signal_view
from edge_har.outputs.web.metrics import metrics

if TYPE_CHECKING:
    from edge_har.outputs.mqtt.publisher import Delivery

MAX_CONNECTIONS = 128  # so that clients cannot use up the files that the sensor and the profile need
_BACKLOG = 64
MAX_STREAMS = 32
_POLL_S = 0.1
_STATE_EVERY_S = 1.0  # which also tells a client that the stream is alive
_SLOW_CLIENT_S = 10.0
_TODAY_FRESH_S = 2.0
_BUSY_S = 0.5  # the longest wait for a snapshot
_SCRIPTS = ("page", "api", "dom", "now", "remote", "days", "signal")
# These reach into private files, so without a token they are not for the board's other users.
_PERSONAL = ("/api/days", "/api/undo", "/api/forget", "/api/wearer")
# These hold no data, so they need no token.
_PAGE = {
    "/": ("index.html", "text/html"),
    "/style.css": ("style.css", "text/css"),
    "/icon.svg": ("icon.svg", "image/svg+xml"),
    **{f"/{name}.js": (f"{name}.js", "text/javascript") for name in _SCRIPTS},
}
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'; base-uri 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}

logger = logging.getLogger(__name__)
# A malformed request is the client's mistake, and its text may hold the token.
logger.addFilter(lambda record: not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError)))


class WebServer(Live, Collector):
    def __init__(
        self,
        access: Access,
        controls: Controls,
        earlier: Mapping[str, Sequence[Entry]],
        mqtt: "Delivery | None",
        log: Path | None,
    ) -> None:
        super().__init__(earlier)
        self._access, self._controls, self._mqtt, self._log = access, controls, mqtt, log
        self._streams = 0
        self._snapshot, self._asked_s = controls.snapshot(), 0.0
        self._asking: asyncio.Future[None] | None = None
        self._asker, self._reader = ThreadPoolExecutor(1, "web-controls"), ThreadPoolExecutor(1, "web-log")
        # Each is worked out once, however many clients ask.
        self._today_in, self._days_in = lru_cache(1)(self._today_of), lru_cache(4)(self._days_of)
        self._registry = CollectorRegistry()
        self._registry.register(self)
        ProcessCollector(registry=self._registry)
        listener = _listen(access)
        host = f"[{access.host}]" if ":" in access.host else access.host
        self.url = f"http://{host}:{listener.getsockname()[1]}/"
        app = self._application()
        self._runner = web.AppRunner(
            app, access_log=None, logger=logger, handler_cancellation=True, shutdown_timeout=0.1
        )
        self._loop = asyncio.new_event_loop()
        self._stop = asyncio.Event()
        self._thread = threading.Thread(
            target=self._loop.run_until_complete, args=[self._serve(listener)], name="web", daemon=True
        )
        self._thread.start()
        warn(f"The live page is at {self.url}")

    def collect(self) -> list[Metric]:
        snapshot, today = self._snapshot, Totals.of(self.day(None))
        with self.lock:
            return list(metrics(self.now, self.health()["healthy"], snapshot, today, self._mqtt))

    def close(self) -> None:
        self._loop.call_soon_threadsafe(self._stop.set)
        self._thread.join()
        for pool in (self._asker, self._reader):
            pool.shutdown(cancel_futures=True)
        self._loop.close()

    async def _serve(self, listener: socket.socket) -> None:
        await self._runner.setup()
        server = await self._loop.create_server(self._connection, sock=listener, backlog=_BACKLOG)
        await self._stop.wait()
        server.close()
        await self._runner.cleanup()

    def _connection(self) -> asyncio.Protocol:
        """Make room by dropping the oldest, so that idle connections cannot lock everyone else out."""
        server = self._runner.server
        assert server is not None
        transports = [c.transport for c in server.connections if c.transport and not c.transport.is_closing()]
        for transport in transports[: 1 - MAX_CONNECTIONS]:
            transport.abort()
        return server()

    def _application(self) -> web.Application:
        app = web.Application(middlewares=[self._guard], client_max_size=4096)
        app.on_response_prepare.append(_add_headers)
        gets: dict[str, Handler] = {
            "/api/state": self._state,
            "/api/today": self._today,
            "/api/days": self._days,
            "/api/events": self._events,
        }
        gets |= {"/healthz": self._health, "/metrics": self._metrics, **dict.fromkeys(_PAGE, _page_file)}
        app.add_routes(web.get(path, get, allow_head=path != "/api/events") for path, get in gets.items())
        app.add_routes(web.post(f"/api/{name}", self._command) for name in EXAMPLES)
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
        if self._access.token is None and request.path in _PERSONAL:
            ports = (request.get_extra_info(end, ("", 0))[1] for end in ("peername", "sockname"))
            if not is_own_user(*ports):
                return _refusal(
                    403,
                    "That is for the user who runs edge-har, unless it has an --http-token-file.",
                )
        return await handler(request)

    async def _refresh(self) -> dict[str, Any]:
        """A snapshot takes the run loop's lock, so the last one serves while that loop is busy or hangs."""
        if time.monotonic() - self._asked_s >= _POLL_S and (not self._asking or self._asking.done()):
            self._asked_s = time.monotonic()
            self._asking = self._loop.run_in_executor(self._asker, self._take_snapshot)
        if self._asking and not self._asking.done():
            await asyncio.wait([self._asking], timeout=max(self._asked_s + _BUSY_S - time.monotonic(), 0))
        return self._snapshot

    def _take_snapshot(self) -> None:
        self._snapshot = self._controls.snapshot()

    async def _state(self, request: web.Request) -> web.Response:
        state = self.state(await self._refresh())
        if re.fullmatch(r"[0-9]{1,15}", place := request.query.get("signal", "")):
            blocks, state["signal_place"] = self.signal.since(int(place))
            state["signal"] = signal_view(blocks) if blocks else None
        return web.json_response(state)

    async def _today(self, request: web.Request) -> web.Response:
        wearer = (await self._refresh())["wearer"]
        return web.json_response(text=self._today_in(wearer, time.monotonic() // _TODAY_FRESH_S))

    def _today_of(self, wearer: str | None, period: float) -> str:
        return json.dumps({"wearer": wearer, **day_view(self.day(wearer), self._snapshot["labels"])})

    async def _days(self, request: web.Request) -> web.Response:
        snapshot, today = await self._refresh(), Day.containing(time.time())
        is_written = time.time() - today.start_s > 2 * WRITE_EVERY_S  # yesterday's end is in the log
        key = snapshot["wearer"], today.start_s, tuple(snapshot["labels"]), is_written
        return web.json_response(text=await self._loop.run_in_executor(self._reader, self._days_in, *key))

    def _days_of(self, wearer: str | None, midnight_s: float, labels: tuple[str, ...], _: bool) -> str:
        days = self._log and earlier_days(self._log, wearer or DEFAULT_WEARER, midnight_s, list(labels))
        return json.dumps({"wearer": wearer, "days": days})

    async def _health(self, request: web.Request) -> web.Response:
        health = self.health()
        return web.json_response(health, status=200 if health["healthy"] else 503)

    async def _metrics(self, request: web.Request) -> web.Response:
        await self._refresh()
        return web.Response(
            body=generate_latest(self._registry), headers={"Content-Type": CONTENT_TYPE_LATEST}
        )

    async def _command(self, request: web.Request) -> web.Response:
        # Another site's form cannot send this type.
        if request.content_type != "application/json":
            return _refusal(415, "Send `Content-Type: application/json`.")
        name = request.path.removeprefix("/api/")
        try:
            asked = json.loads(await request.read())
        except (ValueError, RecursionError):
            asked = None
        if not is_well_formed(name, asked):
            return _refusal(400, f"Send an object such as {json.dumps(EXAMPLES[name])}.")
        try:
            said = await self._loop.run_in_executor(self._asker, self._obey, name, asked)
        except EdgeHarError as error:
            return _refusal(422, str(error))
        return web.json_response(
            self.state(self._snapshot) | {"said": said}, status=202 if name == "teach" else 200
        )

    def _obey(self, name: str, asked: dict[str, Any]) -> str | None:
        said = obey(self._controls, name, asked)
        self._take_snapshot()
        return said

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
        event_place, signal_place, state_due_s = self.events.count, 0, 0.0
        await response.prepare(request)
        while True:
            events, place = self.events.since(event_place)
            skipped, event_place = place - event_place - len(events), place
            records: list[dict[str, Any]] = [{"type": "skipped", "events": skipped}] if skipped else []
            records += [event.as_record() for event in events]
            if "signal" in request.query:
                blocks, signal_place = self.signal.since(signal_place)
                if blocks:
                    records.append(signal_view(blocks))
            if events or time.monotonic() >= state_due_s:
                records.append(self.state(await self._refresh()))
                state_due_s = time.monotonic() + _STATE_EVERY_S
            if records:
                frames = "".join(f"data: {json.dumps(record)}\n\n" for record in records)
                await asyncio.wait_for(response.write(frames.encode()), _SLOW_CLIENT_S)
            await asyncio.sleep(_POLL_S)


def _refusal(status: int, message: str) -> web.Response:
    return web.json_response({"error": message}, status=status)


async def _page_file(request: web.Request) -> web.Response:
    name, content_type = _PAGE[request.path]
    body = (files("edge_har.outputs.web") / "static" / name).read_bytes()
    return web.Response(body=body, content_type=content_type, charset="utf-8")


async def _add_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)


def _listen(access: Access) -> socket.socket:
    try:
        if ":" not in access.host:
            return socket.create_server((access.host, access.port))
        everywhere = access.host == "::"
        return socket.create_server(
            (access.host, access.port), family=socket.AF_INET6, dualstack_ipv6=everywhere
        )
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise EdgeHarError(
            f"Cannot listen on {access.host} port {access.port}: {cause}. Give --http another port."
        ) from error
