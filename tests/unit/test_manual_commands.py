import re
from pathlib import Path

import pytest
from typer.main import get_command

from boatyard.cli.main import application

DOCS = Path(__file__).parents[2] / "docs"


@pytest.mark.parametrize("page", ["minikube.md", "troubleshooting.md", "config.md"])
def test_every_command_and_option_that_the_page_names_exists(page):
    root = get_command(application())
    lines = re.findall(r"(?:^|`)boatyard ([a-z][^`#\n]*)", (DOCS / page).read_text(), re.MULTILINE)
    assert len(lines) > 5
    for line in lines:
        command, words = root, line.split()
        while words and hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        known = {spelling for each in command.params for spelling in (*each.opts, *each.secondary_opts)}
        assert {word for word in words if word.startswith("-")} <= known, line
