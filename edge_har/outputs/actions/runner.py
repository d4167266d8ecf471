"""Runs one rule's command on a thread of its own, so that it holds up no label and no other rule."""

import json
import os
import signal
import subprocess
import threading
from collections import deque
from contextlib import suppress
from typing import Any

from edge_har.errors import EdgeHarError
from edge_har.outputs.actions.rules import Rule
from edge_har.outputs.screen import warn

_STDERR = 2  # stdout has the JSON lines
# The run's secrets, and its line to systemd.
_WITHHELD = (
    "EDGE_HAR_MQTT_PASSWORD",
    "EDGE_HAR_HTTP_TOKEN",
    "CREDENTIALS_DIRECTORY",
    "NOTIFY_SOCKET",
    "WATCHDOG_",
)


class Runner:
    """One at a time, in order. When too many wait, the oldest is dropped."""

    def __init__(self, rule: Rule, max_waiting: int) -> None:
        self._rule = rule
        self._waiting: deque[dict[str, Any]] = deque(maxlen=max_waiting)
        self._lock = threading.Lock()
        self._thread: threading.Thread | None = None
        self._process: subprocess.Popen[bytes] | None = None
        self._dropped = 0
        self._is_stopped = False

    def submit(self, record: dict[str, Any]) -> None:
        with self._lock:
            self._dropped += len(self._waiting) == self._waiting.maxlen
            self._waiting.append(record)
            if self._thread is None:
                self._thread = threading.Thread(target=self._work, name="action", daemon=True)
                self._thread.start()

    def wait(self, timeout_s: float | None) -> None:
        if thread := self._thread:
            thread.join(timeout_s)

    def stop(self) -> None:
        self._is_stopped = True
        if self._thread:
            self._warn(
                f"had not finished when the run ended, and was stopped with {len(self._waiting)} waiting"
            )
            if process := self._process:
                _kill(process)

    def _work(self) -> None:
        while True:
            with self._lock:
                if self._is_stopped or not self._waiting:
                    self._thread = None
                    return
                record, dropped, self._dropped = self._waiting.popleft(), self._dropped, 0
            if dropped:
                self._warn(f"is slower than its events, so {dropped} were skipped. Give it a longer cooldown")
            if (problem := self._run(record)) and not self._is_stopped:
                self._warn(problem)

    def _run(self, record: dict[str, Any]) -> str | None:
        rule = self._rule
        try:
            # A session of its own keeps Ctrl-C from it, and lets a kill reach its children.
            self._process = process = subprocess.Popen(
                rule.command(),
                executable=rule.program(),
                cwd=rule.folder if rule.folder and os.access(rule.folder, os.X_OK) else None,
                env=_environment(record),
                stdin=subprocess.PIPE,
                stdout=_STDERR,
                start_new_session=True,
            )
        except EdgeHarError as error:
            warn(str(error))
            return None
        except (OSError, ValueError) as error:
            return f"could not be started: {error}. Check its path, and that a script begins with #!"
        try:
            process.communicate(f"{json.dumps(record)}\n".encode(), rule.timeout_s or None)
        except subprocess.TimeoutExpired:
            _kill(process)
            process.communicate()
            return f"was stopped after {rule.timeout_s:g} s. If it needs longer, add ,timeout=SECONDS"
        finally:
            self._process = None
        code = process.returncode
        return f"failed with {f'exit code {code}' if code > 0 else f'signal {-code}'}" if code else None

    def _warn(self, problem: str) -> None:
        """Without the arguments, where a webhook has its secret."""
        warn(f"--on {self._rule.event}: {self._rule.words[0]} {problem}.")


def _kill(process: "subprocess.Popen[bytes]") -> None:
    with suppress(OSError):
        os.killpg(process.pid, signal.SIGKILL)


def _environment(record: dict[str, Any]) -> dict[str, str]:
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(_WITHHELD)}
    fields = {f"EDGE_HAR_{name.upper()}": "" if v is None else str(v) for name, v in record.items()}
    return inherited | fields | {"EDGE_HAR_JSON": json.dumps(record)}
