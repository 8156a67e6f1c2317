# `pixi run dvc repro` remakes every table, then every chapter's figures.
# With FAIRGAUSS_PROFILE=quick, the stages `fronts`, `tables`, `embeddings` and `one_fit` run at a toy size.
stages:
  fronts:
    foreach: [synthetic, adult, quadratic, compas]
    do:
      cmd: python -m experiments stage=${item}
      deps: [fairgauss, experiments/conf, experiments/tasks.py, experiments/quick_cka.py, experiments/fronts.py]
      outs:
        - experiments/results/${item}.csv: {cache: false}
        - experiments/results/${item}_history.csv: {cache: false}
        - experiments/results/${item}_matched.csv: {cache: false}
  tables:
    foreach: [ablations, defaults, estimators, leaks, monitoring, network_and_trees, repeats, reviews, shapes, small_tables,
              strata, table_sizes, verdicts, whole_fits]
    do:
      cmd: python -m experiments stage=${item}
      deps: [fairgauss, experiments/conf, experiments/tasks.py, experiments/quick_cka.py, experiments/learners.py,
             "experiments/${item}.py"]
      outs:
        - experiments/results/${item}.csv: {cache: false}
  embeddings:
    cmd: python -m experiments stage=embeddings
    deps: [fairgauss, experiments/conf, experiments/tasks.py, experiments/quick_cka.py, experiments/embeddings.py]
    outs:
      - experiments/results/embeddings.csv: {cache: false}
      - experiments/results/maps.csv: {cache: false}
  one_fit:
    cmd: python -m experiments stage=one_fit
    deps: [fairgauss, experiments/conf, experiments/tasks.py, experiments/one_fit.py]
    outs:
      - experiments/results/one_fit.csv: {cache: false}
      - experiments/results/one_fit_verdicts.csv: {cache: false}
  chapters:
    cmd:
      - nbdev-test --save --n-workers 0 --file-re "^(0[4-9]|1[03-9]|2[0-9])_|^index" --skip-folder-re "^(?!nbs$)"
      - nbdev-clean
    deps: [experiments/results]
