"""The tests that fail because the product is wrong. Each is strict: once its fault is mended, its line must go."""

from fnmatch import fnmatchcase

import pytest

# A reason, and patterns for the tests that it fails. A test is named as `function:parameters`.
KNOWN = {
    "top_k puts places in lists where the scores were": [
        "test_the_figure_*:*-score_parity-*top_k*",
        "test_the_figure_*:*-distance_correlation-*top_k*",
        "test_the_figure_*:*-mean_*top_k*",
        "test_the_quoted_*:*-score_parity-*top_k*",
        "test_the_quoted_*:*-distance_correlation-*top_k*",
        "test_the_quoted_*:*-mean_*top_k*",
        "test_an_audits_table_*top_k*",
        "test_leaving_out_*:audit-mean_ratio-reference-top_k",
        "test_a_broken_bound_*:audit-mean_ratio-reference-top_k",
        "test_a_*_beside_top_k_*",
    ],
    "Measures on scores ignore the positive class and lower_is_better": [
        "test_the_figure_*:certify-mean_ratio-pos_label-decisions",
        "test_the_quoted_*:certify-mean_ratio-pos_label-decisions",
        "test_leaving_out_*:certify-mean_ratio-pos_label-decisions",
        "test_names_*:certify-mean_ratio-pos_label-decisions",
        "test_the_figure_*:certify-score_parity-pos_label-classes",
        "test_leaving_out_*:certify-score_parity-pos_label-classes",
        "test_the_figure_*:score_column-score_parity-pos_label-classes",
        "test_the_figure_*:wrapper-mean_ratio-*pos_label*",
        "test_the_quoted_*:wrapper-mean_ratio-*pos_label*",
        "test_a_refusal_*:certify-mean_ratio-lower_is_better",
        "test_a_refusal_*:certify-mean_error_parity-pos_label",
        "test_a_ratio_of_means_*:names",
        "test_a_ratio_of_means_*:pos_label",
        "test_a_ratio_of_means_*:lower_is_better",
    ],
    "A monitor of equalized odds always quotes the true-positive rates": [
        "test_the_quoted_*:monitor_command-equalized_odds-reference-columns",
        "test_a_monitor_quotes_the_rates_that_differ",
    ],
    "With a reference group, the rate that is quoted is the widest between any two groups": [
        "test_the_quoted_*:certify-equalized_odds-reference-classes",
        "test_the_quoted_*:trees-equalized_odds-sample_weight-reference",
    ],
    "Whatever needs one positive class is called a ratio": [
        "test_a_refusal_*:monitor*-classes",
        "test_a_refusal_*:certify-demographic_parity_ratio-classes",
        "test_a_refusal_*:certify-equal_opportunity_ratio-classes",
        "test_a_refusal_*:certify-recall_floor-classes",
        "test_a_refusal_*:certify-false_positive_rate_parity-classes",
        "test_a_refusal_*:certify-precision_parity-classes",
        "test_a_refusal_*:certify-*-classes-probabilities",
    ],
    "top_k refuses classes, or several columns, without naming itself": [
        "test_a_refusal_*:certify-*-top_k-decisions",
        "test_a_refusal_*:certify-*-top_k-classes",
    ],
    "Reweighting refuses a measure on scores without naming it": [
        "test_a_refusal_*:reweighted-score_parity",
        "test_a_refusal_*:reweighted-distance_correlation",
        "test_a_refusal_*:reweighted-mean_ratio",
    ],
    "A rule on scores switches off a recall floor": [
        "test_a_slack_rule_leaves_a_recall_floor_in_force",
        "test_a_slack_rule_in_either_place_*:trees-recall_floor",
        "test_a_slack_rule_in_either_place_*:score_column-recall_floor",
        "test_a_slack_rule_in_either_place_*:network-recall_floor",
    ],
    "A recall floor that selection_rate rules out gives a model that selects everyone": [
        "test_a_fit_keeps_*:trees-recall_floor-selection_rate",
    ],
    "A ratio of positive amounts is refused once the fit's own network predicts under 0": [
        "test_*:network_regressor-mean_ratio-sample_weight-clusters",
    ],
    "The network trains every rule under the first one's criterion": ["test_the_network_trains_each_rule_*"],
    "A rate of one's own is measured as its base class's": ["test_a_subclass_that_names_a_new_rate_*"],
    "With no candidate within the bound, the constant model is kept": ["test_a_rule_that_nothing_meets_*"],
    "The outcome rate and the mean score are about opposite classes": ["test_a_table_of_risks_*"],
}


@pytest.fixture(autouse=True)
def known_failure(request):
    """Expect a test to fail if `KNOWN` lists it. A module of tests imports this."""
    name = request.node.name.removesuffix("]").replace("[", ":")
    for reason, patterns in KNOWN.items():
        if any(fnmatchcase(name, pattern) for pattern in patterns):
            request.applymarker(pytest.mark.xfail(reason=reason, strict=True))
            return
