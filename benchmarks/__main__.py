"""Run each case in a new process, one at a time, so that each pays for its own compilation."""

import argparse
import json
import os
import platform
import subprocess
import sys
from datetime import date
from importlib.metadata import version
from pathlib import Path

import pandas as pd

from benchmarks.cases import FILES, GROUPS, ROUNDS
from benchmarks.common import CORES
from experiments.provenance import record
from fairgauss.storage.table_files import write_table

PACKAGES = ["jax", "keras", "scikit-learn", "lightgbm", "fairlearn", "oxonfair", "openTSNE"]


def _machine() -> dict[str, object]:
    import jax

    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    cpu = next((line.split(":")[1].strip() for line in lines if line.startswith("model name")), platform.processor())
    hardware = {"cpu": cpu, "cores": CORES, "device": jax.devices()[0].device_kind}
    return {"date": date.today(), **hardware, "python": platform.python_version()} | {p: version(p) for p in PACKAGES}


def _measure(group: str, case: str, file: Path | None) -> dict[str, object]:
    env = {key: value for key, value in os.environ.items() if key != "JAX_COMPILATION_CACHE_DIR"}
    command = [sys.executable, "-m", "benchmarks", group, "--case", case]
    command += [f"--{FILES[group]}", str(file)] if file else []
    printed = subprocess.run(command, env=env, stdout=subprocess.PIPE, text=True, check=True).stdout
    print(group, case, printed.splitlines()[-1], file=sys.stderr)
    return {"case": case, **json.loads(printed.splitlines()[-1])}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("groups", nargs="*", help=f"any of {', '.join(GROUPS)}; by default all")
    parser.add_argument("--splits", type=Path, help="MbF-PCA's Adult splits as .npz, which the group 'pca' needs")
    parser.add_argument("--acs", type=Path, help="Aequitas's ACSIncome.test.parquet, which the groups 'acs…' need")
    parser.add_argument("--motor", type=Path, help="CASdatasets' beMTPL97 as CSV, for the groups 'motor' and 'rating…'")
    parser.add_argument("--hmda", type=Path, help="GWU_rml's mortgages as Parquet, for 'mortgages' and 'review'")
    parser.add_argument("--gap", type=Path, help="GAP's sentences as vectors in .npz, which the group 'gap' needs")
    parser.add_argument("--hatecheck", type=Path, help="the same for HateCheck, and the group 'hatecheck'")
    parser.add_argument("--bios", type=Path, help="the same for Bias in Bios, and the group 'bios'")
    parser.add_argument("--out", type=Path, default=Path(__file__).parent / "results")
    parser.add_argument("--skip", action="append", default=[], metavar="CASE", help="keep a slow case's last result")
    parser.add_argument("--case", help=argparse.SUPPRESS)
    args = parser.parse_args()
    files = {group: getattr(args, option) for group, option in FILES.items()}
    if args.case:
        [group] = args.groups
        figures = GROUPS[group][args.case](*([files[group]] if group in files else []))
        print(json.dumps({name: float(f"{value:.4g}") for name, value in figures.items()}))
        return
    possible = [group for group in GROUPS if files.get(group, True)]
    if set(args.groups) - set(possible):
        parser.error(f"the groups are {', '.join(GROUPS)}; {', '.join(FILES)} need their files: see --help")
    args.out.mkdir(parents=True, exist_ok=True)
    for group in args.groups or possible:
        cases = [case for case in GROUPS[group] if case not in args.skip] * ROUNDS.get(group, 1)
        runs = pd.DataFrame(
            [_measure(group, case, files.get(group)) for case in cases], columns=None if cases else ["case"]
        )
        table, path = runs.groupby("case", sort=False).median(), args.out / f"{group}.csv"
        if args.skip and path.exists():
            table = pd.concat([pd.read_csv(path, index_col="case").filter(args.skip, axis=0), table])
            table = table.filter(list(GROUPS[group]), axis=0).rename_axis("case")
        write_table(table.reset_index(), path)
        record(args.out, [group])
    if not args.groups:
        write_table(pd.DataFrame([_machine()]), args.out / "machine.csv")


if __name__ == "__main__":
    main()
