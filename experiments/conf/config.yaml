defaults:
  - _self_
  - profile: ${oc.env:FAIRGAUSS_PROFILE,full}
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

stage: ???
out: experiments/results
learning_rate: 3e-3

# `gap`, `level` and `score` say where penalties are compared; `near` are the weights at which CKA's variants cross there.
tasks:
  synthetic: {epochs: 40, batch_size: 256, gap: ks_gap, level: 0.1, score: r2, near: [2, 10, 50, 200]}
  quadratic: {epochs: 40, batch_size: 256, gap: distance_correlation, level: 0.15, score: r2, near: [10, 50, 200, 1000]}
  adult: {epochs: 25, batch_size: 512, gap: ks_gap, level: 0.06, score: auc, near: [0.5, 2, 10, 50]}
  compas: {epochs: 30, batch_size: 256, gap: ks_gap, level: 0.2, score: auc, near: [0.5, 2, 10, 50]}

hydra:
  run: {dir: .}
  output_subdir: null
