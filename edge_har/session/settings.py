"""The settings of a run, whether they come from flags, a TOML file or a program."""

from dataclasses import dataclass, fields
from pathlib import Path
from types import NoneType
from typing import TYPE_CHECKING, Any, Literal, get_args, get_origin

from edge_har.errors import EdgeHarError
from edge_har.sensors import Hints, open_file, open_sensor
from edge_har.state_dir import default_state_dir

if TYPE_CHECKING:  # `--help` imports this module, and should not pay for numpy
    from edge_har.recogniser import Recogniser
    from edge_har.sensors.source import Source

Adaptation = Literal["stream", "oftta", "off"]
BackendName = Literal["auto", "onnx", "tflite"]
DEFAULT_BATCH = 180
LESSON_S, COUNTDOWN_S = 10.0, 3.0


@dataclass(frozen=True)
class Settings:
    """Each has the name of its long flag. Text is taken for a number or a path, and a list for names."""

    device: str | None = None
    file: Path | None = None
    baud: int | None = None
    format: str | None = None
    columns: str | None = None
    rate: float | None = None
    acc_unit: str | None = None
    gyro_unit: str | None = None
    time_unit: Literal["s", "ms", "us", "ns"] | None = None
    acc_sign: Literal["keep", "flip"] | None = None
    model: Path | None = None
    backend: BackendName = "auto"
    provider: str | None = None
    adapt: Adaptation = "stream"
    batch: int | None = None
    wearer: str | None = None
    analysers: str | None = None
    state_dir: Path | None = None
    name: str | None = None
    log: Path | None = None
    http: str | None = None
    http_token_file: Path | None = None
    http_host: str | None = None
    mqtt: str | None = None
    mqtt_name: str | None = None
    mqtt_password_file: Path | None = None
    mqtt_ca_file: Path | None = None
    mqtt_cert_file: Path | None = None
    mqtt_key_file: Path | None = None
    mqtt_discovery_prefix: str | None = None

    def __post_init__(self) -> None:
        for name, value in self.given().items():
            object.__setattr__(self, name, _typed(name, value))

    @classmethod
    def of(cls, flags: object) -> "Settings":
        """From parsed flags: those that are settings, and were given."""
        return cls(**{k: v for k, v in vars(flags).items() if k in _TYPES and v is not None})

    def given(self) -> dict[str, Any]:
        """Those that differ from their defaults."""
        return {one.name: value for one in fields(self) if (value := getattr(self, one.name)) != one.default}

    @property
    def state_folder(self) -> Path:
        return self.state_dir or default_state_dir()

    def hints(self) -> Hints:
        return Hints(
            format=self.format,
            columns=self.columns,
            rate_hz=self.rate,
            acc_unit=self.acc_unit,
            gyro_unit=self.gyro_unit,
            time_unit=self.time_unit,
            acc_sign=self.acc_sign,
        )

    def open_source(self, patient: bool = False) -> "Source":
        """A `patient` sensor reports every fault as a status and waits, as a service should."""
        if self.file is not None:
            return open_file(self.file, **self.hints())
        assert self.device is not None
        return open_sensor(
            self.device, baud=self.baud, state_dir=self.state_dir, patient=patient, **self.hints()
        )

    def open_recogniser(self) -> "Recogniser":
        from edge_har.recogniser import Recogniser

        batch = self.batch or DEFAULT_BATCH
        return Recogniser(
            self.model, adapt=self.adapt, backend=self.backend, provider=self.provider, batch=batch
        )


_TYPES: dict[str, Any] = {
    one.name: get_args(one.type)[0] if NoneType in get_args(one.type) else one.type
    for one in fields(Settings)
}


def read_settings(path: Path) -> dict[str, Any]:
    """The settings that a TOML file gives. Paths count from its folder."""
    from difflib import get_close_matches

    from edge_har.toml_file import read_table

    given: dict[str, Any] = {}
    for key, value in read_table(path, 'device = "auto"').items():
        name = key.replace("-", "_")
        if name not in _TYPES:
            close = get_close_matches(name, _TYPES, 1)
            remedy = f"Did you mean {close[0]}?" if close else f"The settings are {', '.join(_TYPES)}."
            raise EdgeHarError(f"{path}: {key} is not a setting. {remedy}")
        if name in given:
            raise EdgeHarError(f"{path}: {key} is there in two spellings. Give it once.")
        try:
            value = _typed(name, value)
        except EdgeHarError as error:
            raise EdgeHarError(f"{path}: {error}") from error
        given[name] = path.parent / value.expanduser() if isinstance(value, Path) else value
    return given


def _typed(name: str, value: object) -> Any:
    kind = _TYPES[name]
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
