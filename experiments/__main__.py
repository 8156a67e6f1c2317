"""Run one stage under Hydra, and write its tables."""

import warnings
from pathlib import Path

import hydra
from omegaconf import DictConfig

from experiments import (
    ablations,
    defaults,
    embeddings,
    estimators,
    fronts,
    leaks,
    monitoring,
    network_and_trees,
    one_fit,
    repeats,
    reviews,
    shapes,
    small_tables,
    strata,
    table_sizes,
    verdicts,
    whole_fits,
)
from experiments.provenance import record
from fairgauss import FairGaussWarning
from fairgauss.storage.table_files import write_table

STAGES = {
    **dict.fromkeys(["synthetic", "adult", "quadratic", "compas"], fronts.run),
    "ablations": ablations.run,
    "defaults": defaults.run,
    "embeddings": embeddings.run,
    "estimators": estimators.run,
    "leaks": leaks.run,
    "monitoring": monitoring.run,
    "network_and_trees": network_and_trees.run,
    "one_fit": one_fit.run,
    "repeats": repeats.run,
    "reviews": reviews.run,
    "shapes": shapes.run,
    "small_tables": small_tables.run,
    "strata": strata.run,
    "table_sizes": table_sizes.run,
    "verdicts": verdicts.run,
    "whole_fits": whole_fits.run,
}


@hydra.main(config_path="conf", config_name="config", version_base="1.3")
def main(config: DictConfig) -> None:
    warnings.simplefilter("ignore", FairGaussWarning)  # statuses and failures are recorded in the tables
    (folder := Path(config.out)).mkdir(parents=True, exist_ok=True)
    for name, table in STAGES[config.stage](config).items():
        numbers = table.select_dtypes("float")
        write_table(table.assign(**numbers.map(lambda x: float(f"{x:.4g}"))), folder / f"{name}.csv")
        record(folder, [name])


if __name__ == "__main__":
    main()
