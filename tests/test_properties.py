"""Properties of every model, on seeded random tables."""

import numpy as np
import pytest
from conftest import START
from families import all_families
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import is_classifier
from tables import blobs, with_gaps

import bayesrule as br
from bayesrule.kernels.backend import use_backend

# EM over gaps stops at a tolerance, so two routes to one model agree to this and no further.
CLOSE = {"rtol": 1e-6, "atol": 1e-6}

tables = st.fixed_dictionaries(
    {
        "n": st.integers(40, 150),
        "d": st.integers(1, 9),
        "k": st.integers(2, 5),
        "seed": st.integers(0, 2**16),
        "gaps": st.sampled_from([0, 0.1]),
    }
)


def for_random_tables(test):
    return settings(max_examples=6)(given(table=tables)(test))


MODELS = [family for family in all_families() if hasattr(family.prototype, "score_samples")]


@pytest.fixture(params=MODELS, ids=lambda family: family.name)
def family(request):
    if reason := request.param.exempt.get(request.function.__name__.removeprefix("test_")):
        pytest.skip(reason)
    return request.param


def draw(family, n, d, k, seed, gaps):
    """Training rows and labels, and some other rows to score."""
    X, y = blobs(n + 20, min(d, family.most_columns), k, seed)
    X = family.prepare(X)
    X = with_gaps(X, gaps, seed) if gaps and family.takes_gaps else X
    return X[:n], y[:n], X[n:]


def answers(model, X):
    return model.predict_proba(X) if is_classifier(model) else model.score_samples(X)


@for_random_tables
def test_backends_agree(family, native, table):
    X, y, queries = draw(family, **table)
    use_backend("numpy")
    expected = answers(family.make().fit(X, y), queries)
    use_backend("native", native)
    tolerance = CLOSE if table["gaps"] else {"rtol": 1e-10, "atol": 1e-10}
    assert_allclose(answers(family.make().fit(X, y), queries), expected, **tolerance)


@for_random_tables
def test_row_order(family, table):
    X, y, queries = draw(family, **table)
    order = np.random.default_rng(0).permutation(len(X))
    expected = answers(family.make().fit(X, y), queries)
    assert_allclose(answers(family.make().fit(X[order], y[order]), queries), expected, **CLOSE)


@for_random_tables
def test_weights_are_copies(family, table):
    X, y, queries = draw(family, **table)
    copies = np.random.default_rng(0).integers(4, size=len(X))
    expected = answers(family.make().fit(X.repeat(copies, axis=0), y.repeat(copies)), queries)
    assert_allclose(answers(family.make().fit(X, y, copies), queries), expected, **CLOSE)


@for_random_tables
def test_units(family, table):
    X, y, queries = draw(family, **table)
    units = 10 ** np.random.default_rng(0).uniform(-8, 8, X.shape[1])
    model, scaled = family.make().fit(X, y), family.make().fit(X * units, y)
    found, expected = answers(scaled, queries * units), answers(model, queries)
    if not is_classifier(model) and all(each is None for each in model._model.schema.categories):
        found += ~np.isnan(queries) @ np.log(units)
    assert_allclose(found, expected, **CLOSE)


@pytest.mark.skipif(START["backend"] != "native", reason="a promise of the C++ core")
@for_random_tables
def test_batching_and_threads_change_no_bit(family, table):
    X, y, queries = draw(family, **table)
    one, many = family.make(n_jobs=1).fit(X, y), family.make(n_jobs=3).fit(X, y)
    alone = np.concatenate([answers(one, row[None]) for row in queries])
    together = answers(many, np.concatenate([queries] * 300))
    assert_array_equal(together, np.concatenate([alone] * 300))


@for_random_tables
def test_save_and_load(family, tmp_path, table):
    X, y, queries = draw(family, **table)
    model = family.make().fit(X, y)
    model.save(tmp_path / "model.npz")
    assert_array_equal(answers(br.load(tmp_path / "model.npz"), queries), answers(model, queries))


@for_random_tables
def test_posteriors_are_distributions(family, table):
    X, y, queries = draw(family, **table)
    model = family.make().fit(X, y)
    if not is_classifier(model):
        assert np.all(model.score_samples(queries) < np.inf)
        return
    proba = model.predict_proba(queries)
    assert proba.min() >= 0
    assert_allclose(proba.sum(axis=1), 1, rtol=1e-13)


@pytest.mark.parametrize("density", [br.Gaussian, br.GaussianMixture, br.Parzen])
def test_a_large_draw_repeats_no_row_and_ignores_the_threads(density):
    fitted = density().fit(blobs(100, 4, 2, seed=0)[0])
    drawn = fitted.set_params(n_jobs=1).sample(100_001, 0)
    assert_array_equal(fitted.set_params(n_jobs=3).sample(100_001, 0), drawn)
    assert len(np.unique(drawn[:, 0])) == len(drawn)
    assert fitted.sample(0).shape == (0, 4)
