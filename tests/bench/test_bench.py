import json
import os
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

from benchmarks.speed.pytorch_oftta import PytorchOftta
from edge_har.bench.figures import Figure, table
from edge_har.bench.machine import describe_machine
from edge_har.bench.processes import command_cpu_s, cpu_s
from edge_har.bench.steps import STAGES
from edge_har.errors import EdgeHarError
from edge_har.model.file import load_model, save_model
from tests.cli.commands import refusal, succeed
from tests.model.parity import load_parity


def test_make_bench_measures_every_row_on_both_back_ends():
    command = [sys.executable, "-m", "benchmarks.speed", "--quick", "--compare", "--json"]
    result = subprocess.run(command, capture_output=True, text=True, cwd=Path(__file__).parents[2])
    assert result.returncode == 0, result.stderr
    figures = json.loads(result.stdout)["figures"]
    for backend in ("onnx", "tflite"):
        own = {figure["name"]: figure for figure in figures if figure["backend"] == backend}
        for name in [*(f"Stage: {stage}" for stage in STAGES), "Live at 100 Hz: last byte to label"]:
            assert 0 < own[name]["value"]["p50"] <= own[name]["value"]["p99"] <= own[name]["value"]["max"]
        assert own["Peak memory of `run`"]["value"] > 20  # numpy alone takes that
        assert sum(figure["met"] is not None for figure in own.values()) == 13
    assert any(figure["name"].startswith("Decoding") for figure in figures)
    assert any(figure["name"] == "Its time over `numpy.loadtxt`" for figure in figures)


def test_a_model_for_pre_cut_windows_gets_the_rows_that_apply(tmp_path):
    model = load_model()
    save_model(replace(model, manifest=replace(model.manifest, evaluation_only=True)), tmp_path / "cut.ehar")
    lines = succeed("bench", "--quick", "--model", tmp_path / "cut.ehar").splitlines()
    assert "cpu: " in lines[0]
    assert [line.split("|")[1].split(",")[0].strip() for line in lines[4:]] == [
        "A window to a prediction",
        "Peak memory",
    ]


def test_an_absent_provider_is_refused():
    assert "no TensorRT provider" in refusal("bench", "--provider", "TensorRT")


def test_the_pytorch_yardstick_is_the_published_method(reference):
    network, windows, outputs = load_parity(reference)
    oftta = PytorchOftta(network)
    scores = torch.cat([oftta(batch) for batch in torch.tensor(windows).split(16)])
    np.testing.assert_allclose(scores, outputs["oftta_batch16"], atol=2e-3)


def test_the_table_marks_a_missed_target():
    figures = [
        Figure("Step", {"p50": 0.1234, "p99": 12.34, "max": 1234.0}, "ms", "onnx"),
        Figure("Memory", 71, "MB", "onnx", at_most=70),
        Figure("Memory", 50, "MB", "tflite", at_most=50),
        Figure("Replay", 2499, "×", at_least=2500),
    ]
    assert [[cell.strip() for cell in row.split("|")[1:-1]] for row in table(figures).splitlines()[2:]] == [
        ["Step", "ms", "0.123 / 12.3 / 1,234", "", ""],
        ["Memory", "MB", "71.0 MISSED", "50.0", "≤ 70 / ≤ 50"],
        ["Replay", "×", "2,499 MISSED", "", "≥ 2,500"],
    ]


def test_a_raspberry_pi_is_described_from_its_files(tmp_path):
    for name, content in {
        "proc/device-tree/model": "Raspberry Pi 4 Model B Rev 1.4\0",
        "proc/cpuinfo": "processor\t: 0\nCPU part\t: 0xd08\n",
        "sys/devices/system/cpu/cpu0/cpufreq/scaling_governor": "ondemand\n",
        "sys/class/thermal/thermal_zone0/temp": "61835\n",
        "sys/devices/platform/soc/soc:firmware/get_throttled": "50004\n",
    }.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content)
    facts = describe_machine(tmp_path)
    assert facts.pop("cpu").startswith("Cortex-A72")
    assert [facts[name] for name in ("board", "governor", "temperature", "throttling")] == [
        "Raspberry Pi 4 Model B Rev 1.4",
        "ondemand",
        "62 °C",
        "under-voltage earlier, throttled now",
    ]
    assert "board" not in describe_machine(tmp_path / "absent")


def test_cpu_time_is_the_kernels_own_count():
    assert time.process_time() <= cpu_s(os.getpid()) <= time.process_time()
    assert command_cpu_s([sys.executable, "-c", "import time\nwhile time.process_time() < 0.1: pass"]) > 0.09


def test_a_run_that_fails_is_never_timed():
    with pytest.raises(EdgeHarError, match="no such thing"):
        command_cpu_s([sys.executable, "-c", "raise SystemExit('no such thing')"])
