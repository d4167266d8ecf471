"""What the workstation's commands share: which data to read, how to train on it, and the model to write."""

import argparse
import re
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from edge_har.cli.source_options import overrides
from edge_har.names import printable

if TYPE_CHECKING:
    from edge_har.model.file import Model
    from edge_har_export.datasets import Dataset, LabelMap
    from edge_har_export.progress import Observer


def add_data_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "data", type=Path, metavar="DATA", help="a folder of recordings for each person, or a public data set"
    )
    add_selection_arguments(parser)
    parser.add_argument("--seed", type=within(int, 0), default=0, help="a seed repeats a run (default: 0)")


def add_selection_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--people", nargs="+", metavar="WHO", help="only these, such as alice,bob or 1-5")
    example = 'lines such as sitting = "still"; [] leaves one out'
    parser.add_argument("--label-map", type=Path, metavar="FILE.toml", help=example)


def add_training_arguments(parser: argparse.ArgumentParser, title: str) -> None:
    group = parser.add_argument_group(title)
    group.add_argument(
        "--mounting",
        choices=("fixed", "any"),
        help="fixed tells postures apart and takes any channels; any lets the sensor be turned "
        "(default: fixed, unless the recordings show it worn different ways round)",
    )
    group.add_argument(
        "--from-default", action="store_true", help="start from the default model: for scarce data"
    )
    group.add_argument("--channels", type=_names, metavar="NAMES", help="such as ax,ay,az (default: all)")
    group.add_argument(
        "--window",
        type=within(float, 0.1, 60),
        metavar="SECONDS",
        help="default: 2.56, or less for brief gestures",
    )
    group.add_argument("--steps", type=within(int, 1), help="default: by the amount of data, 300 to 4000")
    roles = "a label that means still, walking, stepping or other (default: by its name, or else its motion)"
    group.add_argument("--role", type=_role, action="append", metavar="LABEL=ROLE", help=roles)


def training_choices(args: argparse.Namespace) -> dict[str, Any]:
    """Keywords for a training plan."""
    if args.from_default and (args.mounting == "fixed" or args.channels or args.window):
        args.usage_error("--from-default keeps that model's any-orientation input, channels and window")
    chosen = {name: getattr(args, name) for name in ("mounting", "channels", "steps")}
    chosen |= {"window_s": args.window, "roles": args.role and dict(args.role)}
    if args.from_default:
        from edge_har.model.file import load_model

        chosen["start_from"] = load_model()
    return {name: value for name, value in chosen.items() if value is not None}


def chosen_people(args: argparse.Namespace) -> list[str] | None:
    """`--people`, with ranges spelt out unless a person's folder has that very name."""
    people: list[str] = []
    for name in _names(",".join(args.people or [])):
        numbers = re.fullmatch(r"(\d{1,4})-(\d{1,4})", name)
        if numbers and int(numbers[1]) <= int(numbers[2]) and not (args.data / name).exists():
            people += map(str, range(int(numbers[1]), int(numbers[2]) + 1))
        else:
            people.append(name)
    return people or None


def load_data(args: argparse.Namespace, all_units: bool) -> "tuple[Dataset, LabelMap | None]":
    from edge_har_export.datasets import load_dataset
    from edge_har_export.datasets.label_map import read_label_map

    dataset = load_dataset(args.data, chosen_people(args), all_units=all_units, overrides=overrides(args))
    return dataset, read_label_map(args.label_map, dataset) if args.label_map else None


@contextmanager
def making_a_model() -> "Iterator[Observer]":
    from edge_har_export.progress import OnStderr

    with closing(OnStderr()) as observer:
        try:
            yield observer
        except KeyboardInterrupt:
            observer.say("Stopped, so no model was written.")
            raise


def write_model(model: "Model", path: Path, summarise: Callable[[], str]) -> None:
    """The file comes first, so that no fault in the summary can cost the training."""
    from edge_har.model.file import save_model

    save_model(model, path)
    print(summarise())
    use = "evaluate DATA" if model.manifest.evaluation_only else "run --device PORT"
    print(printable(f"Wrote {path}. Use it with: edge-har {use} --model {path}"))


def _names(text: str) -> list[str]:
    return list(dict.fromkeys(name.strip() for name in text.split(",") if name.strip()))


def _role(text: str) -> tuple[str, str]:
    label, _, role = map(str.strip, text.rpartition("="))
    return label, role.lower()


def within(kind: Callable[[str], float], least: float, most: float = 2**32 - 1) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not least <= kind(text) <= most:
            raise argparse.ArgumentTypeError(f"must be from {least} to {most}")
        return kind(text)

    return number
