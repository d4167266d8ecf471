import argparse
import tempfile
from fnmatch import fnmatch
from pathlib import Path

from benchmarks.commands import inputs, probes
from benchmarks.commands.inputs import Size
from edge_har.bench.processes import isolated
from edge_har.cli.bench import say
from edge_har.outputs.looks import markdown_table

SIZES = (Size(minutes=12, lessons=3, days=7), Size(minutes=600, lessons=99, days=365))
LINES = {
    "probe": "probe --file wearer.csv",
    "run": "run --file wearer.csv",
    "run --adapt oftta": "run --file wearer.csv --adapt oftta",
    "run, with lessons and --log": "run --file wearer.csv --wearer default --state-dir state --log new.jsonl",
    "wearer show": "wearer show --state-dir state",
    "wearer export": "wearer export --out copy.wearer --state-dir state",
    "teach --file": "teach cycling --file wearer.csv --state-dir state",
    "summary": "summary bouts.jsonl",
    "summary --csv --picture": "summary bouts.jsonl --csv bouts.csv --picture days.svg",
    "service install --print": "service install --print --device /dev/ttyUSB0",
    "train": "train people --mounting fixed --out own.ehar",
    "export": "export net.py:network --weights net.pt --spec spec.toml --data people --out net.ehar",
    "evaluate": "evaluate people",
    "evaluate --report": "evaluate people --report report.html",
    "transfer": "transfer people --target wearer.csv --model default --out tuned.ehar",
}
PUSHES = {"push, all at once": None, "push, a sample a call": 1}


def measure(name: str, folder: Path) -> tuple[str, str]:
    if name in LINES:
        cpu_s, peak_mb = isolated(probes.command, folder, LINES[name])
    else:
        cpu_s, peak_mb = isolated(probes.pushes, folder / "wearer.csv", PUSHES[name])
    return f"{cpu_s:.2f}", f"{peak_mb:.0f}"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.commands", description="Time and memory.")
    parser.add_argument("--only", nargs="+", default=["*"], metavar="ROWS", help="such as 'summary*'")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as root:
        folders = [Path(root, str(size.minutes)) for size in SIZES]
        for folder, size in zip(folders, SIZES, strict=True):
            inputs.write_all(folder, size)
        names = [name for name in (*LINES, *PUSHES) if any(fnmatch(name, one) for one in args.only)]
        rows = []
        for name in names:
            say(f"Timing {name}")
            rows.append([f"`{name}`", *(cell for folder in folders for cell in measure(name, folder))])
    print(markdown_table(["Work", "Small: CPU s", "MB", "Large: CPU s", "MB"], rows))


if __name__ == "__main__":
    main()
