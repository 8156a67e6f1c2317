"""Build the README, the Quarto site in `_docs/`, and the Jupyter Book in `_docs/book/`. Any warning is an error."""

import os
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from book import site
from book.checks import faults
from book.hooks import ASSETS
from book.phones import offer_narrow_figures
from book.prose import ROOT

SCRIPTS = {"mathjax@3.2.2": "es5/tex-mml-svg.js", "mermaid@11.4.1": "dist/mermaid.min.js"}


def run(*command: str | Path, cwd: Path = ROOT) -> str:
    if not (program := shutil.which(command[0])):
        sys.exit(f"{command[0]} is not installed. `pixi run docs` brings all that the build needs.")
    env = os.environ | {"PYTHONPATH": str(ROOT), "KERAS_BACKEND": "jax"}
    result = subprocess.run([program, *command[1:]], cwd=cwd, env=env, capture_output=True, text=True)
    if result.returncode or re.search(r"WARN|ERROR|Warning:", result.stdout + result.stderr):
        sys.exit(f"{command[0]} failed or warned:\n{result.stdout}{result.stderr}")
    return result.stdout


def fetch_scripts() -> None:
    """Copy in MathJax and Mermaid, so that the book needs no network to be read."""
    for package, member in SCRIPTS.items():
        if (target := ASSETS / package.split("@")[0] / Path(member).name).exists():
            continue
        with tempfile.TemporaryDirectory() as folder:
            name = run("npm", "pack", "--silent", package, cwd=Path(folder)).strip()
            with tarfile.open(Path(folder) / name) as archive:
                assert (script := archive.extractfile(f"package/{member}")) is not None
                target.parent.mkdir(parents=True, exist_ok=True)
                target.write_bytes(script.read())


def build_readme() -> None:
    run("nbdev-readme")
    readme = ROOT / "README.md"
    to_notebooks = re.sub(r"\]\((?:\./)?([\w/]+)\.(?:ipynb|html)", r"](nbs/\1.ipynb", readme.read_text("utf-8"))
    readme.write_text(to_notebooks, "utf-8")


def build_site() -> None:
    shutil.rmtree(site.STAGE, ignore_errors=True)
    site.stage()
    run("quarto", "render", "--no-execute", cwd=site.STAGE)
    site.index_terms(site.STAGE / "_docs/search.json")


def build_book() -> None:
    fetch_scripts()
    for stale in ("_build/html", "_build/.doctrees"):
        shutil.rmtree(ROOT / stale, ignore_errors=True)
    settings = ["--config", str(ROOT / "book/_config.yml"), "--toc", str(ROOT / "book/_toc.yml")]
    run("jupyter-book", "build", "nbs", *settings, "--path-output", ".", "-W", "--keep-going", "-q")


def main() -> None:
    run("quarto", "--version")  # before nbdev, which would try to download it
    shutil.rmtree(site.STAGE, ignore_errors=True)
    build_readme()
    build_site()
    build_book()
    shutil.rmtree(ROOT / "_docs", ignore_errors=True)
    shutil.move(site.STAGE / "_docs", ROOT)
    shutil.copytree(ROOT / "_build/html", ROOT / "_docs/book")
    offer_narrow_figures(ROOT / "_docs")
    if found := list(faults(ROOT / "_docs")):
        sys.exit("\n".join(found))
    print("Built README.md, _docs/index.html and _docs/book/index.html")


if __name__ == "__main__":
    main()
