"""Control flow, helpers, prange, spawns and waits."""

import functools
from collections import namedtuple

import numpy as np
import pytest
from comparing import ON_CUDA, as_task, check, each_target

import nestrt

X = np.random.default_rng(2).integers(-20, 20, 70) / 4


def test_branches_and_loops():
    def flow(x, out):
        n = nestrt.index()
        a, b = 0, 1
        for _ in range(n):
            a, b = b, a + b
        for i, (u, v) in enumerate(zip(x, reversed(x[:9]), strict=False), 1):
            if u < 0:
                continue
            if u > v + n:
                break
        else:
            i = -1
        steps, best = 0, None
        while (n := n // 2) > 0:
            steps += 1
            if best is None or x[n] > best:
                best = x[n]
        else:
            steps *= 10
        first, *rest = (3, 2.5, a)
        for p, q in np.ndindex(2, 3):
            first += (1, 10, 100)[q] * p
        chosen = x[:3] if a % 2 else x[::-2] * 2
        row = out[nestrt.index()]
        row[:] = a, i, steps, -9 if best is None else best, first + rest[1], chosen.sum()
        row[0] += (a, b) < (3, 5) or any(v > 4.6 for v in x[:a])

    check(flow, X, np.zeros((12, 6)), grid=12)


def clamp(x, low=-1.0, *, high=1.0):
    if x < low:
        return low, True
    return min(x, high), x > high


def apply_twice(function, x):
    return function(function(x))


def adder(amount):
    doubled = 2 * amount
    if amount >= 0:
        return lambda v: v + doubled
    raise ValueError


Point = namedtuple("Point", "x y")


def test_helpers_closures_and_tuples():
    scale, halve = 3, functools.partial(np.multiply, 0.5)
    cube = np.vectorize(lambda v: v**3 if v > 0 else 0.0)

    def helped(x, point, mode, out):
        def shifted(v):
            return v + offset

        i = nestrt.index()
        offset = adder(i)(scale)
        value, is_clamped = clamp(x[i], high=point.y)
        out[i, :3] = value, is_clamped, apply_twice(lambda v: apply_twice(shifted, v) * 2, x[i])
        out[i, 3] = cube(halve(x[: i + 1])).sum() if mode == "cubes" else point[0]

    check(helped, X, Point(1, 2.5), "cubes", np.zeros((9, 4)), grid=9)


def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


def is_even(n):
    return True if n == 0 else is_odd(n - 1)


def is_odd(n):
    return n != 0 and is_even(n - 1)


def merge_sorted(x):
    if len(x) <= 1:
        return x
    left, right = merge_sorted(x[: len(x) // 2]), merge_sorted(x[len(x) // 2 :])
    merged = np.empty(len(x))
    merged[np.arange(len(left)) + np.searchsorted(right, left)] = left
    merged[np.arange(len(right)) + np.searchsorted(left, right, "right")] = right
    return merged


@each_target
def test_helpers_that_recur(target):
    def recur(x, out):
        for i in nestrt.prange(9):
            out[i] = fibonacci(i) + is_even(10 * i + i % 2) / 2
        out[9] = fibonacci(7)
        x[:] = merge_sorted(x)

    check(recur, X[:13].copy(), np.zeros(10), target=target)


@each_target
def test_prange_and_its_reductions(target):
    def reduce(x, m, out):
        total, least, most, product, found, count = 0, 99, -np.inf, 1, False, 5
        for i in nestrt.prange(1, len(x), 2):
            if x[i] == 0:
                continue
            value = x[i] * 2
            total += value
            least = min(least, value)
            most = max(value, most)
            found |= value > 9
            for j in nestrt.prange(i % 3):
                count -= j + 1
                product = product * (1 + j)
        out[:] = total, least, most, product, found, count
        for row in nestrt.prange(len(m)):
            own = np.zeros(row + 1)
            own += m[row, : row + 1]
            m[row, : row + 1] = np.sort(own[own > -99]) - own.mean()

    check(reduce, X, X[:64].reshape(8, 8).copy(), np.zeros(6), target=target)


@nestrt.task
def halve(x, out):
    i = nestrt.index()
    out[i] = x[i] / 2 + i


@each_target
def test_wait_in_loops_branches_and_helpers(target):
    def halved(x):
        result = np.empty_like(x)
        halve[len(x)](x, result)
        nestrt.wait()
        return result

    def rounds(x, out):
        n = nestrt.index()
        own, kept = x[: 5 + n] + 1, x[:3] * n
        for step in range(4):
            if (step + n) % 3:
                own = halved(own)
            else:
                own = own[::-1] * 3
        out[n, : len(own)] = own + kept.sum() + nestrt.index()

    check(rounds, X, np.zeros((4, 9)), grid=4, target=target)


@nestrt.task
def quicksort(x):
    if len(x) > 1:
        pivot = x[len(x) // 2]
        low, same, high = x[x < pivot], x[x == pivot], x[x > pivot]
        quicksort[1](low)
        quicksort[1](high)
        nestrt.wait()
        x[:] = np.concatenate((low, same, high))


def test_a_task_that_recurs():
    x = X.copy()
    quicksort[1](x)
    np.testing.assert_array_equal(x, np.sort(X))


@nestrt.task
def count_cell(cells, extremes, corner):
    x, y, z = nestrt.index(3)
    nestrt.atomic_add(cells, (z, y, x), 1 + nestrt.index())
    nestrt.atomic_min(extremes, 0, corner - x)
    nestrt.atomic_max(extremes, -1, corner + y * z)


def test_grids_and_atomics():
    def spawn_each(cells, extremes, tickets):
        x, y = nestrt.index(2)
        for corner in nestrt.prange(3):
            count_cell[x + 1, y + 1, corner](cells, extremes, corner)
        tickets[1 + nestrt.atomic_add(tickets, 0, 1)] = 7

    arrays = np.zeros((2, 2, 3), np.float32), np.zeros(2, np.int64), np.zeros(8, np.uint32)
    check(spawn_each, *arrays, grid=(3, 2))


@pytest.mark.parametrize("team", [None, "thread", "warp", "block"])
def test_team_arrays(team):
    def smooth(x, out):
        n = nestrt.index()
        tile, late = nestrt.team_array(40, np.float32), nestrt.team_array((2, 3), np.int64)
        late[:] = n
        nestrt.wait()  # This one outlives the function's first part, so it lies in scratch.
        tile = nestrt.team_array(40, np.float32)
        tile[:] = x[n : n + 40]
        for i in nestrt.prange(38):
            out[n, i] = tile[i] + tile[i + 2] + late[1, 2]

    task = check(smooth, X, np.zeros((5, 38)), grid=5, team=team)
    assert ".team_bytes = 160" in task.source


def test_a_loop_reuses_its_temporaries():
    def relax(x, rounds):
        current = x.copy()
        for step in range(rounds):
            previous = current
            current = np.concatenate((previous[1:], previous[:1] + 1))
            current[0] += len(np.unique(previous[: 200 + step % 7])) % 2
        x[:] = current + previous

    runtime = nestrt.Runtime(arena_bytes=1 << 20)
    check(relax, np.arange(1000.0), 200 if ON_CUDA else 2000, runtime=runtime)


def test_a_loop_of_waits_needs_no_more_memory_than_one_round():
    def relax(x, rounds):
        current = x.copy()
        for _ in range(rounds):
            following = np.empty(1000)
            halve[3](current, following)
            following[3:] = current[3:]
            nestrt.wait()
            current = following
        x[:] = current

    check(relax, np.arange(1000.0), 200, runtime=nestrt.Runtime(arena_bytes=1 << 20))


def test_a_limit_that_is_passed_names_the_option_that_raises_it():
    def go_round(x, rounds):
        for _ in range(rounds):
            halve[1](x, x)
            nestrt.wait()

    def start_many(x, rounds):
        for _ in range(rounds):
            halve[1](x, np.empty(1))

    for function, option, too_few, enough in [
        (go_round, "step_limit", 64, -1),
        (start_many, "queue_capacity", 64, 1000),
    ]:
        limited, ample = (nestrt.Runtime(threads=1, **{option: n}) for n in (too_few, enough))
        with pytest.raises(RuntimeError, match=rf"nestrt\.Runtime\({option}="):
            nestrt.task(function, runtime=limited)[1](np.ones(1), 200)
        nestrt.task(function, runtime=ample)[1](np.ones(1), 200)


@pytest.mark.skipif(ON_CUDA, reason="only the CPU has a number of threads")
def test_large_work_gives_the_same_bits_on_any_number_of_threads():
    def total(x, out):
        out[0] = np.sqrt(x).sum()

    x, results = np.random.default_rng(3).random(300_000), np.zeros((2, 1))
    for threads, out in zip((1, 3), results, strict=True):
        as_task(total, runtime=nestrt.Runtime(threads=threads))[1](x, out)
    assert results[0, 0] == results[1, 0] == pytest.approx(np.sqrt(x).sum(), rel=1e-13)
