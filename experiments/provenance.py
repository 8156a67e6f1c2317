"""Which commit made each table of results. The book shows it."""

import subprocess
from collections.abc import Iterable
from datetime import date
from pathlib import Path

import pandas as pd

from fairgauss.storage.table_files import write_table

ROOT = Path(__file__).parent.parent


def _commit() -> str:
    """The commit that is checked out, with a plus if the library has changed since."""

    def git(*arguments: str) -> str:
        return subprocess.run(["git", *arguments], cwd=ROOT, capture_output=True, text=True).stdout.strip()

    commit = git("rev-parse", "--short=7", "--verify", "--quiet", "HEAD") or "unknown"
    return commit + "+" * bool(git("status", "--porcelain", "fairgauss"))


COMMIT = _commit()  # on import, since a run can take an hour


def record(folder: Path, names: Iterable[str]) -> None:
    """Note in the folder's commits.csv that these tables were made today, by this code."""
    path = folder / "commits.csv"
    new = pd.DataFrame({"table": list(names), "commit": COMMIT, "date": date.today().isoformat()})
    known = pd.concat([pd.read_csv(path, dtype=str), new]) if path.exists() else new
    write_table(known.drop_duplicates("table", keep="last").sort_values("table"), path)
