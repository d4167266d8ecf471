"""Loads a folder of the user's recordings, or a public data set as downloaded."""

from collections.abc import Collection, Iterable
from pathlib import Path

from edge_har.errors import EdgeHarError
from edge_har.sensors import Hints
from edge_har.signal.samples import ACC, GYRO
from edge_har_export.datasets import (
    dsads,
    folder,
    hapt,
    motionsense,
    opportunity,
    oxford_steps,
    selfback,
    sp_sw_har,
    uci_har,
    unimib_shar,
    usc_had,
    wisdm,
)
from edge_har_export.datasets.dataset import CutWindows, Dataset, LabelMap, Recording, classes_of
from edge_har_export.datasets.files import files_below, matching

__all__ = ["CutWindows", "Dataset", "LabelMap", "Recording", "classes_of", "load_dataset", "needs_all_units"]

# Each has a PATTERN that the ends of its paths match, and `load(files) -> Dataset`.
PUBLIC_SETS = (
    *(dsads, hapt, motionsense, opportunity, oxford_steps, selfback),
    *(sp_sw_har, uci_har, unimib_shar, usc_had, wisdm),
)
_ARCHIVES = (".tar", ".gz", ".tgz", ".bz2", ".xz", ".7z", ".rar")  # a zip may be one phone's export


def needs_all_units(channels: Iterable[str]) -> bool:
    """Whether a model with these channels reads a set's several units as one wide sensor."""
    return not set(channels) <= set(ACC + GYRO)


def load_dataset(
    path: str | Path,
    people: Iterable[str | int] | None = None,
    *,
    all_units: bool = False,
    labelled: bool = True,
    overrides: Hints | None = None,
) -> Dataset:
    """Load everyone below `path`, or only `people`.

    DSADS comes as five sensors of six channels, or with `all_units` as one of 45. The user's own recordings
    are opened with `overrides`; unless `labelled`, their labels are not looked at. Those of several sensors
    stay whole, and with `all_units` lose the times at which any is missing.
    """
    root = Path(path).expanduser().absolute()
    if not root.exists():
        raise EdgeHarError(
            f"{path} does not exist. Give a folder of recordings or an unpacked public data set."
        )
    if root.is_file() and root.suffix.lower() in _ARCHIVES:
        raise EdgeHarError(f"{path} is an archive. Unpack it, and give the folder.")
    wanted = None if people is None else [str(person) for person in people]
    paths = list(files_below(root)) if root.is_dir() else [root]
    public = [(module, files) for module in PUBLIC_SETS if (files := matching(paths, module.PATTERN))]
    if len(public) > 1:
        raise EdgeHarError(f"{path} holds {len(public)} public data sets. Give the folder of one of them.")
    if not public:
        everyone = folder.find_people(root, paths)
        _check_people(wanted or [], everyone, root)
        return folder.load(
            {person: everyone[person] for person in wanted or everyone}, labelled, overrides or {}, all_units
        )
    module, files = public[0]
    if wanted is not None and "person" in files[0].fields:
        _check_people(wanted, dict.fromkeys(file.person for file in files), root)
        files = [file for file in files if file.person in wanted]
    dataset: Dataset = module.load(files)
    if module is dsads and not all_units:
        dataset = dataset.each_sensor()
    if wanted is None:
        return dataset
    _check_people(wanted, dataset.people, root)
    return dataset.only(wanted)


def _check_people(wanted: list[str], present: Collection[str], root: Path) -> None:
    if missing := [person for person in wanted if person not in present]:
        raise EdgeHarError(f"{root} has no person {', '.join(missing)}. Choose from {', '.join(present)}.")
