project:
  type: website
  output-dir: _docs

format:
  html:
    theme: default
    css: styles.css
    toc: true
    html-math-method: mathml
    code-overflow: scroll

bibliography: references.bib
filters: [source-links.lua]

website:
  title: fairgauss
  search: true
  sidebar:
    style: docked
    collapse-level: 1
    contents:
      - index.ipynb
      - design.ipynb
      - section: Guides
        contents:
          - guides/1_first_model.ipynb
          - guides/1a_your_rule.ipynb
          - guides/1b_your_own_model.ipynb
          - guides/1c_an_audit.ipynb
          - guides/2_your_csv.ipynb
          - guides/3_your_keras_model.ipynb
          - guides/4_embeddings.ipynb
          - guides/5_moving.ipynb
          - guides/6_scale.ipynb
          - guides/7_editing.ipynb
      - section: Data and files
        contents:
          - package/00_old_paths.ipynb
          - data/00_checks.ipynb
          - data/01_attributes.ipynb
          - data/02_tables.ipynb
          - data/03_datasets.ipynb
          - storage/00_atomic_writes.ipynb
          - storage/01_csv_cells.ipynb
          - storage/02_column_types.ipynb
          - storage/03_table_files.ipynb
          - storage/04_format_versions.ipynb
          - storage/05_saved_types.ipynb
          - storage/05a_foreign_models.ipynb
          - storage/06_saving.ipynb
          - storage/07_loading.ipynb
          - base.ipynb
      - section: Metrics and pictures
        contents:
          - metrics/00_decisions.ipynb
          - metrics/01_gaps.ipynb
          - metrics/02_ratios.ipynb
          - metrics/03_correlation.ipynb
          - metrics/04_intervals.ipynb
          - metrics/05_scorecards.ipynb
          - metrics/06_scorers.ipynb
          - metrics/07_metrics_package.ipynb
          - reporting/00_figures.ipynb
          - reporting/01_group_plots.ipynb
      - section: Flows
        contents:
          - flows/00_tails.ipynb
          - 00_flows.ipynb
          - flows/01_layers.ipynb
          - flows/02_greedy_start.ipynb
          - 01_freeze.ipynb
          - flows/03_diagnostics.ipynb
          - flows/04_information.ipynb
          - flows/05_flows_package.ipynb
      - section: Penalties
        contents:
          - penalties/00_probes.ipynb
          - penalties/01_attribute_probes.ipynb
          - penalties/02_moments.ipynb
          - penalties/03_dependence.ipynb
          - 02_losses.ipynb
          - penalties/04_kernels.ipynb
          - penalties/05_names.ipynb
      - section: Training
        contents:
          - training/00_keras_internals.ipynb
          - training/01_batches.ipynb
          - training/02_streams.ipynb
          - training/03_warmup.ipynb
          - training/04_interrupts.ipynb
          - training/05_penalised.ipynb
          - training/06_wrapper.ipynb
          - training/07_compiled_steps.ipynb
          - training/07a_copies.ipynb
          - training/08_runner.ipynb
          - training/09_driver.ipynb
      - section: The search and embeddings
        contents:
          - 03_bisection.ipynb
          - embeddings/00_discrepancy.ipynb
          - embeddings/00a_neighbours.ipynb
          - embeddings/01_affinities.ipynb
          - embeddings/02_grid.ipynb
          - embeddings/03_descent.ipynb
          - embeddings/04_mmd_bound.ipynb
          - embeddings/04a_adversaries.ipynb
          - embeddings/05_audit.ipynb
          - embeddings/05a_leaks.ipynb
          - embeddings/05b_leak_search.ipynb
          - embeddings/06_base.ipynb
          - embeddings/06a_map_setup.ipynb
          - embeddings/06b_seating.ipynb
          - embeddings/06c_placing.ipynb
          - 03a_tsne.ipynb
          - embeddings/07_repair.ipynb
          - embeddings/07a_erasure.ipynb
          - embeddings/08_pca.ipynb
          - embeddings/09_autoencoder.ipynb
      - section: Sweeps
        contents:
          - 04_sweep.ipynb
          - training/10_fronts.ipynb
          - training/11_training_package.ipynb
      - section: Adjusting scores
        contents:
          - 04a_dual.ipynb
          - postprocessing/00_trees.ipynb
          - postprocessing/01_contrasts.ipynb
          - postprocessing/02_decision_shift.ipynb
          - postprocessing/03_score_shift.ipynb
          - postprocessing/04_path.ipynb
          - postprocessing/05_own_models.ipynb
          - postprocessing/06_score_scales.ipynb
          - postprocessing/07_scorer.ipynb
      - section: Evidence
        contents:
          - evidence/00_scored_rows.ipynb
          - evidence/01_effective_counts.ipynb
          - evidence/02_gap_intervals.ipynb
          - evidence/03_correlation_errors.ipynb
          - evidence/04_constraints.ipynb
          - evidence/05_certificate.ipynb
          - evidence/06_rules.ipynb
          - evidence/07_certify.ipynb
          - evidence/08_group_rates.ipynb
          - evidence/09_revealing.ipynb
          - evidence/10_overall_gaps.ipynb
      - section: Estimators
        contents:
          - estimators/00_parts.ipynb
          - estimators/01_review.ipynb
          - estimators/02_judge.ipynb
          - estimators/03_learners.ipynb
          - estimators/04_selection.ipynb
          - estimators/04a_adjuster.ipynb
          - estimators/05_default_network.ipynb
          - estimators/05a_shifted_network.ipynb
          - estimators/06_network_learner.ipynb
          - estimators/06a_scoring.ipynb
          - estimators/06b_adjusted_fit.ipynb
          - estimators/06c_fitting.ipynb
          - estimators/07_fair_model.ipynb
          - estimators/08_classifier.ipynb
          - estimators/09_regressor.ipynb
          - estimators/10_your_own.ipynb
          - estimators/11_estimators_package.ipynb
      - section: Reports and commands
        contents:
          - reporting/02_front_plots.ipynb
          - reporting/02a_page.ipynb
          - reporting/02b_record.ipynb
          - reporting/02c_audit_blocks.ipynb
          - reporting/02d_audit_result.ipynb
          - reporting/02e_auditing.ipynb
          - reporting/02f_trade_offs.ipynb
          - reporting/02g_wrapper_report.ipynb
          - reporting/03_report.ipynb
          - cli/00_program.ipynb
          - cli/01_files.ipynb
          - cli/02_models.ipynb
          - cli/02a_predict.ipynb
          - cli/03_audit.ipynb
          - cli/04_embed.ipynb
          - cli/05_cli_package.ipynb
          - package/01_init.ipynb
      - section: Experiments
        contents:
          - 05_pretrain.ipynb
          - 06_synthetic.ipynb
          - 07_adult.ipynb
          - 08_quadratic.ipynb
          - 09_compas.ipynb
          - 10_embeddings.ipynb
          - 11_ablations.ipynb
          - 12_certified.ipynb
          - 12a_verdicts.ipynb
          - 12b_adjusted.ipynb
          - 13_benchmarks.ipynb
