"""The stages that make the tables in `results/`. Run one with `python -m experiments stage=NAME`."""
