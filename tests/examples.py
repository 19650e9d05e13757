"""The manual's blocks of code, and running those that hold commands."""

import re
import shlex
import subprocess
from pathlib import Path

from radstudy.cli.main import main
from radstudy.cli.parsing import parse
from radstudy.config.compose import Composer

ROOT = Path(__file__).parents[1]


def blocks(page):
    """The language, title and text of each."""
    found = re.findall(r'^```(\w*)(?: title="(.*?)")?\n(.*?)^```', page.read_text(encoding="utf-8"), re.M | re.S)
    return [(kind, title, text.replace("\\\n", " ")) for kind, title, text in found]


def commands(page):
    """The blocks marked sh in a page of docs/."""
    return [text for kind, _, text in blocks(ROOT / "docs" / page) if kind == "sh"]


def pointed_at(text, addresses):
    """With the test's own servers in place of the example's. No other address may be left."""
    for theirs, ours in addresses.items():
        text = text.replace(theirs, ours)
    for address in re.findall(r"\w://(?:[^@/\s]*@)?([^/\s']+)", text.replace("s3://", "")):
        assert address.startswith("127.0.0.1:") and any(address in ours for ours in addresses.values()), address
    return text


def parsed(arguments):
    _, options = parse(arguments)
    if getattr(options, "overrides", None):
        Composer(options.overrides).config()
    return options


def run_block(text, monkeypatch):
    """Line by line, as one shell would, but with radstudy in this process. Returns what the other lines printed."""
    printed = []
    for line in filter(str.strip, text.splitlines()):
        program, *arguments = shlex.split(line, comments=True)
        if program == "cd":
            monkeypatch.chdir(*arguments)
        elif program == "export":
            for setting in arguments:
                monkeypatch.setenv(*setting.split("=", 1))
        elif program != "radstudy":
            printed.append(sh(line))
        elif arguments[0] in ("ui", "serve"):  # these two never return, and have tests of their own
            assert parsed(arguments), line
        else:
            assert main(arguments) == 0, line
    return printed


def sh(line):
    done = subprocess.run(line, shell=True, capture_output=True, text=True)
    assert done.returncode == 0, f"{line}\n{done.stdout}{done.stderr}"
    return done.stdout
