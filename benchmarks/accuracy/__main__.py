"""Prints the tables of docs/accuracy.md."""

import argparse
import sys
from collections.abc import Callable
from pathlib import Path

from benchmarks.accuracy.adaptation import ablation, headline, sensors
from benchmarks.accuracy.body import five_sensors_cost, five_streams, together
from benchmarks.accuracy.everyday import everyday, not_gaits, walks
from benchmarks.accuracy.gestures import gestures
from benchmarks.accuracy.measures import postures, rises, steps
from benchmarks.accuracy.new_gain import new_gain
from benchmarks.accuracy.novelty import novelty, own_novelty
from benchmarks.accuracy.real_life import real_life
from benchmarks.accuracy.repetitions import repetitions
from benchmarks.accuracy.streams import FINAL, PROGRESS, TUNING, People
from benchmarks.accuracy.teaching import teaching
from benchmarks.accuracy.timeline import draw
from benchmarks.accuracy.transfer import transferred
from edge_har.errors import EdgeHarError
from edge_har.model.file import Model, load_model
from edge_har.outputs.looks import markdown_table
from edge_har_export.evaluation.tables import Table

PARTS: dict[str, Callable[[Model, People], Table]] = {
    "everyday": everyday,
    "walks": walks,
    "not-gaits": not_gaits,
    "steps": steps,
    "postures": postures,
    "rises": rises,
    "repetitions": repetitions,
    "gestures": gestures,
    "headline": headline,
    "sensors": lambda model, people: sensors(model, PROGRESS if people is FINAL else people.waist),
    "ablation": ablation,
    "new-gain": new_gain,
    "real-life": real_life,
    "novelty": novelty,
    "own-novelty": own_novelty,
    "teaching": teaching,
    "transfer": transferred,
    "together": together,
    "five-streams": five_streams,
    "five-sensors-cost": five_sensors_cost,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", type=Path, help="instead of the bundled one")
    parser.add_argument("--tuning", action="store_true", help="score the people that settings are chosen on")
    parser.add_argument("--only", nargs="*", choices=PARTS, default=list(PARTS))
    parser.add_argument("--picture", type=Path, help="also draw the timeline into this file")
    args = parser.parse_args()
    try:
        model = load_model(args.model)
        people = TUNING if args.tuning else FINAL
        if args.picture:
            draw(model, PROGRESS, args.picture)
        for part in args.only:
            title, heading, rows = PARTS[part](model, people)
            print(title, "", markdown_table(heading, rows), "", sep="\n", flush=True)
    except EdgeHarError as error:
        sys.exit(str(error))


main()
