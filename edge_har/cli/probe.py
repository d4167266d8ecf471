"""edge-har probe: what is this sensor or file, and is it usable?"""

import argparse
import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from edge_har.cli.settings import add_mqtt_login
from edge_har.cli.source_options import add_source_arguments, open_source, run_command
from edge_har.errors import EdgeHarError
from edge_har.names import printable

if TYPE_CHECKING:
    from edge_har.sensors.survey import Report


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_source_arguments(parser, required=False)
    parser.add_argument(
        "--seconds", type=float, default=4.0, help="how long to listen to a sensor, or to scan (default 4)"
    )
    parser.add_argument("--state-dir", type=Path, metavar="DIR", help="where the last good baud is kept")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    add_mqtt_login(parser)


def main(args: argparse.Namespace) -> int:
    if args.device is None and args.file is None:
        _list_sensors(args.json, args.seconds)
        return 0
    from edge_har.sensors.survey import SHORTEST_S, Report, survey

    seconds = max(args.seconds, SHORTEST_S)
    try:
        with open_source(args) as source:
            reports = {name: survey(sensor, seconds) for name, sensor in source.each().items()}
    except EdgeHarError as error:
        reports = {"": Report(str(args.device or args.file), problems=[str(error)])}
    is_usable = all(report.usable for report in reports.values())
    command = run_command(args) if is_usable else None
    for name, report in reports.items():
        if args.json:
            print(json.dumps({**asdict(report), "command": command} | ({"sensor": name} if name else {})))
        elif report.format:
            rows = [("Sensor", name)] * bool(name) + _rows(
                report, command if name == [*reports][-1] else None
            )
            print("\n".join(f"{title:<14}{printable(value)}" for title, value in rows))
    if not is_usable:
        problems = (f"{name}: " * bool(name) + text for name in reports for text in reports[name].problems)
        raise EdgeHarError(" ".join(problems))
    return 0


def _rows(report: "Report", command: str | None) -> list[tuple[str, str]]:
    rows = [
        ("Source", report.source),
        ("Format", f"{report.format} at {report.baud} baud" if report.baud else f"{report.format}"),
        ("Samples", f"{report.samples}" + (f" in {report.seconds:.1f} s" if report.seconds else "")),
        (
            "Rate",
            f"{report.rate_hz:.4g} Hz, jitter {report.jitter_ms:.2f} ms" if report.rate_hz else "unknown",
        ),
        ("Losses", f"{report.lost_samples} samples missing, {report.dropped_bytes} bytes skipped"),
    ]
    for number, choice in enumerate(report.columns):
        rows.append(("" if number else "Columns", f"{choice.role}: {choice.names} ({choice.why})"))
    if report.median_acc_mps2 is not None:
        rows.append(("Acceleration", f"in {report.acc_unit}, median {report.median_acc_mps2:.2f} m/s2"))
        rows.append(("Clipping", f"{report.clipped_share:.1%} of samples"))
    rows.append(("Gyro", f"in {report.gyro_unit or 'an unknown unit'}" if report.has_gyro else "none"))
    rows += [("Note", warning) for warning in report.warnings]
    rows.append(("Verdict", "usable" if report.usable else "not usable"))
    return [*rows, ("Run it with", command)] if command else rows


def _list_sensors(as_json: bool, seconds: float) -> None:
    from edge_har.sensors.links.ports import list_ports, stable_path, unclaimed_adapter

    ports = [
        {"device": port.device, "description": port.description, "stable_path": stable_path(port.device)}
        for port in list_ports()
    ]
    advice = unclaimed_adapter()
    for port in () if as_json else ports:
        print(
            printable("  ".join(text for text in dict.fromkeys(port.values()) if text != "n/a")), flush=True
        )
    nearby, why_not = _scan(seconds)
    if as_json:
        found = {"ports": ports, "bluetooth": nearby, "bluetooth_problem": why_not}
        print(json.dumps(found | {"problems": [advice] if advice else []}))
        return
    for sensor in nearby:
        print(printable(f"{sensor['device']}  {sensor['name']} ({sensor['kind']})"))
    if not nearby:
        print(printable(why_not or "No Bluetooth sensor is in range."))
    usual = "There are no serial ports. Plug the sensor in, or use a phone: --device http://0.0.0.0:8000."
    print(advice or ("Next: edge-har probe --device PORT" if ports or nearby else usual))


def _scan(seconds: float) -> tuple[list[dict[str, str]], str | None]:
    """The Bluetooth sensors in range, or why none can be looked for."""
    try:
        from edge_har.sensors.links.ble import nearby

        return nearby(seconds), None
    except EdgeHarError as error:
        return [], str(error)
