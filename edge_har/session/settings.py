"""The settings of a run, whether they come from flags, a TOML file or a program."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from types import NoneType
from typing import TYPE_CHECKING, Any, Literal, cast, get_args, get_origin

from edge_har.errors import EdgeHarError
from edge_har.sensors import Hints, open_files, open_sensor, open_sensors
from edge_har.sensors.named import is_named, parse_named
from edge_har.state_dir import default_state_dir

if TYPE_CHECKING:  # `--help` imports this module, and should not pay for numpy
    from edge_har.recogniser import Recogniser
    from edge_har.sensors.source import Source

BackendName = Literal["auto", "onnx", "tflite"]
Actions = tuple[tuple[str, ...], ...]  # each an event, a command and perhaps the folder that it runs in
DEFAULT_BATCH, DEFAULT_HTTP = 180, "127.0.0.1:8080"
LESSON_S, COUNTDOWN_S = 10.0, 3.0
_METHODS = "stream suits live use (default); oftta is the published batch method; off is the network alone"


def _flag(metavar: str | None, help: str, default: str | None = None) -> Any:
    return field(default=default, metadata={"metavar": metavar, "help": help})


@dataclass(frozen=True)
class Settings:
    """Each has the name of its long flag. Text is taken for a number or a path, and a list for names."""

    device: str | tuple[str, ...] | None = None  # a tuple has NAME=DEVICE for each sensor on the body
    file: Path | tuple[str, ...] | None = None
    baud: int | None = None
    format: str | None = None
    columns: str | None = None
    rate: float | None = None
    acc_unit: str | None = None
    gyro_unit: str | None = None
    time_unit: Literal["s", "ms", "us", "ns"] | None = None
    acc_sign: Literal["keep", "flip"] | None = None
    sensor: str | None = None
    start_time: str | None = None
    model: Path | None = _flag("FILE", "a .ehar file (default: the bundled model)")
    backend: BackendName = _flag(None, "the runtime (default: auto)", "auto")
    provider: str | None = _flag("NAME", "an onnxruntime provider, such as CUDA or TensorRT")
    adapt: Literal["stream", "oftta", "off"] = _flag(None, _METHODS, "stream")
    batch: int | None = _flag("N", f"windows in a batch of oftta (default: {DEFAULT_BATCH})")
    wearer: str | None = _flag("NAME", "whose profile (default: the current wearer; none to replay a file)")
    analysers: str | None = _flag("NAMES", "analysers from other packages, with commas between")
    state_dir: Path | None = _flag("DIR", "where profiles are (default: ~/.local/state/edge-har)")
    name: str | None = _flag("NAME", "the name of this sensor's run or service, where there are several")
    on: Actions | None = None
    log: Path | None = _flag("FILE", "append bouts of activity, for `edge-har summary`")
    log_limit: float | None = _flag("MB", "delete the oldest bouts past this size (default: never)")
    http: str | None = _flag("[HOST:]PORT", f"serve the page, its API and /metrics (default: {DEFAULT_HTTP})")
    http_token_file: Path | None = _flag("FILE", "needed off loopback; or set EDGE_HAR_HTTP_TOKEN")
    http_host: str | None = _flag("NAMES", "other host names that reach the page, with commas between")
    mqtt: str | None = _flag("URL", "publish to mqtt[s]://[USER@]HOST[:PORT][/PREFIX]")
    mqtt_name: str | None = _flag("NAME", "this sensor's name in topics (default: unique to board and port)")
    mqtt_password_file: Path | None = _flag("FILE", "or set EDGE_HAR_MQTT_PASSWORD")
    mqtt_ca_file: Path | None = _flag("FILE", "trust this authority instead of the system's")
    mqtt_cert_file: Path | None = _flag("FILE", "a client certificate")
    mqtt_key_file: Path | None = _flag("FILE", "its key")
    mqtt_discovery_prefix: str | None = _flag("PREFIX", "Home Assistant's (default: homeassistant), or off")

    def __post_init__(self) -> None:
        for name, value in self.given().items():
            object.__setattr__(self, name, _typed(name, value))

    @classmethod
    def of(cls, flags: object) -> "Settings":
        """From parsed flags: those that are settings, and were given."""
        return cls(**{k: v for k, v in vars(flags).items() if k in TYPES and v is not None})

    def given(self) -> dict[str, Any]:
        """Those that differ from their defaults."""
        return {one.name: value for one in fields(self) if (value := getattr(self, one.name)) != one.default}

    @property
    def state_folder(self) -> Path:
        return self.state_dir or default_state_dir()

    def hints(self) -> Hints:
        hints = {name: getattr(self, name.removesuffix("_hz")) for name in Hints.__annotations__}
        return cast(Hints, hints)

    def open_source(self, patient: bool = False, channels: Sequence[str] = ()) -> "Source":
        """A `patient` sensor reports every fault as a status and waits, as a service should."""
        if self.file is not None:
            return open_files(self.file, channels=channels, **self.hints())
        files = self.mqtt_password_file, self.mqtt_ca_file, self.mqtt_cert_file, self.mqtt_key_file
        keywords: dict[str, Any] = {"baud": self.baud, "state_dir": self.state_dir, "mqtt_files": files}
        if isinstance(self.device, tuple):
            return open_sensors(self.device, patient=patient, **keywords, **self.hints())
        return open_sensor(str(self.device), patient=patient, **keywords, **self.hints())

    def open_recogniser(self) -> "Recogniser":
        from edge_har.fusion.recogniser import BodyRecogniser

        batch = self.batch or DEFAULT_BATCH
        return BodyRecogniser(
            self.model, adapt=self.adapt, backend=self.backend, provider=self.provider, batch=batch
        )


TYPES: dict[str, Any] = {
    one.name: get_args(one.type)[0] if NoneType in get_args(one.type) else one.type
    for one in fields(Settings)
}


def no_such_setting(key: str) -> str:
    from difflib import get_close_matches

    close = get_close_matches(key.replace("-", "_"), TYPES, 1)
    remedy = f"Did you mean {close[0]}?" if close else f"The settings are {', '.join(TYPES)}."
    return f"{key} is not a setting. {remedy}"


def read_settings(path: Path) -> dict[str, Any]:
    """The settings that a TOML file gives. Paths count from its folder."""
    from edge_har.toml_file import read_table

    given: dict[str, Any] = {}
    for key, value in read_table(path, 'device = "auto"').items():
        name = key.replace("-", "_")
        if name not in TYPES:
            raise EdgeHarError(f"{path}: {no_such_setting(key)}")
        if name in given:
            raise EdgeHarError(f"{path}: {key} is there in two spellings. Give it once.")
        try:
            value = _typed(name, value)
            if name == "file" and isinstance(value, tuple):
                value = tuple(str(n.at(path.parent / Path(n.place).expanduser())) for n in parse_named(value))
        except EdgeHarError as error:
            raise EdgeHarError(f"{path}: {error}") from error
        value = anchored(value, path.parent) if name == "on" else value
        given[name] = path.parent / value.expanduser() if isinstance(value, Path) else value
    return given


def anchored(actions: Actions, folder: Path) -> Actions:
    """With this as the folder of those that have none."""
    return tuple((event, command, str(folder.absolute().joinpath(*own))) for event, command, *own in actions)


def _actions(value: object) -> Actions:
    rows = list(value.items()) if isinstance(value, dict) else value
    if isinstance(rows, list | tuple) and all(
        isinstance(row, list | tuple) and len(row) in (2, 3) and all(isinstance(cell, str) for cell in row)
        for row in rows
    ):
        return tuple(map(tuple, rows))
    raise EdgeHarError('on has the wrong form. Under [on], write lines like "gesture:flick" = "./light.sh".')


def places(name: str, given: Sequence[object] | Mapping[str, object]) -> str | Path | tuple[str, ...]:
    """The setting `device` or `file`: one alone, or NAME=PLACE for each of a body's sensors."""
    if isinstance(given, Mapping):
        return tuple(map(str, parse_named(given)))
    texts = list(map(str, given))
    if len(texts) == 1 and (not is_named(texts[0]) or isinstance(given[0], Path) or Path(texts[0]).exists()):
        return TYPES[name](texts[0])  # type: ignore[no-any-return]
    return tuple(map(str, parse_named(texts)))


def _typed(name: str, value: object) -> Any:
    if name in ("device", "file") and not isinstance(value, bool):
        return places(name, value if isinstance(value, list | tuple | Mapping) else [value])
    if name == "on":
        return _actions(value)
    kind = TYPES[name]
    text = ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
    if get_origin(kind) is Literal:
        if text in get_args(kind):
            return text
        raise EdgeHarError(f"{name} cannot be {text!r}. Choose from {', '.join(get_args(kind))}.")
    try:
        if not isinstance(value, bool | dict):
            return kind(text)
    except ValueError:
        pass
    wanted = {int: "a whole number", float: "a number"}.get(kind, "text")
    raise EdgeHarError(f"{name} has the wrong form. Give it as {wanted}.")
