"""Holds the manual to the command that $WEIR names. docs/developing.md says how blocks are read."""

import functools
import os
import re
import shutil
import subprocess
import tempfile
import textwrap
import unittest
from pathlib import Path

WEIR = Path(os.environ["WEIR"]).resolve()
PROJECT = Path(__file__).resolve().parents[2]
EXAMPLES = PROJECT / "docs/examples"
PAGES = {path: path.read_text() for path in [*PROJECT.glob("*.md"), *PROJECT.glob("docs/*.md")]}


def blocks(text):
    """The language, the word after it, and the text of each fenced block."""
    return re.findall(r"^```(\w+) ?(.*)\n((?:.*\n)*?)```$", text, flags=re.M)


def shows(shown, printed):
    lines = [
        "(?:.*\n)*" if line == "..." else re.escape(line + "\n") for line in shown.splitlines()
    ]
    return re.fullmatch("".join(lines), printed.replace("\r\n", "\n"))


def anchors(text):
    headings = re.findall(r"^#+ (.*)", text, flags=re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@functools.cache
def help_of(*command):
    return subprocess.check_output([WEIR, *command, "--help"], text=True)


def commands():
    return re.findall(r"^  ([a-z]+) ", help_of(), flags=re.M)


def flags_of(command):
    return {"--help", *re.findall(r"^  (--[a-z-]+)", help_of(command), flags=re.M)}


class Manual(unittest.TestCase):
    def run_session(self, session, folder, compare):
        for command, shown in re.findall(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", session, re.M):
            run = subprocess.run(
                ["bash", "-c", command],
                cwd=folder,
                env=os.environ | {"PATH": f"{WEIR.parent}:{os.environ['PATH']}"},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                timeout=300,
            )
            report = f"\n$ {command}\n{run.stdout}"
            self.assertTrue(run.returncode == 0 or re.search("^weir: ", shown, re.M), report)
            self.assertTrue(not compare or shows(shown, run.stdout), report)

    def test_examples_do_as_shown(self):
        for page, text in PAGES.items():
            with self.subTest(page.name), tempfile.TemporaryDirectory() as scratch:
                folder = Path(scratch)
                if page.parent == PROJECT:
                    shutil.copytree(EXAMPLES, folder / "docs/examples")
                    (folder / "build").symlink_to(WEIR.parent)
                else:
                    shutil.copytree(EXAMPLES, folder, dirs_exist_ok=True)
                for language, word, body in blocks(text):
                    if language == "console":
                        self.run_session(body, folder, compare=word != "varies")
                    elif word and (EXAMPLES / word).exists():
                        source = (EXAMPLES / word).read_text()
                        self.assertTrue(
                            body in source or textwrap.indent(body, "  ") in source, word
                        )
                    elif word:
                        (folder / word).write_text(body)

    def test_command_lines_use_flags_that_exist(self):
        pattern = rf"\bweir ({'|'.join(commands())}) ((?:[^`|;&#\n]*\\\n)*[^`|;&#\n]*)"
        for page, text in PAGES.items():
            for command, rest in re.findall(pattern, text):
                used = set(re.findall(r"(?<!\S)--[a-z-]+", rest))
                self.assertEqual(used - flags_of(command), set(), f"{page.name}: weir {command}")

    def test_every_command_and_flag_is_described(self):
        manual = "".join(text for page, text in PAGES.items() if page.name != "CHANGELOG.md")
        for command in commands():
            self.assertTrue(f"weir {command}" in manual, command)
            for flag in flags_of(command):
                self.assertTrue(re.search(rf"`{flag}[ `]", manual), f"weir {command} {flag}")

    def test_links_lead_somewhere(self):
        for page, text in PAGES.items():
            for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", text):
                target = (page.parent / path).resolve() if path else page
                self.assertTrue(target.exists(), f"{page.name}: {path}")
                self.assertTrue(not anchor or anchor in anchors(PAGES[target]), f"{path}#{anchor}")

    def test_the_readme_lists_every_page(self):
        for page in PROJECT.glob("docs/*.md"):
            self.assertTrue(f"(docs/{page.name})" in PAGES[PROJECT / "README.md"], page.name)


if __name__ == "__main__":
    unittest.main()
