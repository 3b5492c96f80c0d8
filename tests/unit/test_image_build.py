"""What `image build` sends."""

import os
import subprocess
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from boatyard.cli.images import building
from boatyard.cli.shell import Route
from boatyard.errors import BoatyardError
from boatyard.images import context, dockerfile, references

PIECES = ["FROM ", "ARG ", " AS ", "--from=", "${A:-", "**", *"a1$:=}[]^!\\/-# \n\r"]
TREE = ["a.md", "B.MD", "main.go", "docs/b.md", "docs/keep/c.md", "node_modules/x/y.js", "src/tmp/z", "tmp1"]


def plant(directory, files):
    for name, text in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(text)


@pytest.mark.parametrize(
    ("patterns", "left_out"),
    [
        ("*.md", ["a.md"]),
        ("**/*.md\r\n!docs/keep", ["a.md", "docs/b.md"]),
        (
            "\ufeff/node_modules/\n# main.go\n\n  ./docs  ",
            ["docs/b.md", "docs/keep/c.md", "node_modules/x/y.js"],
        ),
        ("*/tmp\ntmp?", ["src/tmp/z", "tmp1"]),
        ("*\n!**/c.md\n![a-m]*.go", [name for name in TREE if name not in ("main.go", "docs/keep/c.md")]),
        ("!a.md\n[^B].*", ["a.md"]),
        ("docs/**", ["docs/b.md", "docs/keep/c.md"]),
    ],
)
def test_dockerignore_is_read_as_docker_reads_it(tmp_path, patterns, left_out):
    plant(tmp_path, dict.fromkeys(TREE, "") | {".dockerignore": patterns})
    assert sorted(set(TREE) - set(context.files(tmp_path, tmp_path / "Dockerfile"))) == sorted(left_out)


def test_an_ignore_file_in_utf_16_is_refused_rather_than_passed_over(tmp_path):
    (tmp_path / ".dockerignore").write_text(".env\r\n", "utf-16")
    with pytest.raises(BoatyardError, match=r"\.dockerignore is not UTF-8"):
        context.files(tmp_path, tmp_path / "Dockerfile")


@settings(derandomize=True, max_examples=150, database=None, deadline=None)
@given(
    st.lists(st.sampled_from(["FROM ", "ARG ", " AS ", "--from=", "${A:-", "**", *"a1$:=}[]^!\\/-# \n\r"]))
)
def test_any_dockerfile_or_ignore_file_is_read_or_refused_in_words(tmp_path_factory, pieces):
    text, directory = "".join(pieces), tmp_path_factory.getbasetemp() / "fuzzed"
    assert all(references.parse(name) == name for name in dockerfile.bases(text, {"A": text}))
    plant(directory, {".dockerignore": text, "a/1": ""})
    with suppress(BoatyardError):
        assert set(context.files(directory, directory / "Dockerfile")) <= {".dockerignore", "a", "a/1"}


def test_a_dockerfiles_own_ignore_file_comes_first(tmp_path):
    plant(tmp_path, {"a": "", "b": "", ".dockerignore": "a", "dev.dockerignore": "*\n!a"})
    assert list(context.files(tmp_path, tmp_path / "dev")) == ["a"]


def test_every_image_that_a_dockerfile_draws_on_is_found():
    text = """# syntax=docker/dockerfile:1
        ARG BASE=ignored:1 VERSION="2"
        arg TOOLS
        from --platform=linux/amd64 \\
          # FROM comment
          ${BASE} AS first
        FROM example.test/go:$VERSION as second
        FROM ${TOOLS:-tools}
        FROM first
        COPY --chown=1 --from=files:1 / /
        COPY --from=second / /
        RUN --mount=type=bind,from=mounted:1,target=/m echo from=nowhere
        FROM scratch"""
    assert dockerfile.bases(text, {"BASE": "base:1"}) == {
        "example.test/go:2",
        *(f"docker.io/library/{name}" for name in ("base:1", "tools:latest", "files:1", "mounted:1")),
    }


def test_the_context_arrives_as_it_is_and_arguments_stay_off_the_command_line(tmp_path, monkeypatch):
    source, arrived = tmp_path / "source", tmp_path / "arrived"
    awkward = "é 'x'/" + "long" * 40
    plant(source, {"ci/file": "FROM base:1", awkward: "text", ".env": "", ".dockerignore": ".env\nci"})
    (source / "link").symlink_to("/etc")
    os.mkfifo(source / "pipe")
    plant(tmp_path, {"ssh": f'#!/bin/sh\ncd "{arrived}"; echo "$@" >line; exec tar -x'})
    (tmp_path / "ssh").chmod(0o755)
    arrived.mkdir()
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setenv("TOKEN", "hunter2\n$(id)")
    route = Route(endpoint="https://127.0.0.1:1", key="", host_key="", nodes={"control-plane": 0})
    building.run(route, building.plan(str(source), "ci/file", ["app"], ["TOKEN", "UNSET_HERE", "A=b=c"], []))
    compared = ["diff", "-r", "--no-dereference", "-x.env", "-xci", "-xpipe", source, arrived / "context"]
    subprocess.run(compared, check=True)
    assert not {".env", "ci", "pipe"} & {file.name for file in (arrived / "context").iterdir()}
    assert (arrived / "options").read_text() == "--build-arg=TOKEN=hunter2\n$(id)\0--build-arg=A=b=c\0"
    assert (arrived / "wanted").read_text() == "docker.io/library/base:1\n"
    assert "hunter2" not in (arrived / "line").read_text()


@pytest.mark.parametrize(
    ("directory", "file", "tags", "complaint"),
    [
        ("absent", None, ["app"], "no directory"),
        (".", "absent", ["app"], "with -f"),
        (".", None, [], "with -t"),
        (".", None, ["App"], "lower case"),
    ],
)
def test_a_build_that_cannot_work_is_refused_at_once(tmp_path, directory, file, tags, complaint):
    plant(tmp_path, {"Containerfile": ""})
    with pytest.raises(BoatyardError, match=complaint):
        building.plan(str(tmp_path / directory), file, tags, [], [])
