"""The README and docs/, followed as a reader follows them: a page at a time, from top to bottom."""

import json
import os
import re
import shlex
import shutil
import subprocess
import threading
import tomllib
from contextlib import ExitStack
from functools import partial
from importlib import import_module
from itertools import pairwise
from pathlib import Path
from queue import Queue

import httpx2 as httpx
import pytest
import typer
from markdown_it import MarkdownIt

import auricle
from auricle.cli import app
from auricle.corpus.audio import read_audio

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
GUIDE = ROOT / "docs/guide.md"
PATIENCE = 600
AURICLE = typer.main.get_command(app)

SYNOPSIS = r"\[--|\b(RUN|DIR|CORPUS|SPEAKER)\b"
PARSED_ONLY = r"auricle demo|auricle study studies/|.*torchrun "
"""The demo and torchrun have tests of their own, and the papers' studies take days."""
SETTING_UP = r"python[0-9.]+ -m venv|source |pip install|make |export |first="
"""`make test-newest` installs, and the others belong to a Slurm script."""
SHELL = r"\(?(cp|curl|find \.|grep|ls|mkdir|mv|rm|sctk|sed|umask) (?!.*(~| /))"
"""These run for real, so they must keep to the reader's folder."""
SMALLER = {"seeds = [0, 1, 2]": "seeds = [0]", "--host 0.0.0.0": "--host 127.0.0.1"}
BEFOREHAND = {
    "reviewing.md#A corpus with no transcripts": ["rm interviews/*.cha interviews/*.[Te]*"],
    "corpora.md#DementiaBank's Pitt corpus": ["rm -r splits"],
    "privacy.md#Removing a participant": [
        "auricle transcribe interviews --model run --out transcripts",
        "auricle review transcripts",
        "auricle transcribe visit1.csv --model run --adapt online --profiles profiles",
    ],
}
"""What the reader of a section has done, besides the examples above it."""

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def tokens(page):
    """Those of the page's blocks, and those within its lines."""
    blocks = MarkdownIt("commonmark").enable("table").parse(page.read_text("utf-8"))
    return [each for block in blocks for each in (block, *(block.children or ()))]


def fences(page):
    return [(token.info, token.content) for token in tokens(page) if token.type == "fence"]


def commands(language, code):
    """A block with no language may be a listing, or show a command with its output."""
    lines = re.sub(r"\\\n|\n +(?=\[--)", " ", code).splitlines()
    if language in ("sh", "bash"):
        return [line for line in lines if shlex.split(line, comments=True)]
    is_command = re.compile(r"(\$ )?(auricle|sctk|.*torchrun) ").match
    return [line.removeprefix("$ ") for line in lines if not language and is_command(line)]


def command_named(words):
    """The command that the words begin with, and the rest of them."""
    command = AURICLE
    while words and hasattr(command, "commands") and not words[0].startswith("-"):
        command, words = command.commands[words[0]], words[1:]
    return command, words


def parse(line):
    words = shlex.split(line, comments=True)
    if "torchrun" in words:
        from torch.distributed.run import parse_args

        launch = parse_args(words[words.index("torchrun") + 1 :])
        assert launch.module
        words = [launch.training_script, *launch.training_script_args]
    assert words[0] == "auricle"
    command, arguments = command_named(words[1:])
    command.make_context("auricle", arguments)


class Reader:
    """Types each example, and uses the pages that it opens."""

    def __init__(self, command, servers):
        self.command, self.servers, self.changes = command, servers, dict(SMALLER)
        self.variables = {"PATH": os.environ["PATH"]}

    def follow(self, page):
        for language, code in fences(page):
            if language == "toml" and "[[system]]" in code:
                Path("mine.toml").write_text(self.changed(code), "utf-8")
        for before, token in pairwise(tokens(page)):
            if before.type == "heading_open":
                for line in BEFOREHAND.get(f"{page.name}#{token.content}", ()):
                    self.type(line)
            elif (token.type, token.info) == ("fence", "python"):
                heard = [("p017", read_audio("visit.wav"))]
                exec(self.changed(token.content), {"microphone": heard.copy})
            elif token.type == "fence":
                for line in commands(token.info, token.content):
                    self.type(self.changed(line))

    def changed(self, code):
        for old, new in self.changes.items():
            code = code.replace(old, new)
        return code

    def type(self, line):
        words = shlex.split(line, comments=True)
        if re.match(PARSED_ONLY, line):
            parse(line)
        elif words[0] == "auricle" and not re.search(SYNOPSIS, line.partition(" # ")[0]):
            result = self.command(*words[1:], *["--port", "0"] * (words[1] == "serve"))
            assert result.returncode == 0, f"{line}\n{result.stdout}{result.stderr}"
        elif re.match(SHELL, line):
            if words[0] == "sctk" and not shutil.which("sctk"):
                pytest.skip("needs sctk on the PATH")
            allowed = " || [ $? = 1 ]" * (words[0] == "grep")  # It may find nothing.
            self.shell(line.replace("curl ", "curl --fail ") + allowed)
        elif line.startswith("digest="):
            self.variables["digest"] = self.shell(f'{line}; printf %s "$digest"')
            assert self.variables["digest"]
        else:
            assert re.match(f"auricle |{SETTING_UP}", line), f"There is no way to test: {line}"

    def shell(self, line):
        return subprocess.check_output(["sh", "-euc", line], env=self.variables, encoding="utf-8")

    def start(self, servers, app, *, on_ready, **options):
        """Hosts in the background, as if in another terminal. Returns the address."""
        from auricle.server.hosting import host_app

        urls, stop = Queue(), threading.Event()
        options |= {"port": 0, "stop": stop, "on_ready": urls.put}
        thread = threading.Thread(target=partial(host_app, app, **options))
        thread.start()
        servers.callback(thread.join)
        servers.callback(stop.set)
        on_ready(url := urls.get(timeout=PATIENCE))
        headers = [("Authorization", f"Bearer {token}") for token in options["tokens"]]
        web = httpx.Client(base_url=url, headers=headers, timeout=PATIENCE, trust_env=False)
        servers.enter_context(web).get("/", follow_redirects=True).raise_for_status()
        return web

    def serve(self, app, **options):
        web = self.start(self.servers, app, **options)
        self.changes["127.0.0.1:8000"] = f"127.0.0.1:{web.base_url.port}"

    def review(self, app, **options):
        """Corrects the first line of the first and of the last sheet, and saves recordings."""
        with ExitStack() as servers:
            web = self.start(servers, app, **options)
            sheets = web.get("/api/desk").json()["sheets"]
            for number in {0, len(sheets) - 1}:
                sheet = f"/api/sheets/{number}"
                line = web.get(sheet).json()["lines"][0]
                assert web.get(f"{sheet}/clips/{line['key']}").content.startswith(b"RIFF")
                typed = {"line": [line["key"], line["version"]], "text": f"um {line['text']}"}
                web.post(f"{sheet}/correct", json=typed).raise_for_status()
                if sheets[number]["purpose"] == "recording":
                    web.post(f"{sheet}/save", json={"format": "cha"}).raise_for_status()


@pytest.fixture
def reader(lab, command, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(lab, tmp_path / "Zoë's lab (copy)"))
    with ExitStack() as servers:
        reader = Reader(command, servers)
        for name in "serve", "review":
            module = import_module(f"auricle.server.{name}")
            monkeypatch.setattr(module, "host_app", getattr(reader, name))
        yield reader


WITH_EXAMPLES = [page for page in PAGES if fences(page) and page != GUIDE]


@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=lambda page: page.name)
def test_the_examples_run(reader, page):
    reader.follow(page)


def test_the_guide_leads_to_corrected_transcripts_that_the_model_learns_from(reader):
    def interviews():
        return {path: path.read_bytes() for path in Path("interviews").iterdir()}

    before = interviews()
    reader.follow(GUIDE)
    assert interviews() == before
    assert "&-um" in Path("transcripts/Zoë (visit 1).cha").read_text("utf-8")
    assert json.loads(Path("run/report.json").read_bytes())["corrections"] == 2
    assert Path("new-transcripts/p12.cha").exists()


@each_page
def test_the_files_that_are_shown_can_be_read(page, write):
    from auricle.study.study_file import load_study

    for language, code in fences(page):
        if language == "toml":
            load = load_study if "system" in tomllib.loads(code) else auricle.Recipe.load
            assert load(write("shown.toml", code))
        elif language == "json" and '"audio"' in code:
            corpus = auricle.read_corpus(write("shown.jsonl", code))
            assert (len(corpus), [each for each in corpus.problems if each.is_error]) == (1, [])


@each_page
def test_the_commands_and_options_that_are_named_exist(page):
    spans = [token.content for token in tokens(page) if token.type == "code_inline"]
    for line in [*spans, *(line for fence in fences(page) for line in commands(*fence))]:
        words = line.partition(" # ")[0].split()
        if words[0] == "auricle" or words[0] in AURICLE.commands:
            command, rest = command_named(words[words[0] == "auricle" :])
            known = {"--help", *(name for option in command.params for name in option.opts)}
            assert set(re.findall(r"--[\w-]+", " ".join(rest))) <= known, line
        for name in re.findall(r"^auricle\.(\w+)", line):
            assert name in auricle.__all__, line


def anchors(page):
    """As GitHub makes them from the headings."""
    titles = [title.content for tag, title in pairwise(tokens(page)) if tag.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def links(page):
    targets = (token.attrs.get("href") or token.attrs.get("src") for token in tokens(page))
    return [target for target in targets if target and "://" not in target]


@each_page
def test_the_links_lead_somewhere(page):
    for link in links(page):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_the_readme_lists_every_page():
    assert {f"docs/{page.name}" for page in PAGES[1:]} <= set(links(PAGES[0]))
