"""`edge-har run` on a pseudo-terminal that sends one row at a time, as a 100 Hz sensor does."""

import json
import math
import os
import select
import subprocess
import tempfile
import time
import tty
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from edge_har.bench.figures import Figure, spread_ms
from edge_har.bench.processes import ENVIRONMENT, cpu_s, failure, peak_mb
from edge_har.bench.steps import AT_REST, MOVING, cells, header
from edge_har.model.manifest import Manifest

RATE_HZ = 100
_PEAK_MB = {"onnx": 70, "tflite": 50}
_PATIENCE_S = 60.0


def measure_live(run: Sequence[str], manifest: Manifest, seconds: float, backend: str) -> list[Figure]:
    """`run` is the command without its device. The figures start after its first label."""
    with ExitStack() as stack:
        sensor_end, reader_end = os.openpty()
        stack.callback(os.close, sensor_end)
        stack.callback(os.close, reader_end)
        tty.setraw(reader_end)
        os.set_blocking(sensor_end, False)
        port, state_dir = os.ttyname(reader_end), stack.enter_context(tempfile.TemporaryDirectory())
        command = [*run, "--device", port, "--state-dir", state_dir]
        pipes = subprocess.DEVNULL, subprocess.PIPE, subprocess.PIPE
        process = subprocess.Popen(command, 0, None, *pipes, env=ENVIRONMENT)
        stack.enter_context(process)
        stack.callback(process.kill)

        moving, at_rest = (cells(manifest.channels, RATE_HZ, bouts) for bouts in (MOVING, AT_REST))
        window_s, hop_s = (
            size / manifest.rate_hz for size in (manifest.window_samples, manifest.hop_samples)
        )
        sensor = _Sensor(sensor_end, process)
        sensor.await_reader(port)
        os.write(sensor_end, header(manifest.channels))
        sensor.play(moving, seconds / 2, window_s)  # it reads more often while it measures the clock
        delays_s, moving_share = sensor.play(moving, seconds, hop_s)
        sensor.play(at_rest, seconds / 2, hop_s)
        _, rest_share = sensor.play(at_rest, seconds, hop_s)
        start_cpu_s = cpu_s(process.pid)
        time.sleep(seconds / 3)
        silent_share = (cpu_s(process.pid) - start_cpu_s) / (seconds / 3)
        return [
            Figure("Live at 100 Hz: last byte to label", spread_ms(delays_s), "ms", backend),
            Figure("Live at 100 Hz, moving: CPU", 100 * moving_share, "% core", backend, 1),
            Figure("Live at 100 Hz, at rest: CPU", 100 * rest_share, "% core", backend, 0.4),
            Figure("Live, sensor silent: CPU", 100 * silent_share, "% core", backend),
            Figure("Peak memory of `run`", peak_mb(process.pid), "MB", backend, _PEAK_MB[backend]),
        ]


class _Sensor:
    def __init__(self, port: int, process: "subprocess.Popen[bytes]") -> None:
        assert process.stdout
        self._port, self._process, self._stdout = port, process, process.stdout
        self._sent_s: list[float] = []
        self._unfinished_line = b""

    def await_reader(self, port: str) -> None:
        """So that no rows pile up while the command starts."""
        end_s = time.monotonic() + _PATIENCE_S
        while True:
            with suppress(OSError):  # it opens and closes other files meanwhile
                if Path(port) in map(Path.readlink, Path(f"/proc/{self._process.pid}/fd").iterdir()):
                    return
            self._listen(0.05, end_s)

    def play(self, rows: Iterator[bytes], seconds: float, label_after_s: float) -> tuple[list[float], float]:
        """Send rows this long, and until a label has come. Return the labels' delays and the CPU's share."""
        start_cpu_s = cpu_s(self._process.pid)
        delays_s: list[float] = []
        start_s = due_s = time.monotonic()
        while due_s < start_s + seconds or not delays_s:
            with suppress(BlockingIOError):  # like a real sensor, it does not wait for its reader
                os.write(self._port, b"%.3f%s" % (len(self._sent_s) / RATE_HZ, next(rows)))
            self._sent_s.append(time.monotonic())
            due_s += 1 / RATE_HZ
            while (wait_s := due_s - time.monotonic()) > 0:
                delays_s += self._listen(wait_s, start_s + seconds + label_after_s + _PATIENCE_S)
        return delays_s, (cpu_s(self._process.pid) - start_cpu_s) / (time.monotonic() - start_s)

    def _listen(self, wait_s: float, give_up_s: float) -> list[float]:
        if time.monotonic() > give_up_s:
            raise failure("")
        if not select.select([self._stdout], [], [], wait_s)[0]:
            return []
        now_s, chunk = time.monotonic(), self._stdout.read(2**16)
        if not chunk:
            raise failure(self._process.communicate()[1].decode())
        *lines, self._unfinished_line = (self._unfinished_line + chunk).split(b"\n")
        ends_s = [record["t"] for record in map(json.loads, lines) if record["type"] == "prediction"]
        # A window is complete with the first row at or after its end.
        last_rows = [min(math.ceil(end_s * RATE_HZ - 0.01), len(self._sent_s) - 1) for end_s in ends_s]
        return [now_s - self._sent_s[row] for row in last_rows]
