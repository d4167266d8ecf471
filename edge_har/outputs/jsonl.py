"""Events as JSON, one object a line."""

import json
import select
from contextlib import suppress
from datetime import datetime, timedelta
from io import UnsupportedOperation
from typing import Any, TextIO

from edge_har.events import Event, Prediction
from edge_har.outputs.screen import abandon
from edge_har.signal.samples import Samples

_UNIX_EPOCH = datetime(1970, 1, 1)


def iso_time(unix_s: float | None) -> str | None:
    """UTC to the millisecond, such as 2027-01-02T09:00:12.800Z."""
    if unix_s is None:
        return None
    moment = _UNIX_EPOCH + timedelta(milliseconds=round(unix_s * 1000))
    return f"{moment.isoformat(timespec='milliseconds')}Z"


def as_record(event: Event) -> dict[str, Any]:
    """The one JSON form of an event, for every output."""
    when = {"t": round(event.t_s, 3), "time": iso_time(event.unix_s)}
    if isinstance(event, Prediction):
        return {
            "type": "prediction",
            **when,
            "label": event.label,
            "confidence": round(event.confidence, 4),
            "probabilities": {label: round(share, 4) for label, share in event.probabilities.items()},
        }
    return {"type": "status", **when, "state": event.state, "detail": event.detail}


class JsonLines:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def emit(self, event: Event) -> None:
        try:
            self._stream.write(f"{json.dumps(as_record(event))}\n")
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

    def close(self) -> None:
        pass
