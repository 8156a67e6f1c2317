# The order of reading: no chapter uses a later one. _quarto.yml lists the same pages.
format: jb-book
root: index
parts:
  - caption: The idea
    chapters:
      - file: design
  - caption: Guides
    chapters:
      - file: guides/1_first_model
      - file: guides/1a_your_rule
      - file: guides/1b_your_own_model
      - file: guides/1c_an_audit
      - file: guides/2_your_csv
      - file: guides/3_your_keras_model
      - file: guides/4_embeddings
      - file: guides/5_moving
      - file: guides/6_scale
      - file: guides/7_editing
  - caption: Data and files
    chapters:
      - file: package/00_old_paths
      - file: data/00_checks
      - file: data/01_attributes
      - file: data/02_tables
      - file: data/03_datasets
      - file: storage/00_atomic_writes
      - file: storage/01_csv_cells
      - file: storage/02_column_types
      - file: storage/03_table_files
      - file: storage/04_format_versions
      - file: storage/05_saved_types
      - file: storage/05a_foreign_models
      - file: storage/06_saving
      - file: storage/07_loading
      - file: base
  - caption: Metrics and pictures
    chapters:
      - file: metrics/00_decisions
      - file: metrics/01_gaps
      - file: metrics/02_ratios
      - file: metrics/03_correlation
      - file: metrics/04_intervals
      - file: metrics/05_scorecards
      - file: metrics/06_scorers
      - file: metrics/07_metrics_package
      - file: reporting/00_figures
      - file: reporting/01_group_plots
  - caption: Flows
    chapters:
      - file: flows/00_tails
      - file: 00_flows
      - file: flows/01_layers
      - file: flows/02_greedy_start
      - file: 01_freeze
      - file: flows/03_diagnostics
      - file: flows/04_information
      - file: flows/05_flows_package
  - caption: Penalties
    chapters:
      - file: penalties/00_probes
      - file: penalties/01_attribute_probes
      - file: penalties/02_moments
      - file: penalties/03_dependence
      - file: 02_losses
      - file: penalties/04_kernels
      - file: penalties/05_names
  - caption: Training
    chapters:
      - file: training/00_keras_internals
      - file: training/01_batches
      - file: training/02_streams
      - file: training/03_warmup
      - file: training/04_interrupts
      - file: training/05_penalised
      - file: training/06_wrapper
      - file: training/07_compiled_steps
      - file: training/08_runner
      - file: training/09_driver
  - caption: The search and embeddings
    chapters:
      - file: 03_bisection
      - file: embeddings/00_discrepancy
      - file: embeddings/01_affinities
      - file: embeddings/02_grid
      - file: embeddings/03_descent
      - file: embeddings/04_mmd_bound
      - file: embeddings/05_audit
      - file: embeddings/06_base
      - file: 03a_tsne
      - file: embeddings/07_repair
      - file: embeddings/08_pca
      - file: embeddings/09_autoencoder
  - caption: Sweeps
    chapters:
      - file: 04_sweep
      - file: training/10_fronts
      - file: training/11_training_package
  - caption: Adjusting scores
    chapters:
      - file: 04a_dual
      - file: postprocessing/00_trees
      - file: postprocessing/01_contrasts
      - file: postprocessing/02_decision_shift
      - file: postprocessing/03_score_shift
      - file: postprocessing/04_path
      - file: postprocessing/05_own_models
      - file: postprocessing/06_score_scales
      - file: postprocessing/07_scorer
  - caption: Evidence
    chapters:
      - file: evidence/00_scored_rows
      - file: evidence/01_effective_counts
      - file: evidence/02_gap_intervals
      - file: evidence/03_correlation_errors
      - file: evidence/04_constraints
      - file: evidence/05_certificate
      - file: evidence/06_rules
      - file: evidence/07_certify
      - file: evidence/08_group_rates
      - file: evidence/09_revealing
      - file: evidence/10_overall_gaps
  - caption: Estimators
    chapters:
      - file: estimators/00_parts
      - file: estimators/01_review
      - file: estimators/02_judge
      - file: estimators/03_learners
      - file: estimators/04_selection
      - file: estimators/04a_adjuster
      - file: estimators/05_default_network
      - file: estimators/05a_shifted_network
      - file: estimators/06_network_learner
      - file: estimators/06a_scoring
      - file: estimators/06b_adjusted_fit
      - file: estimators/06c_fitting
      - file: estimators/07_fair_model
      - file: estimators/08_classifier
      - file: estimators/09_regressor
      - file: estimators/10_your_own
      - file: estimators/11_estimators_package
  - caption: Reports and commands
    chapters:
      - file: reporting/02_front_plots
      - file: reporting/02a_page
      - file: reporting/02b_record
      - file: reporting/02c_audit_blocks
      - file: reporting/02d_audit_result
      - file: reporting/02e_auditing
      - file: reporting/02f_trade_offs
      - file: reporting/02g_wrapper_report
      - file: reporting/03_report
      - file: cli/00_program
      - file: cli/01_files
      - file: cli/02_models
      - file: cli/03_audit
      - file: cli/04_embed
      - file: cli/05_cli_package
      - file: package/01_init
  - caption: Experiments
    chapters:
      - file: 05_pretrain
      - file: 06_synthetic
      - file: 07_adult
      - file: 08_quadratic
      - file: 09_compas
      - file: 10_embeddings
      - file: 11_ablations
      - file: 12_certified
      - file: 12a_verdicts
      - file: 12b_adjusted
      - file: 13_benchmarks
