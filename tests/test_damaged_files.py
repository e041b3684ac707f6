"""A damaged or inconsistent file gets a clear error, from Python's reader and from the C++ one."""

import ctypes
import io
import json
import tracemalloc
import warnings
import zipfile
from importlib import import_module

import numpy as np
import pytest
from saved_models import FOLDER, NAMES

import bayesrule as br
from bayesrule.kernels.fields import text_field
from bayesrule.kernels.rows import Rows
from bayesrule.kernels.scorer import Scorer, Stage
from bayesrule.model.checks.model import check_model
from bayesrule.model.file import read_estimator

WHOLE = (FOLDER / "qda.npz").read_bytes()
needs_native = pytest.mark.skipif(br.config()["backend"] != "native", reason="needs the C++ core")


def arrays_of(name):
    with np.load(FOLDER / f"{name}.npz") as file:
        return dict(file)


def load_in_python(content):
    read_estimator(io.BytesIO(content))


def load_in_cpp(content):
    library, model = ctypes.CDLL(import_module("bayesrule._core").__file__), ctypes.c_void_p()
    library.bayesrule_last_error.restype = ctypes.c_char_p
    if library.bayesrule_load_memory(content, ctypes.c_size_t(len(content)), ctypes.byref(model)):
        raise ValueError(library.bayesrule_last_error().decode(errors="replace"))
    library.bayesrule_free(model)


@pytest.fixture(params=[load_in_python, pytest.param(load_in_cpp, marks=needs_native)])
def load(request):
    return request.param


def rewritten(changes, save=np.savez):
    """The file with some arrays replaced, or left out for None, and right CRCs."""
    buffer = io.BytesIO()
    save(buffer, **{k: v for k, v in (arrays_of("qda") | changes).items() if v is not None})
    return buffer.getvalue()


def with_member(name, content):
    buffer = io.BytesIO(WHOLE)
    with warnings.catch_warnings(action="ignore"), zipfile.ZipFile(buffer, "a") as archive:
        archive.writestr(name, content)
    return buffer.getvalue()


def header_only(shape):
    buffer = io.BytesIO()
    header = {"descr": "<f8", "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(buffer, header)
    return buffer.getvalue()


DAMAGE = {
    "empty": (b"", "not a bayesrule model"),
    "text": (b"a,b\n1,2\n" * 20, "not a bayesrule model"),
    "other arrays": (rewritten({"format_version": None}), "not a bayesrule model"),
    "trailing bytes": (WHOLE + b"\n", "truncated or damaged"),
    "line ends converted": (WHOLE.replace(b"\n", b"\r\n"), "truncated or damaged"),
    "flipped": (WHOLE.replace(b"quadratic", b"quadratix", 1), "CRC"),
    "compressed": (rewritten({}, np.savez_compressed), "compressed"),
    "newer": (rewritten({"format_version": 2, "new": 1j}), "version 2 .* upgrade"),
    "pickle": (rewritten({"log_priors": np.array([print])}), "'log_priors' is not of a"),
    "big-endian": (rewritten({"temperature": np.array(1, ">f8")}), "little-endian"),
    "fortran": (rewritten({"terms/0/means": np.eye(3, order="F")}), "C order"),
    "twice": (with_member("n_terms.npy", header_only((0,))), "'n_terms' appears twice"),
    "stranger": (with_member("run.sh", "true"), "not a .npy array"),
    "huge": (with_member("x.npy", header_only((2**40,))), "'x' does not match its shape"),
    "overflow": (with_member("x.npy", header_only((2**32, 2**32))), "'x' is too large"),
    "negative": (with_member("x.npy", header_only((-1,))), "'x' has a malformed header"),
    "missing": (rewritten({"terms/0/means": None}), "'terms/0/means' is missing"),
    "shape": (rewritten({"terms/0/means": np.zeros((3, 2))}), "means' has the wrong shape"),
    "nan": (rewritten({"terms/0/means": np.full((3, 3), np.nan)}), "means' holds NaN"),
    "index": (rewritten({"terms/0/columns": [0, 1, 3]}), "columns' holds an index out of"),
    "many terms": (rewritten({"n_terms": 2**31 - 2}), "'terms/1/kind' is missing"),
    "kind": (rewritten({"terms/0/kind": text_field("..os")}), "does not know"),
}


@pytest.mark.parametrize("case", DAMAGE)
def test_damage_is_named(case, load, either_backend):
    content, message = DAMAGE[case]
    with pytest.raises(ValueError, match=message):
        load(content)


def test_a_file_that_numpy_wrote_again_still_loads(load):
    load(rewritten({}))


def test_the_zip64_records_of_a_large_file_are_read(load, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(zipfile, "ZIP64_LIMIT", 100)
        content = rewritten({})
    assert b"PK\6\6" in content
    load(content)


def test_every_truncation_is_refused(load):
    for size in range(0, len(WHOLE), 5):
        with pytest.raises(ValueError, match="file"):
            load(WHOLE[:size])


def test_a_flipped_bit_is_refused_or_changes_nothing():
    rng, rows = np.random.default_rng(0), np.arange(6.0).reshape(2, 3)
    expected = br.load(FOLDER / "qda.npz").conditional_risk(rows)
    directory = WHOLE.index(b"PK\1\2")
    for position in [
        *rng.choice(directory, 100),
        *rng.integers(directory, len(WHOLE), 200),
        *range(-22, 0),
    ]:
        content = bytearray(WHOLE)
        content[position] ^= 1 << rng.integers(8)
        try:
            loaded = read_estimator(io.BytesIO(content))
        except ValueError:
            continue
        assert np.array_equal(loaded.conditional_risk(rows), expected)


def variants(array):
    yield from (None, array[..., None], np.zeros(array.shape, np.int32))
    if array.ndim:
        yield from (
            array[:0],
            array[:-1],
            array[..., :-1],
            array[::-1],
            np.concatenate([array] * 2),
        )
    values = {
        "f": [np.nan, np.inf, -np.inf, 0, -1, 1e30],
        "i": [-1, 0, 1, 5, 2**30, 2**40],
        "u": [0],
    }
    for value in values[array.dtype.kind] if array.size else []:
        for position in {0, array.size - 1}:
            changed = array.copy()
            changed.flat[position] = value
            yield changed


def accepts(build, arrays):
    try:
        build(arrays)
    except ValueError:
        return False
    return True


@needs_native
@pytest.mark.parametrize("name", NAMES)
def test_both_readers_refuse_the_same_arrays_and_numpy_scores_the_rest(name):
    whole = {key: array for key, array in arrays_of(name).items() if "estimator" not in key}
    rows = Rows(np.load(FOLDER / "expected" / f"{name}.npz")["rows"])
    for key, array in whole.items():
        for variant in variants(array) if name in ("qda", "lda", "aode") or "terms" in key else []:
            arrays = {k: v.copy() for k, v in (whole | {key: variant}).items() if v is not None}
            accepted = accepts(check_model, arrays)
            assert accepted == accepts(import_module("bayesrule._core").Scorer, arrays), (
                key,
                variant,
            )
            if accepted and key != "format_version":
                with np.errstate(all="ignore"):
                    actions = Scorer(arrays).run(rows, Stage.DECIDE, 1)[1]
                assert actions.max() < len(arrays["policy/actions_ends"])


def with_tree(old, new):
    tree = arrays_of("qda")["estimator"].tobytes().decode()
    assert old in tree
    return rewritten({"estimator": text_field(tree.replace(old, new, 1))})


STATISTICS = "estimator/fitted/statistics/joint/scatter"
DAMAGED_ESTIMATORS = {
    "a foreign class": (with_tree('"Moments"', '"os.system"'), "'os.system', which this"),
    "a foreign value": (with_tree('"is":"tuple"', '"is":"eval"'), "does not know"),
    "a new parameter": (with_tree('"n_jobs"', '"n_jabs"'), "later release.*n_jabs"),
    "object bytes": (with_tree('"type":"<f8"', '"type":"|O"'), "bad type"),
    "no JSON": (with_tree("{", "}"), "'estimator' is damaged"),
    "deep JSON": (with_tree("{", "[" * 100_000), "'estimator' is damaged"),
    "no estimator": (rewritten({"estimator": text_field(json.dumps([1]))}), "is damaged"),
    "NaN statistics": (rewritten({STATISTICS: np.full((3, 3, 3), np.nan)}), "not the one"),
    "short statistics": (rewritten({STATISTICS: np.ones((2, 3, 3))}), "wrong shape"),
    "two models": (rewritten({"temperature": 3.0}), "'temperature' does not match"),
}


@pytest.mark.parametrize("case", DAMAGED_ESTIMATORS)
def test_damage_to_the_python_part_is_named(case, either_backend, tmp_path):
    content, message = DAMAGED_ESTIMATORS[case]
    (tmp_path / "bad.npz").write_bytes(content)
    with pytest.raises(ValueError, match=rf"cannot load .*bad\.npz.*{message}"):
        br.load(tmp_path / "bad.npz")


def test_no_refusal_needs_much_memory(either_backend):
    for content, _ in [*DAMAGE.values(), *DAMAGED_ESTIMATORS.values()]:
        tracemalloc.start()
        assert not accepts(load_in_python, content)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 2_000_000
