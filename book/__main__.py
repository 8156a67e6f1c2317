"""Build the README, the Quarto site in `_docs/`, and the Jupyter Book in `_docs/book/`. Any warning is an error."""

import os
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from book.hooks import ASSETS, ROOT
from book.links import broken_links

SCRIPTS = {"mathjax@3.2.2": "es5/tex-svg.js", "mermaid@11.4.1": "dist/mermaid.min.js"}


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


def main() -> None:
    run("quarto", "--version")  # before nbdev, which would try to download it
    fetch_scripts()
    for stale in ("_proc", "_build/html", "_build/.doctrees"):
        shutil.rmtree(ROOT / stale, ignore_errors=True)
    run("nbdev-docs", "--n-workers", "0")
    run("nbdev-readme")
    settings = ["--config", str(ROOT / "book/_config.yml"), "--toc", str(ROOT / "book/_toc.yml")]
    run("jupyter-book", "build", "nbs", *settings, "--path-output", ".", "-W", "--keep-going", "-q")
    shutil.copytree(ROOT / "_build/html", ROOT / "_docs/book")
    if broken := broken_links(ROOT / "_docs"):
        sys.exit("Broken links:\n" + "\n".join(broken))
    print("Built README.md, _docs/index.html and _docs/book/index.html")


if __name__ == "__main__":
    main()
