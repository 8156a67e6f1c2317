"""The public names. `lazy_loader` reads this list, and so do editors and type checkers."""

from . import metrics as metrics
from .data.attributes import check_attribute as check_attribute
from .data.checks import FairGaussWarning as FairGaussWarning
from .data.datasets import (
    adult_split as adult_split,
    load_adult as load_adult,
    load_compas as load_compas,
    make_linear as make_linear,
    make_quadratic as make_quadratic,
)
from .data.tally import tally as tally
from .reviewing.result import ModelReview as ModelReview
from .reviewing.review import review as review
from .embeddings.audit import audit_embedding as audit_embedding, trustworthiness as trustworthiness
from .embeddings.autoencoder import FairAutoencoder as FairAutoencoder
from .embeddings.discrepancy import (
    group_mmd as group_mmd,
    median_bandwidth as median_bandwidth,
    mmd as mmd,
    mmd_floor as mmd_floor,
)
from .embeddings.eraser import FairEraser as FairEraser
from .embeddings.pca import FairPCA as FairPCA
from .embeddings.repair import repair_embedding as repair_embedding
from .embeddings.tsne import FairTSNE as FairTSNE
from .estimators.classifier import FairClassifier as FairClassifier
from .estimators.learners import Learner as Learner
from .estimators.regressor import FairRegressor as FairRegressor
from .data.group_probabilities import GroupProbabilities as GroupProbabilities
from .evidence.amounts import MeanErrorParity as MeanErrorParity, MeanRatio as MeanRatio
from .evidence.constraints import (
    ErrorRateParity as ErrorRateParity,
    FalsePositiveRateParity as FalsePositiveRateParity,
    PrecisionParity as PrecisionParity,
    RecallFloor as RecallFloor,
)
from .reporting.monitoring import RunningAudit as RunningAudit, monitor as monitor
from .reporting.probable_audit import ProbabilityAudit as ProbabilityAudit
from .evidence.certificate import Certificate as Certificate
from .evidence.certifying import certify as certify
from .evidence.constraints import (
    DemographicParity as DemographicParity,
    DemographicParityRatio as DemographicParityRatio,
    DistanceCorrelation as DistanceCorrelation,
    EqualizedOdds as EqualizedOdds,
    EqualOpportunity as EqualOpportunity,
    EqualOpportunityRatio as EqualOpportunityRatio,
    ScoreParity as ScoreParity,
)
from .evidence.measures import Constraint as Constraint
from .evidence.findings import Finding as Finding
from .evidence.rules import Rule as Rule
from .evidence.scored_rows import ScoredRows as ScoredRows
from .flows.diagnostics import diagnose_flow as diagnose_flow
from .flows.fitting import (
    fit_and_freeze as fit_and_freeze,
    fit_and_freeze_joint as fit_and_freeze_joint,
    freeze_flow as freeze_flow,
    is_fully_frozen as is_fully_frozen,
)
from .flows.information import flow_mutual_information as flow_mutual_information
from .flows.layers import (
    GaussianizationFlow as GaussianizationFlow,
    Householder as Householder,
    MixtureCDFGaussianization as MixtureCDFGaussianization,
    make_gaussianization_flow as make_gaussianization_flow,
)
from .metrics.correlation import distance_correlation as distance_correlation, pearson_corr as pearson_corr
from .metrics.gaps import (
    demographic_parity_difference as demographic_parity_difference,
    equal_opportunity_difference as equal_opportunity_difference,
    equalized_odds_difference as equalized_odds_difference,
    ks_gap as ks_gap,
)
from .metrics.intervals import bootstrap_interval as bootstrap_interval
from .metrics.ratios import (
    demographic_parity_ratio as demographic_parity_ratio,
    equal_opportunity_ratio as equal_opportunity_ratio,
    group_table as group_table,
)
from .metrics.scorers import fairness_scorer as fairness_scorer
from .penalties.attribute_probes import fit_attribute_probe as fit_attribute_probe
from .penalties.dependence import DependenceLoss as DependenceLoss
from .penalties.formulas import g_tc as g_tc
from .penalties.gaussianized import (
    GaussianizedMutualInfoLoss as GaussianizedMutualInfoLoss,
    GaussianizedTotalCorrelationLoss as GaussianizedTotalCorrelationLoss,
    GaussianizedXCovLoss as GaussianizedXCovLoss,
)
from .penalties.kernels import (
    CKALoss as CKALoss,
    GaussianizedHSICLoss as GaussianizedHSICLoss,
    HSICLoss as HSICLoss,
    MMDLoss as MMDLoss,
)
from .penalties.probes import fit_probe as fit_probe
from .postprocessing.own_models import ScoreColumn as ScoreColumn
from .reporting.audit_result import PredictionAudit as PredictionAudit
from .reporting.front_plots import (
    plot_frontier as plot_frontier,
    plot_fronts as plot_fronts,
    plot_penalties as plot_penalties,
)
from .reporting.group_plots import plot_embeddings as plot_embeddings, plot_scores as plot_scores
from .reporting.prediction_audit import audit_predictions as audit_predictions
from .reporting.report import render_report as render_report
from .search.bisection import (
    Algorithm1 as Algorithm1,
    LogSearch as LogSearch,
    SearchResult as SearchResult,
    Status as Status,
)
from .loading import load as load
from .storage.table_files import read_table as read_table
from .training.fronts import compare_penalties as compare_penalties, pareto_front as pareto_front
from .training.sweeping import sweep as sweep
from .training.wrapper import FairModelWrapper as FairModelWrapper
from .estimators.objectives import Payoff as Payoff

__version__: str
