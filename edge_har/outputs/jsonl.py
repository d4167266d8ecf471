"""Events as JSON, one object a line."""

import json
import select
from contextlib import suppress
from io import UnsupportedOperation
from typing import TextIO

from edge_har.events import Event
from edge_har.outputs import Output
from edge_har.outputs.screen import abandon
from edge_har.signal.samples import Samples


class JsonLines(Output):
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def emit(self, event: Event) -> None:
        if not event.is_printed:
            return
        try:
            self._stream.write(f"{json.dumps(event.as_record())}\n")
            self._stream.flush()
        except KeyboardInterrupt:
            abandon(self._stream)  # the reader may have stalled
            raise

    def observe(self, samples: Samples) -> None:
        """While the sensor is silent no write would reveal that the reader has gone, so look."""
        if not len(samples):
            with suppress(UnsupportedOperation):
                poller = select.poll()
                poller.register(self._stream, select.POLLERR)
                if poller.poll(0):
                    raise BrokenPipeError
