"""Prints, as JSON, the names in gptme that Segue must know: its flags, its [chat] keys and its tools."""

import json
from dataclasses import fields

import click
from gptme.cli.main import main as cli
from gptme.config import ChatConfig
from gptme.server.cli import serve
from gptme.tools import get_available_tools
from gptme.tui.main import main as tui


def flags_of(command: click.Command) -> list[str]:
    names = [name for each in command.params for name in each.opts + each.secondary_opts]
    return [name for name in names if name.startswith("--")]


def main() -> None:
    keys = {field.name for field in fields(ChatConfig)} - {"_logdir", "env", "mcp"}
    names = {
        "cli": flags_of(cli),
        "tui": flags_of(tui),
        "server": flags_of(serve),
        "chat": sorted(keys),
        "tools": [tool.name for tool in get_available_tools()],
    }
    print(json.dumps(names))


if __name__ == "__main__":
    main()
