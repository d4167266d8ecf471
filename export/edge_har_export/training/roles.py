"""Works out which of a new model's labels mean rest, walking and other gaits, whatever they are called."""

from dataclasses import replace

import numpy as np

from edge_har.model.manifest import GAITS, Manifest, Role, roles_by_name
from edge_har.recogniser import Recogniser
from edge_har.signal.samples import ACC, Samples
from edge_har_export.training.corpus import Corpus

_STRETCHES, _STRETCH_S = 12, 12.0  # of each class, that the bundled model is shown
_MOSTLY = 0.7


def with_roles(corpus: Corpus) -> Manifest:
    """Roles that are given stand. One that is left goes by name, or else by the bundled model's verdict."""
    manifest = corpus.manifest
    named = roles_by_name(manifest.labels)
    stated = set(manifest.roles.values()) - {"stepping"}  # there may be any number of gaits
    roles = {label: role for label, role in named.items() if role not in stated} | manifest.roles
    lacking = {"still", "walking", "stepping"} - set(roles.values())
    if lacking and not manifest.evaluation_only and set(ACC) <= set(manifest.channels):
        seen = {label: _seen_roles(corpus, label) for label in manifest.labels if label not in roles}

        def share(label: str, *wanted: Role) -> float:
            return sum(map(seen[label].count, wanted)) / max(len(seen[label]), 1)

        if "still" in lacking:
            roles |= {label: "still" for label in seen if share(label, "still") > _MOSTLY}
        # Stairs may pass for walking too, so only the clearest takes that role.
        walk = max(seen, key=lambda label: share(label, "walking"), default=None)
        if "walking" in lacking and walk and share(walk, "walking") > _MOSTLY:
            roles[walk] = "walking"
        roles |= {
            label: "stepping" for label in seen if label not in roles and share(label, *GAITS) > _MOSTLY
        }
    return replace(manifest, roles=roles)


def _seen_roles(corpus: Corpus, label: str) -> list[Role | None]:
    manifest, judge = corpus.manifest, Recogniser(adapt="off")
    own = np.flatnonzero(corpus.targets[:, manifest.labels.index(label)] & (corpus.targets.sum(axis=1) == 1))
    columns, seen = [manifest.channels.index(name) for name in ACC], []
    for index in own[:: -(-len(own) // _STRETCHES) or 1]:
        acc_mps2 = corpus.stretches[index][: round(_STRETCH_S * manifest.rate_hz), columns]
        samples = Samples.of(np.arange(len(acc_mps2)) / manifest.rate_hz, acc_mps2)
        for window in judge.model.manifest.windower().push(samples):
            if window.trusted:
                seen += [judge.model.manifest.roles.get(p.label) for p in judge.push_window(window.values)]
    return seen
