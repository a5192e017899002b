"""The lab's command line, for molecule and for people."""

from __future__ import annotations

import argparse
import json
import os
import sys

from . import Guest, LabError, down, up
from .recipes import all_recipes
from .system import GUESTS


def main() -> None:
    parser = argparse.ArgumentParser(prog="lab")
    commands = parser.add_subparsers(dest="command", required=True)
    boot = commands.add_parser("up", help="boot a fresh guest and print its inventory variables")
    boot.add_argument("name")
    boot.add_argument("image", choices=sorted(all_recipes()))
    boot.add_argument("--cgroups", choices=["v2", "hybrid", "v1"], default="v2")
    commands.add_parser("down", help="end a guest and delete it").add_argument("name")
    shell = commands.add_parser("ssh", help="open a shell, or run a command, in a guest")
    shell.add_argument("name")
    shell.add_argument("words", nargs=argparse.REMAINDER)
    commands.add_parser("list", help="name the guests")
    args = parser.parse_args()

    if args.command == "up":
        print(json.dumps(up(args.name, args.image, cgroups=args.cgroups).host_vars))
    elif args.command == "down":
        down(args.name)
    elif args.command == "ssh":
        os.execvp("ssh", Guest(args.name).ssh(*args.words))
    else:
        for folder in sorted(GUESTS.glob("*")):
            print(folder.name)


if __name__ == "__main__":
    try:
        main()
    except LabError as error:
        sys.exit(f"lab: {error}")
