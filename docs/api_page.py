"""Rewrite the calls in api.md from their docstrings: `python docs/api_page.py`."""

import inspect
import re
from pathlib import Path

import evalstats as es
from evalstats.support.docstrings import SHARED

PAGE = Path(__file__).with_name("api.md")


def section(docstring, title):
    return re.search(rf"{title}\n-+\n(.*?)(\n\n|$)", docstring, re.S)[1]


def entries(text):
    for head, body in re.findall(r"^(\S.*)\n((?: {4}.*\n?)+)", text, re.M):
        yield head.partition(" : ")[0], " ".join(body.split())


def describe(name, function):
    docstring = inspect.getdoc(function)
    positional = [
        each.name
        for each in inspect.signature(function).parameters.values()
        if each.kind is not each.KEYWORD_ONLY
    ]
    own, shared = [], []
    for names, meaning in entries(section(docstring, "Parameters")):
        if SHARED.get(names, ("", ""))[1] != meaning:
            own.append(f"- `{names}`: {meaning}")
        elif names not in positional:
            shared.append(f"`{names}`")
    ((kind, returned),) = entries(section(docstring, "Returns"))
    lines = [f"### `{name}({', '.join(positional)})`", "", docstring.partition("\n")[0], "", *own]
    lines += [f"- Also {', '.join(shared)}."] * bool(shared)
    return "\n".join([*lines, f"- Returns `{kind}`. {returned}"])


def page():
    functions = {name: each for name in es.__all__ if inspect.isfunction(each := getattr(es, name))}
    parts = [
        "| Shared parameter | Meaning |\n|---|---|\n"
        + "\n".join(f"| `{name}` | {meaning} |" for name, (_, meaning) in SHARED.items()),
        *(describe(*each) for each in functions.items()),
    ]
    before, _, after = PAGE.read_text("utf-8").split("<!-- calls -->")
    return "\n\n".join([before + "<!-- calls -->", *parts, "<!-- calls -->" + after])


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
