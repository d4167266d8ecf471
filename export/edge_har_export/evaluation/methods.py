"""The methods that can be scored, by name."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

from edge_har.errors import needs_extra
from edge_har.fusion.recogniser import BodyRecogniser
from edge_har.model.file import Model
from edge_har.recogniser import Recogniser
from edge_har_export.evaluation.replay import Outcome, replay
from edge_har_export.evaluation.wearing import Wearing


@dataclass(frozen=True)
class Options:
    backend: str = "auto"
    batch: int = 180  # for the methods that answer in batches
    smoothing: bool = True  # false for pre-cut windows, whose order means nothing
    settings: Mapping[str, float] | None = None  # for `stream`, over the model's own
    seed: int = 0
    device: str = "cpu"  # for the baselines, which run on PyTorch


@dataclass(frozen=True)
class Method:
    start: Callable[[Model, Options], Recogniser]  # in a fresh state
    batched: bool = False
    twice: bool = False  # a first pass, which is not scored, leaves its state to the second

    def replay(self, model: Model, options: Options, wearing: Wearing) -> Outcome:
        batch = options.batch if self.batched else 1
        return self.run(model, options, lambda recogniser: replay(recogniser, wearing, batch))

    def run(self, model: Model, options: Options, one_pass: Callable[[Recogniser], Outcome]) -> Outcome:
        recogniser = self.start(model, options)
        if self.twice:
            one_pass(first := self.start(model, options))
            recogniser.restore(first.state())
        return one_pass(recogniser)


def _stream(model: Model, options: Options) -> Recogniser:
    return BodyRecogniser(
        model, backend=options.backend, smoothing=options.smoothing, settings=options.settings
    )


def _baseline(name: str, model: Model, options: Options) -> Recogniser:
    with needs_extra("train", f"The method {name}"):
        from edge_har_export.baselines import baseline_adapter
    adapter = baseline_adapter(name, model, options.batch, options.device)
    return Recogniser(model, adapt=adapter, backend=options.backend)


BASELINE_NAMES = ("erm", "bn", "t3a", "tent", "pl", "shot", "sar", "tast", "tast-bn")
METHODS = {
    "frozen": Method(lambda model, o: BodyRecogniser(model, adapt="off", backend=o.backend)),
    "smoothing": Method(
        lambda model, o: BodyRecogniser(model, adapt="off", backend=o.backend, smoothing=True)
    ),
    "oftta": Method(
        lambda model, o: BodyRecogniser(model, adapt="oftta", backend=o.backend, batch=o.batch), True
    ),
    "stream": Method(_stream),
    "two-pass": Method(_stream, twice=True),
    **{name: Method(partial(_baseline, name), True) for name in BASELINE_NAMES},
}
USUAL_METHODS = ("frozen", "smoothing", "oftta", "stream")
