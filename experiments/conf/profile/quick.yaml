# Every stage at a toy size, to check that the code runs. Its numbers mean nothing.
max_epochs: 2
max_rows: 800
max_iter: 20
seeds: 1
claim_seeds: 1
resamples: 20
penalties: [g_tc]
variants: false
weights: [0, 10]
calibrated_weights: [0, 10]
sigmas: [1]
depths: [1]
batch_sizes: [512]
scales: [100]
embedding_rows: [200]
trials: 4
splits: 1
whole_fits: 1
table_fits: 1
reviews: 1
