"""A Sphinx extension that reads the notebooks' Quarto and nbdev syntax."""

import configparser
import html
import json
import re
from typing import Any

from book.contents import NBS, chapter_names
from book.prose import ROOT, link_names, up_from
from book.reference import names_in

ASSETS = ROOT / "_build" / "assets"
DIRECTIVE = re.compile(r"^#\|\s*([\w-]+):?[ \t]*(.*)\n?", re.MULTILINE)


def _prose(text: str) -> str:
    text = re.sub(r"\[(@[^\]]+)\]", lambda m: "{cite:p}`" + ",".join(re.findall(r"@(\w+)", m[1])) + "`", text)
    text = re.sub(r"::: \{#refs\}\s*:::", "```{bibliography}\n```", text)
    text = re.sub(r"^\$\$(.+?)\$\$", r"$$\n\1\n$$", text, flags=re.MULTILINE | re.DOTALL)
    diagram = r"```\{mermaid\}\n(.*?)```"
    return re.sub(diagram, lambda m: f'<pre class="mermaid">\n{html.escape(m[1])}</pre>', text, flags=re.DOTALL)


def _cell(cell: dict[str, Any], site: str) -> dict[str, Any] | None:
    source = "".join(cell["source"])
    if cell["cell_type"] != "code":
        return cell | {"source": _prose(link_names(source, site))}
    directives = dict(DIRECTIVE.findall(source))
    if "hide" in directives:
        return None
    cell["source"] = DIRECTIVE.sub("", source)
    if directives.get("echo") == "false":
        cell["metadata"]["tags"] = ["remove-input"]
    if caption := directives.get("fig-cap", "").strip('"'):
        image = {"alt": caption, "scale": 100}  # Sphinx links a scaled image to its full size
        cell["metadata"]["mystnb"] = {"figure": {"caption": caption}, "image": image}
    return cell


def _index_entries(name: str) -> str:
    """Main entries in the index, which a search ranks first: a chapter's number, and the names that it defines."""
    terms = "".join(f"   ! {term}\n" for term in [*chapter_names(name), *names_in(name)])
    return f"```{{eval-rst}}\n.. index::\n{terms}```\n" if terms else ""  # in one directive, so they make one result


def _read(app: Any, name: str, source: list[str]) -> None:
    if name.endswith("README"):
        source[0] += "\n```{tableofcontents}\n```\n"
        return
    notebook = json.loads(source[0])
    cells = (_cell(cell, f"{up_from(name)}../") for cell in notebook["cells"])
    notebook["cells"] = [cell for cell in cells if cell]
    notebook["cells"][0]["source"] += f"\n\n{_index_entries(name)}"
    notebook["metadata"]["language_info"] = {"name": "python", "pygments_lexer": "ipython3", "file_extension": ".py"}
    source[0] = json.dumps(notebook)


def _configure(app: Any, config: Any) -> None:
    (settings := configparser.ConfigParser()).read(ROOT / "settings.ini")
    config.project = config.html_title = settings["DEFAULT"]["title"]
    config.author, config.copyright = settings["DEFAULT"]["author"], ""
    config.html_static_path += [str(ASSETS), str(NBS / "styles.css"), str(NBS / "scrolling.js")]


def _page(app: Any, name: str, template: str, context: dict[str, Any], doctree: Any) -> None:
    # Jupyter Book adds Thebe, which runs cells on an outside server, even when it is switched off.
    context["script_files"][:] = [s for s in context["script_files"] if "thebe" not in f"{s.filename}{s.attributes}"]
    if 'class="mermaid"' in context.get("body", ""):
        app.add_js_file("mermaid/mermaid.min.js")
    if "body" in context:
        site = f"{up_from(name)}../"
        links = f'<a href="{site}index.html">The site</a> · <a href="{site}reference.html">Reference</a>'
        context["body"] = f'<p class="to-site">{links}</p>{context["body"]}'


def setup(app: Any) -> None:
    app.connect("config-inited", _configure)
    app.connect("source-read", _read)
    app.connect("html-page-context", _page)
    app.add_css_file("styles.css")
    app.add_js_file("scrolling.js")
