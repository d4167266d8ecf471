"""Serves the page from a thread of its own."""

import asyncio
import logging
import socket
import threading
from collections.abc import Iterable

from aiohttp import web
from aiohttp.http import HttpProcessingError

from edge_har.errors import EdgeHarError
from edge_har.events import Bout
from edge_har.outputs import Controls
from edge_har.outputs.screen import warn
from edge_har.outputs.web.access import Access
from edge_har.outputs.web.live import Live
from edge_har.outputs.web.metrics import Delivery
from edge_har.outputs.web.routes import Routes

MAX_CONNECTIONS = 128  # so that clients cannot use up the files that the sensor and the profile need
_BACKLOG = 64

logger = logging.getLogger(__name__)
# A malformed request is the client's mistake, and its text may hold the token.
logger.addFilter(lambda record: not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError)))


class WebServer(Live):
    def __init__(
        self, access: Access, controls: Controls, earlier: Iterable[Bout] = (), mqtt: Delivery | None = None
    ) -> None:
        super().__init__(earlier)
        listener = _listen(access)
        host = f"[{access.host}]" if ":" in access.host else access.host
        self.url = f"http://{host}:{listener.getsockname()[1]}/"
        app = Routes(access, self, controls, mqtt).application()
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

    def close(self) -> None:
        self._loop.call_soon_threadsafe(self._stop.set)
        self._thread.join()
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
