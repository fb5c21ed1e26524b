"""The option --report, as a user meets it. The argument is the program."""

import json
import os
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path

from cases import has, run_cases

PROGRAM = os.path.abspath(sys.argv[1])
HOSTILE = "<script>alert(1)<\\script><img src=x onerror='a'>\"&amp;{}.csv"


class Page(HTMLParser):
    """Reads a page, which must be well nested and must have nothing that runs or loads."""

    TAGS = set("html head meta title style body main header h1 h2 h3 p span small div dl dt dd ul "
               "li i b figure figcaption table tr th td svg pattern g path polyline rect circle "
               "text".split())

    def __init__(self, path: str) -> None:
        super().__init__()
        self.open: list[str] = []
        self.text = ""
        source = Path(path).read_text(encoding="utf-8")
        self.feed(source)
        assert not self.open
        assert source.count("url(") == source.count("url(#") and "@import" not in source
        assert not any(ord(c) < 32 and c != "\n" for c in source)

    def handle_starttag(self, tag, attrs):
        assert tag in self.TAGS, tag
        assert not any(name.startswith(("on", "src", "href")) for name, _ in attrs), attrs
        if tag != "meta":
            self.open.append(tag)

    def handle_endtag(self, tag):
        assert self.open.pop() == tag

    def handle_data(self, data):
        self.text += data + "\n"


def run(*arguments: str) -> tuple[int, str, str]:
    done = subprocess.run([PROGRAM, *arguments], capture_output=True, text=True, errors="replace")
    return done.returncode, done.stdout, done.stderr


def product(last: str) -> list[str]:
    Path("a.csv").write_text("1,2\n3,4\n")
    Path("c.csv").write_text(f"7,10\n15,{last}\n")
    return ["gemm", "a=a.csv", "b=a.csv"]


def test_verify_writes_a_page_and_prints_what_it_would_without():
    command = ["verify", *product("6"), "--result", "c.csv"]
    for form in ([], ["--json"]):
        assert run(*command, *form, "--report", "page.html") == run(*command, *form)
    causes = json.loads(run(*command, "--json")[1])["causes"]
    assert causes
    has(Page("page.html").text, "fail: gemm", "1 of 4 elements outside the proven bound",
        "a=a.csv b=a.csv", "result[1, 1]", "Proven bound", "Typical band", "power", *causes)


def test_check_writes_a_page():
    assert run("bound", *product("22"), "-o", "gemm.table")[0] == 0
    assert run("check", "gemm.table", "c.csv", "--versus", "a.csv", "--report", "page.html")[0] == 0
    has(Page("page.html").text, "pass: gemm.table", "the first result is nearer the truth")


def test_table_plots_what_it_prints():
    command = ["table", "dot", "--range", "-1:1", "--sizes", "16,4096,2^40", "--format", "f32,f64"]
    assert run(*command, "--report", "page.html") == run(*command)
    text = Page("page.html").text
    has(text, "for all inputs in the stated ranges", "f64, portable, order any", "infinite")
    assert "Typical band" not in text
    for row in run(*command)[1].splitlines():
        cells = [cell.strip() for cell in row.split("|")]
        if "4096" in cells:
            has(text, f"n = 4096: {float(cells[cells.index('range') + 2])}\n")

    Path("profile.json").write_text(json.dumps({"name": HOSTILE, "base": "ieee"}))
    command = ["table", "sum", "--seed", "1", "--sizes", "8,64", "--profile", "profile.json"]
    assert run(*command, "--report", "page.html")[0] == 0
    has(Page("page.html").text, "only for this data set", "Typical band", HOSTILE)
    code, _, error = run(*command, "-o", "table.md", "--report", "table.md")
    assert code == 2 and "would replace" in error and Path("table.md").read_text()[0] != "<"


def test_hostile_names_stay_text():
    name = HOSTILE + "\x1b[2J\n\u202e\udcff"
    Path(name).write_text("title\n1,2,3\n")
    Path("profile.json").write_text(json.dumps({"name": HOSTILE, "base": "ieee"}))
    code, out, error = run("verify", "scan", f"x={name}", "--result", f"./{name}", "--json",
                           "--profile", "profile.json", "--report", HOSTILE + ".html")
    assert code == 1, error
    has(json.loads(out)["arithmetic"], HOSTILE)
    has(Page(HOSTILE + ".html").text, f"x={HOSTILE}?[2J???\n", f"profile {HOSTILE}")


def test_a_page_that_cannot_be_written_does_not_lose_the_verdict():
    command = ["verify", *product("6"), "--result", "c.csv"]
    os.symlink("a.csv", "link.html")
    for path, cause in {"missing/page.html": "missing/page.html: cannot be written: No such file",
                        ".": "Is a directory", "": "is empty", "/dev/full": "No space left",
                        "c.csv": "would replace", "link.html": "would replace"}.items():
        code, out, error = run(*command, "--report", path)
        assert (code, out, error.count("\n")) == (2, run(*command)[1], 1), (path, code, out, error)
        has(error, "--report", cause, "the verdict is fail")
    assert sorted(os.listdir()) == ["a.csv", "c.csv", "link.html"]


def test_bad_input_leaves_the_old_page():
    Path("page.html").write_text("old")
    assert run("verify", *product("6"), "--result", "1", "--report", "page.html")[0] == 2
    assert Path("page.html").read_text() == "old"


run_cases(globals())
