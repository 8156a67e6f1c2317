"""A verdict never rests on a guess. Each test is a kind of input that could be misread, with a count by hand."""

import html
import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import LogisticRegression

import fairgauss as fg
from experiments.learners import Leaning
from fairgauss.cli import main

pytestmark = pytest.mark.filterwarnings("ignore::fairgauss.FairGaussWarning")
RATIO = {"constraint": "demographic_parity_ratio", "bound": 0.8}
FOUR_FIFTHS = ["--constraint=demographic_parity_ratio", "--bound=0.8"]
N = 20_000
SEX = pd.Series(np.tile(["f", "m"], N // 2), name="sex")
RANK = np.random.default_rng(0).permutation(N // 2).repeat(2) / (N // 2)  # the same in both sexes


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def command(tmp_path, capsys, monkeypatch):
    """Run a command on a table, and return its status, what it printed and its errors."""
    monkeypatch.chdir(tmp_path)

    def command(name, table, *options):
        pd.DataFrame(table).to_csv("in.csv", index=False)
        return main([name, "in.csv", *options]), *capsys.readouterr()

    return command


def ratio_of(selected, by=SEX):
    rates = pd.Series(np.asarray(selected)).groupby(np.asarray(by)).mean()
    return rates.min() / rates.max()


@pytest.mark.parametrize(("good", "bad"), [("hired", "rejected"), (1, 2), (2, 1), (3, 5), ("a", "b")])
def test_a_positive_class_is_never_guessed(good, bad, command):
    decided = np.where(np.where(SEX == "f", 0.05, 0.15) > RANK, good, bad)
    X = np.c_[RANK]
    for ask in (
        lambda **named: fg.certify(decided, SEX, **RATIO, **named).gap,
        lambda **named: fg.audit_predictions(decided, SEX, **RATIO, **named).certificate.gap,
        lambda **named: fg.demographic_parity_ratio(decided, SEX, **named),
        lambda **named: fg.equal_opportunity_ratio([good] * N, decided, SEX, **named),
        lambda **named: ratio_of(fg.group_table(decided, SEX, **named).selection_rate, ["f", "m"]),
    ):
        with pytest.raises(ValueError, match="pos_label"):
            ask()
        assert ask(pos_label=good) == pytest.approx(1 / 3)
    for settings in (RATIO, {"selection_rate": 0.3}, {"constraint": "equal_opportunity"}):
        with pytest.raises(ValueError, match="pos_label"):
            fg.FairClassifier(model="trees", **settings).fit(X, decided, sensitive_features=SEX)
    status, _, error = command("audit", {"d": decided, "sex": SEX}, "--prediction=d", "--sensitive=sex", *FOUR_FIFTHS)
    assert status == 2 and "--pos-label" in error


def test_a_difference_needs_no_positive_class_and_its_audit_shows_both():
    decided = np.where(np.where(SEX == "f", 0.05, 0.15) > RANK, "hired", "rejected")
    audit = fg.audit_predictions(decided, SEX, bound=0.05)
    assert audit.certificate.gap == pytest.approx(0.1) and audit.certificate.positive_class is None
    assert audit.tables["sex"].impact_ratio_hired["f"] == pytest.approx(1 / 3)
    assert "impact_ratio" not in audit.tables["sex"] and "demographic_parity_ratio" not in audit.gaps.index


@pytest.fixture
def loans(rng):
    """A risk, which is higher for women, and who repaid."""
    risk = expit(rng.normal(np.where(SEX == "f", 0, -1)))
    return risk, np.where(rng.random(N) < risk, "defaulted", "repaid")


@pytest.mark.parametrize("cut", [{"threshold": 0.2}, {"selection_rate": 0.25}, {}])
def test_a_risk_is_refused_until_its_direction_is_stated(cut, loans):
    risk, outcome = loans
    selected = risk < cut.get("threshold", np.sort(risk)[N // 4] if cut else 0.5)
    options = {"pos_label": "repaid", **cut}
    for ask in (fg.certify, lambda *data, **named: fg.audit_predictions(*data, **named).certificate):
        with pytest.raises(ValueError, match="lower_is_better=True"):
            ask(risk, SEX, y_true=outcome, **RATIO, **options)
        certificate = ask(risk, SEX, y_true=outcome, lower_is_better=True, **RATIO, **options)
        assert certificate.gap == pytest.approx(ratio_of(selected)) and certificate.status == "not_met"
        assert np.array_equal(risk < certificate.threshold, selected) and "Scores under" in certificate.verdict
    with pytest.raises(ValueError, match="lower_is_better=True"):
        fg.equal_opportunity_ratio(outcome, risk, SEX, **options)
    with pytest.raises(ValueError, match="leave out lower_is_better"):
        fg.certify(1 - risk, SEX, y_true=outcome, lower_is_better=True, **RATIO, **options)
    assert fg.demographic_parity_ratio(risk, SEX, lower_is_better=True, **cut) == pytest.approx(ratio_of(selected))
    table = fg.audit_predictions(risk, SEX, y_true=outcome, lower_is_better=True, **options).tables["sex"]
    assert table.precision["m"] == pytest.approx(np.mean(outcome[selected & (SEX == "m")] == "repaid"))
    assert table.scoring_rate["m"] > 0.6 and table.calibration_error.max() < 0.02


def test_a_flag_for_the_bad_outcome_is_a_risk_too(loans):
    risk, outcome = loans
    options = {"y_true": outcome == "repaid", **RATIO}
    with pytest.raises(ValueError, match="lower_is_better"):
        fg.certify(risk > 0.2, SEX, **options)
    assert fg.certify(risk > 0.2, SEX, lower_is_better=True, **options).gap == pytest.approx(ratio_of(risk <= 0.2))
    assert fg.certify(risk > 0.2, SEX, lower_is_better=False, **options).gap == pytest.approx(ratio_of(risk > 0.2))


@pytest.mark.parametrize(("units", "labelled"), [(1, True), (1, False), (100, True), (100, False)])
def test_a_column_of_risks_is_adjusted_in_its_own_direction(units, labelled, loans, tmp_path):
    table = pd.DataFrame({"risk": (units * loans[0]).round(2 if units == 1 else 0), "sex": SEX})
    y = loans[1] if labelled else None
    settings = {"threshold": 0.3 * units, "pos_label": "repaid", "use_attribute": True, "random_state": 0, **RATIO}
    model = fg.FairClassifier(model=fg.ScoreColumn("risk", lower_is_better=True), **settings)
    certificate = model.fit(table, y, sensitive_features="sex").certificate_
    held_out = table.iloc[model.certificate_rows_]
    assert certificate.baseline_gap == pytest.approx(ratio_of(held_out.risk < 0.3 * units, held_out.sex))
    model.save(tmp_path / "model")
    approved = fg.load(tmp_path / "model").predict(table) == "repaid"
    assert certificate.status == "met" and ratio_of(approved) > 0.8 and table.risk[approved].max() < 0.6 * units
    assert np.array_equal(approved, model.adjusted_scores(table) < 0.3 * units)
    assert "the scores under it are selected" in fg.render_report(model, table, y, sensitive_features="sex")
    if labelled:
        with pytest.raises(ValueError, match="lower_is_better=True"):
            model.set_params(model=fg.ScoreColumn("risk")).fit(table, y, sensitive_features="sex")


def test_the_commands_take_a_risk(loans, command):
    table = {"risk": loans[0], "outcome": loans[1], "sex": SEX}
    rule = ["--sensitive=sex", "--target=outcome", "--pos-label=repaid", "--threshold=0.2", *FOUR_FIFTHS]
    assert "--lower-is-better" in command("audit", table, "--prediction=risk", *rule)[2]
    status, printed, _ = command("audit", table, "--prediction=risk", *rule, "--lower-is-better", "--json")
    assert status == 3 and json.loads(printed)["certificate"]["gap"] == pytest.approx(ratio_of(loans[0] < 0.2))
    assert command("adjust", table, "--score=risk", *rule, "--lower-is-better", "--use-attribute", "--out=m")[0] == 0
    assert fg.load("m").predict(pd.DataFrame({"risk": [0.01, 0.9], "sex": "f"})).tolist() == ["repaid", "defaulted"]


def test_every_positive_class_counts_and_other_options_are_given_once(command):
    action = np.select([RANK < 0.3, (RANK < 0.6) & (SEX == "m")], [2, 1], 3)
    table = {"action": action, "sex": SEX, "rank": RANK}
    both = ["--sensitive=sex", "--pos-label=1", "--pos-label=2", *FOUR_FIFTHS]
    status, printed, _ = command("audit", table, "--prediction=action", "--ignore=rank", *both, "--json")
    assert status == 3 and json.loads(printed)["certificate"]["gap"] == pytest.approx(0.5)
    assert fg.demographic_parity_ratio(action, SEX, pos_label=[1, 2]) == pytest.approx(0.5)
    command("fit", table, "--target=action", "--model=trees", "--out=m", *both)
    assert fg.load("m").classes_.tolist() == ["1 or 2", "3"]
    for again in ("--bound=0.9", "--confidence=0.9 --confidence=0.8", "--constraint=score_parity"):
        with pytest.raises(SystemExit, match="2"):
            command("audit", table, "--prediction=action", *both, *again.split())


@pytest.mark.parametrize("checked", [False, True])
def test_a_row_counts_for_every_attribute_that_it_has(checked, rng):
    race = rng.choice(["a", "b", None], N, p=[0.3, 0.3, 0.4])
    selected = np.where(pd.isna(race) & (SEX == "f"), 0.02, 0.4) > RANK
    people = pd.DataFrame({"sex": SEX, "race": race})
    certificate = fg.certify(selected, fg.check_attribute(people) if checked else people, **RATIO)
    assert certificate.status == "not_met" and certificate.gap == pytest.approx(ratio_of(selected))
    X = pd.DataFrame({"score": np.where(selected, 0.9, 0.1)})
    model = fg.FairClassifier(model=fg.ScoreColumn("score"), random_state=0, **RATIO).fit(X, sensitive_features=people)
    assert model.certificate_.baseline_gap < 0.7


def test_unknown_rows_that_break_the_bound_block_met(command):
    region = np.where(np.arange(N) % 10 == 0, None, SEX)
    selected = np.where(pd.isna(region), 0.05, 0.4) > RANK
    certificate = fg.certify(selected, region, **RATIO)
    assert (certificate.status, certificate.judged_status) == ("undecided", "met")
    assert "2,000 unknown rows" in certificate.verdict and "ignore_unknown=True" in certificate.verdict
    assert fg.certify(selected, region, ignore_unknown=True, **RATIO).status == "met"
    assert fg.certify(RANK < 0.4, region, **RATIO).status == "met"
    age = np.where(pd.isna(region), np.nan, np.linspace(18, 80, N))
    assert fg.certify(selected, age, bound=0.1, constraint="distance_correlation").status == "undecided"

    table = {"selected": selected, "region": pd.Series(region).fillna("NA")}
    audit = ["--prediction=selected", "--sensitive=region", *FOUR_FIFTHS]
    assert command("audit", table, *audit, "--out=audit")[0] == 3
    with open("audit/audit.json") as figures, open("audit/report.html", encoding="utf-8") as page:
        figures, page = json.load(figures), html.unescape(page.read())
    assert figures["unknown_rates"]["region"]["(unknown)"]["selection_rate"] == pytest.approx(selected[::10].mean())
    assert all(note in page for note in figures["notes"]) and "'NA' in column 'region'" in figures["notes"][0]
    assert command("audit", table, *audit, "--ignore-unknown")[0] == 0
    assert "Status: not_met" in command("audit", table, *audit, "--keep=NA")[1]


@pytest.mark.parametrize("constraint", ["demographic_parity", "score_parity", "distance_correlation"])
def test_many_whole_numbers_must_be_declared(constraint):
    code = pd.Series(np.arange(N) % 25, name="code")
    selected = (RANK < 0.3) & (code != 12)
    for ask in (fg.certify, fg.audit_predictions):
        with pytest.raises(ValueError, match="attribute_kinds={'code': 'category'}"):
            ask(selected, code, bound=0.05, constraint=constraint)
    with pytest.raises(ValueError, match="attribute_kinds"):
        fg.FairRegressor(model="trees").fit(np.c_[RANK], RANK, sensitive_features=code)
    certificate = fg.certify(selected, code, bound=0.05, attribute_kinds="category")
    assert certificate.status == "not_met" and certificate.gap == pytest.approx(selected.groupby(code).mean().max())


def test_a_quantity_is_judged_in_bands(rng):
    age = pd.Series(rng.normal(45, 10, N), name="age")
    score = np.where(age > 60, 0.9, 1) * RANK
    certificate = fg.certify(score, age, bound=0.05, threshold=0.9)
    edges = certificate.findings[0].bands["age"]
    assert edges == pytest.approx(np.quantile(age, [0.05, 0.2, 0.4, 0.6, 0.8, 0.95]), abs=0.02)
    rates = pd.Series(score >= 0.9).groupby(np.digitize(age, edges)).mean()
    assert certificate.status == "not_met" and certificate.gap == pytest.approx(np.ptp(rates))
    assert f"{edges[0]:.6g}" in certificate.verdict and "nothing is claimed inside a band" in certificate.verdict
    assert fg.certify(score, age, threshold=0.9, **RATIO).gap == pytest.approx(rates.min() / rates.max())


def test_a_classifier_balances_the_bands_of_a_quantity(rng, tmp_path):
    old, new = (pd.DataFrame({"age": rng.uniform(18, 80, N), "skill": rng.normal(size=N)}) for _ in range(2))
    old, new = (each.assign(score=expit(each.skill - (each.age - 50) / 15)) for each in (old, new))
    model = fg.FairClassifier(0.25, model=fg.ScoreColumn("score"), use_attribute=True, random_state=0)
    assert model.fit(old, sensitive_features="age").certificate_.status == "met"
    model.save(tmp_path / "model")
    bands = np.digitize(new.age, model.certificate_.findings[0].bands["age"])
    assert (
        np.ptp(pd.Series(fg.load(tmp_path / "model").predict(new)).groupby(bands).mean())
        < 0.25
        < model.certificate_.baseline_gap
    )


def test_columns_with_one_name_and_codes_in_two_forms():
    other = pd.Series(np.arange(N) // 2 % 2, name="sex")
    for q in ([SEX, other], pd.concat([SEX, other], axis=1)):
        with pytest.raises(ValueError, match="more than one column called 'sex'"):
            fg.demographic_parity_difference(SEX == "f", q)
    mixed = np.tile(np.array([1, 2, "1", "2.0"], object), N // 4)
    assert fg.certify(RANK < 0.3, mixed, bound=0.05).group_sizes == {"1": N // 2, "2": N // 2}


@pytest.mark.parametrize("scores", [40_000 + 30_000 * (SEX == "m") + RANK, RANK - 0.5, np.ceil(10 * RANK)])
def test_scores_that_are_not_probabilities_need_a_cutoff(scores):
    for metric in (fg.demographic_parity_difference, fg.demographic_parity_ratio, fg.group_table):
        with pytest.raises(ValueError, match="Pass threshold or selection_rate"):
            metric(scores, SEX)


@pytest.mark.parametrize("form", [lambda p: p, lambda p: 1 - p, lambda p: np.c_[1 - p, p]])
def test_an_unstated_cutoff_that_treats_everyone_alike_gives_no_verdict(form):
    scores = RANK * np.where(SEX == "f", 0.02, 0.05)
    scores[0] = 0.6
    for ask in (fg.certify, fg.audit_predictions):
        with pytest.raises(ValueError, match="No cutoff was stated"):
            ask(form(scores), SEX, bound=0.05)
    assert fg.certify(form(scores), SEX, bound=0.05, threshold=0.5).status == "met"
    assert fg.certify(form(scores), SEX, bound=0.05, constraint="score_parity").status == "not_met"


def test_nor_does_it_in_a_fit(rng):
    table = pd.DataFrame({"score": RANK * np.where(SEX == "f", 0.02, 0.05), "sex": SEX})
    y = rng.random(N) < table.score
    with pytest.raises(ValueError, match="No cutoff was stated"):
        fg.FairClassifier(0.05, model=fg.ScoreColumn("score")).fit(table, y, sensitive_features="sex")
    certificate = fg.FairClassifier(0.05, model="trees").fit(table, y, sensitive_features="sex").certificate_
    assert certificate.status == "undecided" and "No cutoff was stated" in certificate.verdict


def test_grades_are_not_taken_for_classes(command):
    grade = 1 + np.floor(10 * np.where(SEX == "f", RANK**1.5, RANK))
    with pytest.raises(ValueError, match="threshold.*as_classes=True"):
        fg.certify(grade, SEX, bound=0.13)
    assert fg.certify(grade, SEX, bound=0.13, as_classes=True).status == "met"
    labelled = fg.certify(grade, SEX, y_true=grade[::-1], bound=0.13)
    assert labelled.status == "undecided" and "If they are grades" in labelled.verdict
    assert fg.certify(np.floor(3 * RANK), SEX, y_true=np.arange(N) % 3, bound=0.05).status == "met"
    table = {"grade": grade.astype(int), "sex": SEX, "rank": RANK}
    assert "--task" in command("fit", table, "--target=grade", "--sensitive=sex", "--out=m")[2]
    assert command("audit", table, "--prediction=grade", "--sensitive=sex", "--bound=0.13", "--as-classes")[0] == 0


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"bound": 0.8}, "demographic_parity_ratio"),
        ({"bound": 0.51, "constraint": "score_parity"}, "demographic_parity_ratio"),
        ({"bound": 0.2, "constraint": "demographic_parity_ratio"}, "four-fifths rule is bound=0.8"),
        ({"bound": 0.1, "confidence": 0.05}, "Did you mean 0.95"),
    ],
)
def test_a_setting_that_would_pass_anything_is_refused(settings, message):
    for ask in (fg.certify, fg.audit_predictions):
        with pytest.raises(ValueError, match=message):
            ask(RANK, SEX, **settings)
    with pytest.raises(ValueError, match=message):
        fg.FairClassifier(model="trees", **settings).fit(np.c_[RANK], RANK > 0.5, sensitive_features=SEX)


def test_a_collapsed_model_does_not_exit_with_0(command):
    table = {"nobody": 0, "sex": SEX[:4000], "male": SEX[:4000] == "m", "clue": (SEX[:4000] == "m") + RANK[:4000]}
    assert command("audit", table, "--prediction=nobody", "--sensitive=sex", "--bound=0.1", "--out=audit")[0] == 3
    with open("audit/report.html", encoding="utf-8") as page:
        assert "<h2>The bound is met, but the model has collapsed" in page.read()
    assert command("fit", table, "--target=male", "--sensitive=sex", "--model=trees", "--out=m")[0] == 3


def panel(rng, rows=10):
    people = pd.DataFrame({"skill": rng.normal(size=500), "pay": rng.integers(20, 90, 500), "sex": SEX[:500]})
    people["person"] = rng.permutation(500)
    people["y"] = rng.random(500) < expit(2 * people.skill)
    table = people.loc[people.index.repeat(rows)].reset_index(drop=True)
    return table.assign(month=table.groupby("person").cumcount())


@pytest.mark.parametrize(
    "disguise",
    [
        lambda table, rng: table,
        lambda table, rng: table.drop(columns="person"),
        lambda table, rng: table.drop(columns=["person", "month"]),
        lambda table, rng: table.assign(person=np.arange(len(table))),
        lambda table, rng: table.assign(skill=rng.normal(table.skill), pay=0, person="P" + table.person.astype(str)),
        lambda table, rng: table.assign(y=rng.random(len(table)) < expit(table.skill)).drop(columns="person"),
    ],
    ids=["identifier and month", "month", "exact", "row number", "changing features", "changing outcome"],
)
@pytest.mark.parametrize("uneven", [False, True])
def test_one_persons_rows_are_kept_together(disguise, uneven, rng):
    whole = panel(rng, rng.integers(1, 12, 500) if uneven else 10).sample(frac=1, random_state=0)
    table = disguise(whole, rng)
    X = table.drop(columns="y")
    model = fg.FairClassifier(0.1, model=Leaning([0]), random_state=0).fit(X, table.y, sensitive_features="sex")
    held_out = np.isin(np.arange(len(X)), model.certificate_rows_)
    assert not set(whole.person[held_out]) & set(whole.person[~held_out])
    assert model.certificate_.status == "undecided" and "500 clusters" in model.certificate_.notes[0]
    audit = fg.audit_predictions(whole.skill > 0, X.sex, X=X.drop(columns="sex"), bound=0.1)
    assert audit.certificate.n_clusters == 500
    independent = fg.audit_predictions(whole.skill > 0, X.sex, X=X, bound=0.1, clusters=np.arange(len(X)))
    assert independent.certificate.n_clusters is None


def test_a_decimal_comma_does_not_make_an_identifier(rng):
    sex, person = np.arange(1200) % 2, np.arange(1200) % 400
    proxy = [f"{value:.3f}".replace(".", ",") for value in rng.normal(0.2 + 0.6 * sex, 0.05)]
    numbered = [f"{1000 + each:,}" for each in person]
    decided = (rng.random(400) < 0.4)[person]
    audits = [fg.audit_predictions(decided, sex, X=pd.DataFrame({"x": x}), bound=0.1) for x in (proxy, numbered)]
    assert [audit.certificate.n_clusters for audit in audits] == [None, 400]


def test_repeats_that_chance_explains_are_not_clusters(rng):
    adult = fg.load_adult()
    inactive = (rng.random(N) < 0.4)[:, None]
    tables = [
        (adult[["age", "education", "education-num", "relationship", "marital-status"]], adult.sex, adult.income),
        (pd.DataFrame(rng.integers(0, 6, (N, 4))), SEX, RANK > 0.5),
        (pd.DataFrame(rng.lognormal(size=(N, 4)) * ~inactive).assign(age=rng.integers(18, 80, N)), SEX, RANK > 0.5),
        (pd.DataFrame({"clue": rng.normal(5 * (SEX == "m")).round(2), "b": rng.normal(size=N)}), SEX, RANK > 0.5),
    ]
    for X, sex, y in tables:
        assert fg.audit_predictions(y, sex, y_true=y, X=X, bound=0.1).certificate.n_clusters is None


def test_a_model_on_its_own_training_rows_is_undecided(rng):
    X = pd.DataFrame({"skill": rng.normal(size=8000), "clue": rng.normal(SEX[:8000] == "m")})
    merit = X.skill + X.clue + rng.logistic(size=8000)
    forest = RandomForestClassifier(30, random_state=0).fit(X, merit > 0)
    model = fg.FairClassifier(0.05, "equalized_odds", model=forest, prefit=True, random_state=0)
    certificate = model.fit(X, merit > 0, sensitive_features=SEX[:8000]).certificate_
    assert certificate.status == "undecided" and "certificate_rows" in certificate.verdict
    vouched = model.fit(X, merit > 0, sensitive_features=SEX[:8000], certificate_rows=np.arange(2000))
    assert vouched.certificate_.status == "met"
    column = fg.FairClassifier(0.05, "equalized_odds", model=fg.ScoreColumn("p"), random_state=0)
    column.fit(X.assign(p=forest.predict_proba(X)[:, 1]), merit > 0, sensitive_features=SEX[:8000])
    assert "trained on them" in column.certificate_.verdict
    regressor = fg.FairRegressor(0.5, model=RandomForestRegressor(10).fit(X, merit), prefit=True)
    assert "trained on them" in regressor.fit(X, merit, sensitive_features=SEX[:8000]).certificate_.verdict


def test_training_a_fitted_model_further_does_not_change_what_was_certified():
    X = np.c_[RANK, SEX == "m"]
    own = LogisticRegression().fit(X[:, :1], RANK > 0.5)
    model = fg.FairClassifier(0.1, model=own, prefit=True).fit(X[:, :1], sensitive_features=SEX)
    before = model.predict(X[:, :1])
    own.fit(X[:, :1], RANK < 0.1)
    assert np.array_equal(model.predict(X[:, :1]), before)


def test_there_is_one_idea_of_a_small_group():
    q = np.repeat(["a", "b", "c"], [25, 175, 200])
    audit = fg.audit_predictions(
        np.r_[np.arange(25) < 20, np.arange(175) < 77, np.arange(200) < 100], {"q": q}, **RATIO
    )
    assert audit.tables["q"].impact_ratio.tolist() == pytest.approx([1, 0.55, 0.625])
    assert audit.certificate.gap == pytest.approx(0.55)
    q = np.repeat(["a", "b", "c"], [3000, 3000, 10])
    for least, gap, small in [(None, 0, ["c"]), (20, 0, ["c"]), (5, 0.7, [])]:
        audit = fg.audit_predictions((np.arange(6010) % 10 < 3) | (q == "c"), {"q": q}, bound=0.1, min_group_size=least)
        assert audit.gaps.value["demographic_parity_difference"] == audit.certificate.gap == pytest.approx(gap)
        assert list(audit.tables["q"].query("small").index) == audit.certificate.small_groups == small


def test_few_clusters_widen_an_interval_at_its_own_level():
    person = np.arange(20).repeat(20)
    table = fg.audit_predictions(person % 2, {"q": person < 10}, clusters=person, confidence=0.99).tables["q"]
    assert (table.selection_rate_low <= 0.0625).all()


@pytest.mark.parametrize("spelt", ["1.0", "1", "code=1.00", "01"])
def test_a_reference_is_found_as_the_file_spells_it(spelt, command):
    table = {"code": np.where(SEX == "f", "1.0", "2.0"), "selected": np.where(SEX == "f", 0.2, 0.4) > RANK}
    printed = command("audit", table, "--prediction=selected", "--sensitive=code", "--reference", spelt, "--json")[1]
    assert json.loads(printed)["tables"]["code"]["2"]["impact_ratio"] == pytest.approx(2)
