"""Arrays, frames and labels of every kind give the results of the plain numbers in them."""

from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import bayesrule as br
from bayesrule.kernels.distinct import distinct_integers, number_items
from bayesrule.kernels.rows import Rows

N = 2000
RNG = np.random.default_rng(0)
Y = RNG.integers(3, size=N)
CODES = np.where(RNG.random(N) < 0.1, np.nan, (Y + RNG.integers(2, size=N)) % 4)
WORDS = ["zebra", "", "é, \n", "a long word " * 3]


def cells(values, gap=None):
    return [gap if np.isnan(code) else values[int(code)] for code in CODES]


def masked(values):
    return np.ma.array(np.array(cells(values, values[0])), mask=np.isnan(CODES))[:, None]


def pandas(values, dtype):
    return pd.DataFrame({"x": pd.Series(cells(values), dtype=dtype)})


def polars(values, dtype):
    return pl.DataFrame({"x": pl.Series(cells(values), dtype=dtype)})


def arrow(values, encoded=False):
    parts = [pa.array(cells(values)[:700]), pa.array(cells(values)[700:])]
    return pa.table(
        {"x": pa.chunked_array([p.dictionary_encode() if encoded else p for p in parts])}
    )


def crowded_categorical():
    dtype = pl.Categorical(pl.Categories.random())
    return pl.DataFrame({"x": pl.Series([*map(str, range(5000)), *cells(WORDS)], dtype=dtype)})[
        5000:
    ]


TEXT = {
    "list": lambda: [[each] for each in cells(WORDS)],
    "objects with NaN": lambda: np.array(cells(WORDS, np.nan), object)[:, None],
    "objects with NA": lambda: np.array(cells(WORDS, pd.NA), object)[:, None],
    "separate objects": lambda: [[each and "".join([*each])] for each in cells(WORDS)],
    "masked text": lambda: masked(WORDS),
    "masked bytes": lambda: masked([each.encode() for each in WORDS]),
    "variable text": lambda: np.array(cells(WORDS), np.dtypes.StringDType(na_object=None))[:, None],
    "pandas object": lambda: pandas(WORDS, object),
    "pandas string": lambda: pandas(WORDS, "string[python]"),
    "pandas arrow": lambda: pandas(WORDS, "string[pyarrow]"),
    "pandas category": lambda: pandas(WORDS, pd.CategoricalDtype(["unused", *WORDS])),
    "polars string": lambda: polars(WORDS, pl.String),
    "polars categorical": lambda: polars(WORDS, pl.Categorical),
    "polars crowded": crowded_categorical,
    "polars enum": lambda: polars(WORDS, pl.Enum([*WORDS, "unused"])),
    "arrow string": lambda: arrow(WORDS),
    "arrow dictionary": lambda: arrow(WORDS, encoded=True),
}
NUMBERS = {
    "list": lambda values: [[each] for each in cells(values)],
    "decimals": lambda values: [[each] for each in cells([*map(Decimal, values)])],
    "masked": masked,
    "pandas float": lambda values: pandas(values, float),
    "pandas nullable": lambda values: pandas(values, "Int64"),
    "pandas arrow": lambda values: pandas(values, "int64[pyarrow]"),
    "pandas sparse": lambda values: pandas(values, float).astype(pd.SparseDtype()),
    "polars": lambda values: polars(values, pl.Int64),
    "arrow": arrow,
}


def posteriors(X, queries=None, **parameters):
    return br.NaiveBayes(**parameters).fit(X, Y).predict_proba(X if queries is None else queries)


@pytest.mark.parametrize("form", TEXT)
def test_text(either_backend, form):
    X, expected = TEXT[form](), posteriors(CODES[:, None], categorical="all")
    assert br.NaiveBayes().fit(X, Y).categories_[0].tolist() == sorted(WORDS)
    assert_allclose(posteriors(X), expected)
    assert_allclose(posteriors(TEXT["list"](), X), expected)


@pytest.mark.parametrize("values", [[0, 1, 2, 3], [9, -1, 62, 63], [-200, 7, 10**12, 70_000]])
@pytest.mark.parametrize("form", NUMBERS)
def test_numbers(either_backend, form, values):
    X, plain = NUMBERS[form](values), np.array(cells(values, np.nan))[:, None]
    assert_allclose(posteriors(X), posteriors(plain))
    assert_allclose(posteriors(X, categorical="all"), posteriors(CODES[:, None], categorical="all"))


def test_booleans_are_categories_that_match_their_spellings(either_backend):
    flags = [True, False, False, True]
    expected = posteriors(np.array(cells(flags, np.nan))[:, None], categorical="all")
    forms = [masked(flags), pandas(flags, "boolean"), pandas(flags, object), arrow(flags)]
    forms += [polars(flags, pl.Boolean), pandas(["TRUE", "FALSE", "FALSE", "TRUE"], object)]
    for train in forms:
        for queries in forms:
            assert_allclose(posteriors(train, queries), expected)


def test_numbers_match_their_spellings(either_backend):
    forms = [pandas(["007", "0.50", "1.0", "1e3"], object), pandas([7, 0.5, 1, 1000], float)]
    for train, queries in forms, forms[::-1]:
        expected = posteriors(train, categorical="all")
        assert_allclose(posteriors(train, queries, categorical="all"), expected)
        both = br.NaiveBayes(categorical="all").fit(train, Y).partial_fit(queries, Y)
        assert len(both.categories_[0]) == 4


@pytest.mark.parametrize("n_values", [1, 7, 8, 15, 31, 32, 40])
def test_a_library_s_own_codes_are_translated(backend, n_values):
    values, codes = RNG.permutation(n_values), RNG.integers(-1, n_values, N)
    queries = pd.DataFrame({0: pd.Categorical.from_codes(codes, values)})
    plain = np.where(codes < 0, np.nan, values[codes])[:, None]
    clf = br.NaiveBayes(categorical="all").fit(np.where(plain == 3, np.nan, plain), Y)
    assert_array_equal(clf.log_likelihood(queries), clf.log_likelihood(plain))


def test_integers_beyond_doubles_stay_distinct(either_backend):
    X = (2**60 + Y)[:, None]
    assert_array_equal(br.NaiveBayes(categorical="all").fit(X, Y).predict(X), Y)


@pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame, pa.table])
def test_columns_match_by_name(library):
    columns = {"a": cells(WORDS), "b": Y + RNG.normal(size=N), "c": RNG.normal(size=N)}
    clf = br.NaiveBayes().fit(library(columns), Y)
    shuffled = {"other": np.zeros(N, "M8[ms]"), **dict(reversed(columns.items()))}
    assert_array_equal(clf.predict_proba(library(shuffled)), clf.predict_proba(library(columns)))
    assert clf.feature_names_in_.tolist() == [*columns]
    assert clf.predict_proba(library(columns)[:0]).shape == (0, 3)
    with pytest.raises(ValueError, match=r"lacks the columns \['c'\]"):
        clf.predict(library({name: columns[name] for name in "ab"}))
    with pytest.raises(ValueError, match=r"column 'a' holds text.*NaiveBayes"):
        br.GaussianClassifier().fit(library(columns), Y)
    with pytest.raises(TypeError, match="column 'other'"):
        br.NaiveBayes().fit(library({**columns, "other": np.zeros(N, "M8[ms]")}), Y)


def test_a_frame_of_one_block_follows_its_column_order():
    frame = pd.DataFrame(RNG.normal(size=(N, 3)) * [1, 2, 3] + Y[:, None], columns=[*"abc"])
    expected = posteriors(frame.to_numpy())
    assert_allclose(posteriors(frame, frame[[*"cab"]]), expected)
    assert_allclose(posteriors(frame[[*"cab"]], frame), expected)
    with pytest.raises(ValueError, match="more than one column named 'a'"):
        posteriors(frame, frame[[*"abca"]])


def test_the_error_for_text_shows_the_cell_at_fault():
    with pytest.raises(ValueError, match=r"such as '\?'"):
        br.GaussianClassifier().fit([["1.5"], ["-2"], ["?"], ["4"]], [0, 0, 1, 1])


@pytest.mark.parametrize(
    "labels",
    [
        np.array(["b", "c", "a"])[Y],
        np.array([5, 10**10, -3])[Y],
        np.array([1.0, 2.0, 0.0])[Y],
        np.array([1, 2, 0], np.uint8)[Y].tolist(),
        pd.Series(pd.Categorical.from_codes(Y, ["b", "c", "a"])),
        pd.Series((Y + 1) % 3, dtype="Int16"),
        pl.Series(np.array(["b", "c", "a"])[Y]),
        pa.array(np.array(["b", "c", "a"])[Y]),
    ],
)
def test_labels(either_backend, labels):
    clf = br.NaiveBayes(categorical="all").fit(Y[:, None], labels)
    assert clf.predict(Y[:, None]).tolist() == np.asarray(labels).tolist()
    assert_array_equal(clf.class_count_, np.bincount((Y + 1) % 3))


CELLS = st.sampled_from([np.nan, -129, -128, -2, -1, -0.0, 1, 62, 63, 65535, 65536, 0.5, 1e-30])


@given(st.lists(CELLS, min_size=1, max_size=3), st.integers(0, 300), st.booleans())
def test_distinct_integers(backend, values, n, weighted):
    x = np.sort(np.resize(np.array(values, float), n))
    weights = np.arange(n) // 100 % 2 * 1.0 if weighted else None
    seen = {value for value in (x[weights > 0] if weighted else x) if not np.isnan(value)}
    [found] = distinct_integers(Rows((x,)), weights, 0)
    if all(value.is_integer() and -128 <= value < 65536 for value in seen):
        assert found.tolist() == sorted(seen)
    else:
        assert found is None


@pytest.mark.parametrize("dtype", ["i8", "f4", "S5", "U7", object])
def test_numbered_items_give_the_items_back(either_backend, dtype):
    items = RNG.integers(30_000, size=(70_000, 2)).astype(dtype)[::-1, 1]
    codes, rows = number_items(items)
    assert_array_equal(items[rows][codes], items)
    assert dtype is object or len(rows) == len(set(items.tolist()))


@pytest.mark.parametrize(("fitted", "asked"), [("f4", "f8"), ("f8", "f4")])
def test_fractional_categories_match_across_precisions(fitted, asked):
    doses = [[0.1], [0.2], [0.7]]
    clf = br.NaiveBayes(categorical="all").fit(np.array(doses, fitted), ["a", "b", "c"])
    assert clf.predict(np.array(doses, asked)).tolist() == ["a", "b", "c"]
