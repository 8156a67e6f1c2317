"""Builds the Quarto site and the Jupyter Book. Run `python -m book`."""
