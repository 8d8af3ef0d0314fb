"""The operators against NumPy."""

import itertools

import numpy as np
import pytest

import nestrt

CODES = ["?", "i1", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8", ">i4", ">f8"]


def same(ours, theirs):
    if isinstance(theirs, tuple):
        assert len(ours) == len(theirs)
        for pair in zip(ours, theirs, strict=True):
            same(*pair)
        return
    theirs = np.asarray(theirs)
    native = theirs.astype(theirs.dtype.newbyteorder("="))
    np.testing.assert_array_equal(np.asarray(ours), native, strict=True)


def check_operators(a, place=lambda array: array):
    """`a` has small whole numbers, so that no sum is rounded. `place` says where arrays go."""
    x, few, mask = place(a), a[:5], a > 3
    picks = np.arange(len(a))[::-2]
    same(nestrt.sort(x), np.sort(a))
    same(nestrt.sort(x, descending=True), np.sort(a)[::-1])
    same(nestrt.argsort(x), np.argsort(a, kind="stable"))
    same(nestrt.unique(x, True, True, True), np.unique(a, True, True, True))
    same(nestrt.isin(x, place(few)), np.isin(a, few))
    same(
        nestrt.searchsorted(place(np.sort(few)), x, "right"), np.sort(few).searchsorted(a, "right")
    )
    same(nestrt.where(place(mask)), np.where(mask))
    same(nestrt.flatnonzero(x), np.flatnonzero(a))
    same(nestrt.compress(place(mask), x), a[mask])
    same(nestrt.take(x, place(picks)), a[picks])
    same(nestrt.sum(x), a.sum())
    same(nestrt.cumsum(x), a.cumsum())
    same(nestrt.cummin(x), np.fmin.accumulate(a))
    same(nestrt.cummax(x), np.fmax.accumulate(a))
    best = np.argsort(-a.astype(float), kind="stable")[:3]
    same(nestrt.top_k(x, 3), (a[best], best))
    for name in ("min", "max", "argmin", "argmax") if len(a) else ():
        same(getattr(nestrt, name)(x), getattr(np, name)(a))


@pytest.mark.parametrize("code", CODES)
def test_every_type(code):
    a = np.random.default_rng(1).integers(0, 9, 400).astype(code)
    a.flags.writeable = False
    for view in a, a[::-3], a[:1], a[:0]:
        check_operators(view)


def test_an_array_that_is_spread_over_the_workers():
    check_operators(np.random.default_rng(2).integers(-(10**5), 10**5, 300_000))


def check_groups(place=lambda array: array):
    a, offsets = np.array([4, 1, 4, 9, 7, 8, 2]), np.array([0, 3, 3, 7])
    x, at = place(a), place(offsets)
    same(nestrt.sort(x, offsets=at), [1, 4, 4, 2, 7, 8, 9])
    same(nestrt.argsort(x, descending=True, offsets=at), [0, 2, 1, 3, 5, 4, 6])
    same(nestrt.sum(x, offsets=at), [a[i:j].sum() for i, j in itertools.pairwise(offsets)])
    same(nestrt.argmax(x, offsets=at), [0, -1, 3])
    same(nestrt.top_k(x, 2, largest=False, offsets=at), ([1, 4, 2, 7], [1, 0, 6, 4], [0, 2, 2, 4]))
    same(nestrt.reduce_by_key([5, 5, 1, 1, 1, 5, 5], x, "max"), ([5, 1, 5], [4, 9, 8]))


def test_groups():
    check_groups()


def test_nan_and_mixed_types():
    a = np.array([2.0, np.nan, -1.0, np.nan])
    same(nestrt.sort(a, descending=True), [2, -1, np.nan, np.nan])
    same(nestrt.unique(a), np.unique(a))
    same(nestrt.max(a), np.nanmax(a))
    same(nestrt.cummin(a), np.fmin.accumulate(a))
    same(nestrt.isin(a, [2, np.nan]), np.isin(a, [2, np.nan]))
    same(nestrt.isin([1, 2, 3], [1.5, 2.0]), [False, True, False])
    same(nestrt.isin([1], []), [False])
    same(nestrt.searchsorted([1, 2, 3], 2.5), 2)
    same(nestrt.cumsum([1, 2, 3], exclusive=True), [0, 1, 3])
    same(nestrt.sum(np.full(3, 2**31 - 1, np.int32)), 3 * (2**31 - 1))


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (lambda: nestrt.take([1, 2], [2]), ValueError, "index"),
        (lambda: nestrt.take([1, 2], [-1]), ValueError, "index"),
        (lambda: nestrt.take([1, 2], [0.5]), TypeError, "must be integers"),
        (lambda: nestrt.sort(["a"]), TypeError, "integers and floats"),
        (lambda: nestrt.sort(np.eye(2)), ValueError, "one dimension"),
        (lambda: nestrt.sort([2, 1, 3], offsets=[0, 2]), ValueError, "end at the array's length"),
        (lambda: nestrt.sum([2, 1, 3], offsets=[0, 9]), ValueError, "offset"),
        (lambda: nestrt.sum([2, 1, 3], offsets=[]), ValueError, "one more entry"),
        (lambda: nestrt.sum(np.ma.array([1], mask=[1])), TypeError, "masked"),
        (lambda: nestrt.min([]), ValueError, "no minimum"),
        (lambda: nestrt.compress([True], [1, 2]), ValueError, "differ in length"),
        (lambda: nestrt.top_k([1], -1), ValueError, "negative"),
    ],
)
def test_errors(call, kind, message):
    with pytest.raises(kind, match=message):
        call()
