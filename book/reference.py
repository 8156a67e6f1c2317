"""Shows a docstring's sections on the site as lists and code. `[tool.nbdev]` names this renderer."""

import re
import textwrap
from typing import Any

from nbdev.showdoc import BasicMarkdownRenderer

SECTION = re.compile(r"^(Args|Returns|Attributes|Example):\n((?:    .*\n?)+)", re.MULTILINE)
TITLES = {"Args": "Parameters", "Returns": "Result"}


def _section(match: re.Match[str]) -> str:
    title = match[1]
    body = textwrap.dedent(match[2]).rstrip()
    if title == "Example":
        body = f"```python\n{body}\n```"
    elif title != "Returns":
        body = re.sub(r"^([\w*]+): ", r"- `\1`: ", body, flags=re.MULTILINE)
    return f"**{TITLES.get(title, title)}**\n\n{body}\n"


class Reference(BasicMarkdownRenderer):
    docs: str

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.docs = SECTION.sub(_section, self.docs or "")
