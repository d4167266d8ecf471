"""Running the real command, and a sensor on a pseudo-terminal for it to read."""

import json
import os
import pty
import signal
import subprocess
import sys
import threading
import time
import tty
from contextlib import contextmanager, suppress

import numpy as np

from edge_har.sensors.simulator.port import SimulatedPort

EDGE_HAR = [sys.executable, "-m", "edge_har"]
DEADLINE_S = 90


def wait_for(condition, what="the condition"):
    deadline = time.monotonic() + DEADLINE_S
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return result


def edge_har(*arguments, **options):
    command = [*EDGE_HAR, *map(str, arguments)]
    options = {"stdin": subprocess.DEVNULL, **options}
    return subprocess.run(command, capture_output=True, text=True, timeout=DEADLINE_S, **options)


def succeed(*arguments, **options):
    result = edge_har(*arguments, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def refusal(*arguments, **options):
    """The one line with which the command fails."""
    result = edge_har(*arguments, **options)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (1, "", 1), result.stderr
    return result.stderr


def write_recording(path, samples):
    table = np.column_stack([samples.t_s, samples.values])
    np.savetxt(path, table, "%.4f", ",", header=",".join(["t", *samples.channels]), comments="")
    return path


class Process:
    """A command in the background, whose JSON lines pile up in `records`."""

    def __init__(self, popen):
        self.popen, self.records = popen, []
        self.reader = threading.Thread(target=self._read, daemon=True)
        self.reader.start()

    def _read(self):
        for line in self.popen.stdout:
            self.records.append(json.loads(line))

    def wait_for(self, **fields):
        """The first record from now on that has these fields."""
        return self.wait_since(len(self.records), **fields)

    def wait_since(self, start, **fields):
        def look():
            assert self.popen.poll() is None, self.popen.stderr.read()
            return next((r for r in self.records[start:] if fields.items() <= r.items()), None)

        return wait_for(look, fields)

    def stop(self, number):
        """Send a signal; return the exit code and stderr."""
        self.popen.send_signal(number)
        code = self.popen.wait(DEADLINE_S)
        self.reader.join()
        return code, self.popen.stderr.read()


def _heed_signals():
    """The tests may have been started by `nohup` or in the background, and a child would inherit that."""
    for number in (signal.SIGINT, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)


@contextmanager
def started(*arguments, **options):
    options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
    options.setdefault("preexec_fn", _heed_signals)
    with subprocess.Popen([*EDGE_HAR, *map(str, arguments)], text=True, **options) as popen:
        try:
            yield popen
        finally:
            popen.kill()


@contextmanager
def running(*arguments, **options):
    with started(*arguments, **options) as popen:
        process = Process(popen)
        try:
            yield process
        finally:
            popen.kill()
            process.reader.join()


class Port:
    """A pseudo-terminal that drops what nobody reads, as a serial line does."""

    def __init__(self):
        self.master, self._slave = pty.openpty()
        tty.setraw(self._slave)
        os.set_blocking(self.master, False)
        self.path = os.ttyname(self._slave)

    def send(self, lines):
        with suppress(BlockingIOError):
            os.write(self.master, "".join(f"{line}\r\n" for line in lines).encode())

    def close(self):
        os.close(self.master)
        os.close(self._slave)


def worn(activity="walking", speed=8):
    """A sensor on someone who keeps up an activity. Its own clock lets it run faster than life."""
    return SimulatedPort([(activity, 60)], lambda _: None, speed)
