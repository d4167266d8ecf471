"""The user's own recordings: a folder for each person, in any format that `run --file` reads."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import compress, groupby
from pathlib import Path

import numpy as np

from edge_har.arrays import Texts
from edge_har.errors import EdgeHarError
from edge_har.names import check_name
from edge_har.outputs.screen import warn
from edge_har.sensors import Hints, open_files
from edge_har.signal.body import sensors_in, whole_rows
from edge_har.signal.samples import ACC, Samples
from edge_har_export.datasets.dataset import Dataset, Recording, label_runs, repeated
from edge_har_export.datasets.label_file import has_label_heading, labels_from_file

NAME = "recordings"  # not the folder's name, so that a person is recognised wherever the folder moves
DEFAULT_LABELS: dict[str, tuple[str, ...]] = dict.fromkeys(
    ("sitting", "standing", "lying", "sleeping"), ("still",)
)
_NOTABLE_S = 2.0  # sensors never start at quite the same time
_NOT_DATA = re.compile(
    r"^(readme|licen[cs]e|notes?|thumbs)\b|~$|^info\.labels$|\.(md|toml|ya?ml|ini|ehar|html|pdf|png|jpe?g|mp4|mov|py|pt|ipynb|docx)$",
    re.IGNORECASE,
)
_LABEL_SUFFIX = re.compile(r"(^|[\W_])(labels?|annotations?)(\.\w+)?$", re.IGNORECASE)
_MAIN_FILE = re.compile(
    r"(.*?[\W_])??(?:accelerometer|(?:total)?acceleration|accel|acc|inertial|raw data)([\W_].*)?",
    re.IGNORECASE,
)


def find_people(root: Path, paths: Sequence[Path]) -> dict[str, list[Path]]:
    """Each person's files. Files that lie in `root` itself belong to one person, named after it."""
    paths = [path for path in paths if not _NOT_DATA.search(path.name)]
    exports = _exports(paths)
    people: dict[str, list[Path]] = {}
    for path in paths:
        recording = _recording_of(path, exports)
        folders = recording.relative_to(root).parts[:-1]
        owner = root.name if root.is_dir() and recording != root else root.parent.name
        people.setdefault(folders[0] if folders else owner, []).append(path)
    if not people:
        raise EdgeHarError(
            f"{root} holds no recordings. Give a folder with one subfolder of them for each person."
        )
    return people


def load(
    people: Mapping[str, Sequence[Path]], labelled: bool, hints: Hints, all_units: bool = False
) -> Dataset:
    recordings = []
    for person, paths in people.items():
        exports = _exports(paths)
        label_files = list(filter(_is_label_file, paths))
        found = list(dict.fromkeys(_recording_of(path, exports) for path in paths if path not in label_files))
        beside = _paired(found, label_files if labelled else [])
        for path in found:
            samples = _read(path, hints, all_units)
            labels = _labels(samples, path, beside.get(path), person) if labelled else None
            samples = _usable(path, replace(samples, labels=labels), all_units)
            recordings.append(Recording(check_name(person, "name"), path.name, samples))
    if labelled:
        recordings = list(_spelt_alike(recordings))
    is_cut_up = all(len(runs := label_runs(r.labels)) == 1 and runs[0][0] for r in recordings)
    return Dataset(NAME, recordings=recordings, one_activity_a_file=is_cut_up, default_labels=DEFAULT_LABELS)


def label_from_name(path: Path, person: str) -> str:
    """`walking` from `walking.csv`, `walking_2.csv`, `alice-walking (3).csv` or `walking/01.csv`."""
    for name in (path.name, path.parent.name if path.parent.name != person else ""):
        stem = next(filter(_has_letters, name.split(".")[: -1 if "." in name else None]), "")
        stem = re.sub(
            rf"^{re.escape(person)}[\W_]+|[\W_]+{re.escape(person)}(?![^\W_])", "", stem, flags=re.IGNORECASE
        )
        if label := re.sub(r"^[\W_\d]*[\W_]|[\W_\d]*(\dT[\W_\d]+Z?)?$", "", stem):
            return label
    return ""


def _has_letters(text: str) -> bool:
    return any(map(str.isalpha, text))


def _exports(paths: Sequence[Path]) -> set[Path]:
    """The folders in which an app saved one recording, as a file for each sensor."""
    exports = set()
    for folder, group in groupby(sorted(paths, key=lambda path: path.parent), lambda path: path.parent):
        stems = [Path(path.name.removesuffix(".gz")).stem for path in group if not _is_label_file(path)]
        affixes = [match.groups("") for match in map(_MAIN_FILE.fullmatch, stems) if match]
        for prefix, suffix in set(affixes) if len(set(affixes)) == 1 or ("", "") in affixes else ():
            # Names that say more, such as MetaWear's date, are one recording only if they all say it.
            is_shared = all(stem.startswith(prefix) if prefix else stem.endswith(suffix) for stem in stems)
            if is_shared and (len(stems) > 1 or not prefix + suffix):
                exports.add(folder)
    return exports


def _is_label_file(path: Path) -> bool:
    return bool(_LABEL_SUFFIX.search(path.name)) or has_label_heading(path)


def _recording_of(path: Path, exports: set[Path]) -> Path:
    return next((parent for parent in path.parents if parent in exports), path)


def _paired(recordings: Sequence[Path], label_files: Sequence[Path]) -> dict[Path, Path]:
    """Each recording that has a label file, to that file."""
    pairs: dict[Path, Path] = {}
    for label_file in label_files:
        stem = (
            _LABEL_SUFFIX.sub("", label_file.name)
            if _LABEL_SUFFIX.search(label_file.name)
            else label_file.stem
        )
        beside = [path for path in recordings if label_file.parent in (path, path.parent)]
        owners = [
            path
            for path in beside
            if stem in (path.stem, path.name, Path(path.name.removesuffix(".gz")).stem)
        ] or ([] if stem else beside)
        if len(owners) != 1 or owners[0] in pairs:
            raise EdgeHarError(
                f"It is unclear which recording {label_file} labels. Give each NAME.csv one NAME.labels.csv."
            )
        pairs[owners[0]] = label_file
    return pairs


def _labels(samples: Samples, path: Path, label_file: Path | None, person: str) -> Texts:
    if label_file:
        return labels_from_file(label_file, samples)
    if samples.labels is not None:  # a label column that is empty says that nothing is labelled
        return samples.labels
    return repeated(label_from_name(path, person), len(samples))


def _read(path: Path, hints: Hints, all_units: bool) -> Samples:
    with open_files(path, channels=() if all_units else ACC, **hints) as source:
        blocks = list(source)
    for warning in source.warnings:
        warn(f"{path}: {warning}")
    if sum(map(len, blocks)) < 2:
        raise EdgeHarError(f"{path} holds no samples. Move it out of the folder.")
    # A gyro may join once its unit is known. The short time before that is dropped, not the gyro.
    lengths: Counter[tuple[str, ...]] = Counter()
    for block in blocks:
        lengths[block.channels] += len(block)
    usual = lengths.most_common(1)[0][0]
    return Samples.join([block for block in blocks if block.has(usual)])


def _usable(path: Path, samples: Samples, all_units: bool) -> Samples:
    """Without what a body's sensors left empty. Labels come first, since they may cover that time too."""
    usual = samples.channels
    if samples.has(ACC) or not sensors_in(usual):
        return samples
    if not all_units:
        filled = tuple(compress(usual, map(np.any, np.isfinite(samples.values.T))))
        return replace(samples, values=samples.columns(filled), channels=filled)
    if len(whole := whole_rows(samples)) < 2:
        raise EdgeHarError(f"{path} holds no time at which all its sensors work. Move it out of the folder.")
    if empty := [name for name in usual if name not in whole.channels]:
        warn(f"{path}: {', '.join(empty)} are mostly empty, so they are left out.")
    if (lost_s := (len(samples) - len(whole)) * float(np.median(np.diff(samples.t_s)))) >= _NOTABLE_S:
        warn(f"{path}: {lost_s:.0f} s are left out, since a sensor was missing then.")
    return whole


def _spelt_alike(recordings: Sequence[Recording]) -> Iterator[Recording]:
    """`Walking` and `walking` are one activity, spelt in lower case if it ever is."""
    runs = [label_runs(recording.labels) for recording in recordings]
    spelling = {text.strip().casefold(): text for text in sorted({text for each in runs for text, _ in each})}
    for recording, each in zip(recordings, runs, strict=True):
        labels = repeated("", len(recording.samples))
        for text, rows in each:
            if text.strip():
                labels[rows] = check_name(spelling[text.strip().casefold()], f"label in {recording.name}")
        yield replace(recording, samples=replace(recording.samples, labels=labels))
