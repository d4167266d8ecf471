"""The formats that can be decoded."""

from collections.abc import Callable
from functools import cache
from importlib import import_module

from edge_har.errors import EdgeHarError
from edge_har.plugins import offered
from edge_har.sensors.decoder import Decoder

ENTRY_POINT_GROUP = "edge_har.decoders"

# Name -> module:class, imported on use. On a tie, detection takes the earlier one.
BUILT_IN = {
    "bridge": "bridge:BridgeDecoder",
    "xsens": "xsens:XsensDecoder",
    "hipnuc": "hipnuc:HipnucDecoder",
    "bno08x": "bno08x:Bno08xDecoder",
    "witmotion-11": "witmotion:Witmotion11Decoder",
    "witmotion-20": "witmotion:Witmotion20Decoder",
    "witmotion-28": "witmotion:Witmotion28Decoder",
    "witmotion-wifi": "witmotion:WitmotionWifiDecoder",
    "ximu3": "ximu3:Ximu3Decoder",
    "json": "text.batches:BatchDecoder",
    "text": "text.decoder:TextDecoder",
}


@cache
def plugins() -> dict[str, Callable[[], Callable[[], Decoder]]]:
    """Loaders of the decoders that other packages add."""
    return {name: entry.load for name, entry in offered(ENTRY_POINT_GROUP).items()}


def format_names() -> list[str]:
    return list({**BUILT_IN, **plugins()})


def make_decoder(name: str) -> Decoder:
    if name in BUILT_IN:
        module, _, attribute = BUILT_IN[name].partition(":")
        decoder: Decoder = getattr(import_module(f"{__name__}.{module}"), attribute)()
        return decoder
    if name not in plugins():
        raise EdgeHarError(f"There is no format {name!r}. Choose from {', '.join(format_names())}.")
    return plugins()[name]()()
