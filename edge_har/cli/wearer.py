"""`edge-har wearer`: look after wearer profiles."""

import argparse
from base64 import b64decode
from pathlib import Path

from edge_har.cli.settings import MODEL, PLACE, add_flags
from edge_har.errors import EdgeHarError
from edge_har.names import printable
from edge_har.outputs.screen import say

ACTIONS = {
    "list": "list the wearers",
    "show": "say what has been learnt about a wearer",
    "use": "make a wearer the current one, in a running edge-har too",
    "forget": "forget what a wearer taught about one label",
    "undo": "forget a wearer's last lesson",
    "reset": "remove everything learnt about a wearer",
    "export": "copy a profile into a file",
    "import": "add a profile from a file; labels taught here are kept",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", metavar="ACTION", required=True)
    each = {name: actions.add_parser(name, help=text, description=text) for name, text in ACTIONS.items()}
    each["use"].add_argument("wearer", metavar="NAME")
    each["forget"].add_argument("label", metavar="LABEL")
    each["reset"].add_argument("--keep-lessons", action="store_true", help="remove only the adaptation")
    each["import"].add_argument("path", type=Path, metavar="FILE")
    for name in ("show", "undo", "reset", "export"):
        each[name].add_argument("named", nargs="?", metavar="NAME", help="the same as --wearer")
    each["export"].add_argument("--out", type=Path, metavar="FILE", required=True, help="a new file")
    for name, action in each.items():
        add_flags(action, *() if name in ("list", "use") else ["wearer"], *PLACE)
        add_flags(action, *MODEL if name in ("show", "forget", "undo", "import") else ())
    parser.set_defaults(wearer=None, named=None, label=None, keep_lessons=False)


def main(args: argparse.Namespace) -> int:
    from edge_har.adapt.profile_store import decode, read_limited
    from edge_har.atomic import write_atomically
    from edge_har.cli.reach import ask, choose_running
    from edge_har.session.wearers import pack

    if args.named is not None:
        if args.wearer not in (None, args.named):
            args.usage_error("name the wearer once")
        args.wearer = args.named
    if args.action == "export" and args.out.exists():
        raise EdgeHarError(f"{args.out} exists already. Choose another name, or remove it first.")
    profile = pack(decode(read_limited(args.path), str(args.path)).state) if args.action == "import" else None
    running = choose_running(args, needs_sensor=args.action == "use")
    said = ask(args, running, args.action, label=args.label, keep_lessons=args.keep_lessons, profile=profile)
    if args.action == "export":
        write_atomically(args.out, b64decode(said), 0o600)
    say(f"Exported the profile to {printable(str(args.out))}." if args.action == "export" else said)
    return 0
