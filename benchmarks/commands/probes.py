"""What is timed, each in a small process of its own. Run these through `isolated`."""

import os
import resource
import time
from pathlib import Path

from edge_har.bench.processes import EDGE_HAR, ENVIRONMENT, command_cpu_s, peak_mb


def command(folder: str, line: str) -> tuple[float, float]:
    """CPU seconds and peak MB."""
    ENVIRONMENT["PYTHONPATH"] = str(Path.cwd())  # where `export` finds the network
    os.chdir(folder)
    cpu_s = command_cpu_s([*EDGE_HAR, *line.split()])
    return cpu_s, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024


def pushes(path: str, samples_a_call: int | None) -> tuple[float, float]:
    """The same for `Samples.of` and `Recogniser.push`, on samples that are in memory already."""
    from edge_har import Recogniser, Samples, open_file

    with open_file(path) as source:
        whole = Samples.join(list(source))
    recogniser, step, start_s = Recogniser(), samples_a_call or len(whole), time.process_time()
    for first in range(0, len(whole), step):
        recogniser.push(Samples.of(whole.t_s[first : first + step], whole.values[first : first + step]))
    return time.process_time() - start_s, peak_mb(os.getpid())
