# The published results.
max_epochs: null
max_rows: null
max_iter: null
seeds: 3
claim_seeds: 5
resamples: 200
penalties: [g_tc, g_mi, g_xcov, cka]
variants: true
weights: [0, 0.1, 0.5, 2, 10, 50, 200, 1000]
calibrated_weights: [0, 0.1, 0.5, 2, 10, 50, 200]
sigmas: [0.1, 0.3, 1, 3]
depths: [2, 4, 8]
batch_sizes: [32, 128, 512, 2048]
scales: [0.01, 1, 100]
embedding_rows: [1000, 10000]
trials: 2000
splits: 10
whole_fits: 300
table_fits: 20
reviews: 200
