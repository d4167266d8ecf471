"""The bundled model's recipe trained without some people, who can then be scored fairly."""

from functools import cache
from pathlib import Path

from edge_har.model.file import Model, load_model, save_model

FOLDER = Path(__file__).parents[2] / "results" / "accuracy"
# Who is left out, under the number of the DSADS person among them. Settings are chosen on the first fold.
FOLDS = {
    7: {
        "dsads": ["7"],
        "motionsense": ["21", "22", "23", "24"],
        "selfback": ["26", "29", "33", "36", "41", "44", "48", "51"],
        "sp-sw-har": ["1", "4", "7", "10", "13"],
        "oxford-steps": ["P2"],
    },
    2: {
        "dsads": ["2"],
        "selfback": ["28", "31", "35", "40", "43", "47", "50"],
        "sp-sw-har": ["3", "6", "9", "12"],
        "oxford-steps": ["P3"],
    },
}


@cache
def model_without(person: int) -> Model:
    """Trained once and kept under results/."""
    path = FOLDER / f"without-dsads-{person}.ehar"
    if not path.exists():
        from benchmarks.default_model.training import train

        FOLDER.mkdir(parents=True, exist_ok=True)
        save_model(train(FOLDS[person]), path)
    return load_model(path)
