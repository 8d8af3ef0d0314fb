"""The host's side: arguments, what a task reads from outside, and where its source comes from."""

import importlib.util
import linecache
import os
import runpy
import signal
import sys
import threading
import types

import numpy as np
import pytest
from comparing import ON_CUDA, as_task, check

import nestrt
from support import ROOT, code_blocks


@nestrt.task
def scale(x, out, factor=2):
    out[...] = x * factor


@pytest.mark.parametrize("name", ["hello", "book", "norms", "eigen", "lattice"])
def test_the_samples(name, capsys):
    runpy.run_path(ROOT / "samples" / "python" / f"{name}.py", run_name="__main__")
    assert capsys.readouterr().out


@pytest.mark.parametrize("page", ["../README.md", "python-tasks.md", "migrating.md"])
def test_the_examples_of_the_manual(page, tmp_path):
    (file := tmp_path / "manual.py").write_text("\n".join(code_blocks(page, "python")))
    assert "assert" in file.read_text()
    runpy.run_path(file)


def test_every_layout_twice():
    """The second call of each takes the short way, in C."""
    base = np.arange(48.0).reshape(6, 8)
    records = np.zeros((3, 4), [("flag", "u1"), ("value", "f8")])
    records["value"] = base[:3, :4]
    layouts = [base[:3, :4].copy(), base[:3, :4], base[::-2, ::2], base.T[:3, :4], records["value"]]
    layouts += [base[:3, :4].astype(">f8"), np.broadcast_to(base[0, :4], (3, 4))]
    for x in layouts * 2:
        room = np.zeros((6, 8))
        scale[1](x, room[1::2, :4])
        np.testing.assert_array_equal(room[1::2, :4], x * 2)
        assert not room[::2].any() and not room[:, 4:].any()
    scale[1](layouts[0], records["value"], factor=3)
    np.testing.assert_array_equal(records["value"], layouts[0] * 3)
    assert not records["flag"].any()


def test_every_kind_of_scalar_twice():
    def note(out, value, pair, nothing):
        out[:] = value * 3, pair[0] + pair[1][0], nothing is None

    task = nestrt.task(note)
    for value in (True, -2, 0.5, 1j, np.int8(100), np.float32(0.1), np.array(4), -(2**61)) * 2:
        out = np.zeros(3, complex)
        task[1](out, value, (np.float16(1.5), np.ones(1)), None)
        with np.errstate(over="ignore"):
            assert out.tolist() == [value * 3, 2.5, 1]
    with pytest.raises(OverflowError):
        task[1](out, 2**63, (np.float16(1.5), np.ones(1)), None)


class OnlyDLPack:
    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


class OnlyInterface:
    def __init__(self, array):
        self._owner, self.__cuda_array_interface__ = array, array.__cuda_array_interface__


def test_dlpack_on_the_host():
    x, out = np.arange(4.0), np.zeros(4)
    scale[1](OnlyDLPack(x), OnlyDLPack(out))
    np.testing.assert_array_equal(out, x * 2)


@pytest.mark.skipif(not ON_CUDA, reason="it needs arrays on a device")
@pytest.mark.parametrize("backend", ["cuda", "cpu"])
@pytest.mark.parametrize("wrap", [lambda same: same, OnlyDLPack, OnlyInterface])
def test_arrays_on_a_device(wrap, backend):
    x, out = np.arange(4.0), nestrt.to_device(np.zeros(4))
    task = scale if backend == "cuda" else as_task(scale, runtime=nestrt.Runtime("cpu"))
    task[1](wrap(nestrt.to_device(x)), wrap(out))
    np.testing.assert_array_equal(out, x * 2)


@pytest.mark.skipif(not ON_CUDA, reason="it needs arrays on a device")
def test_complex_arrays_on_a_device():
    z, out = np.array([1 + 2j, 3j], np.complex64), nestrt.to_device(np.zeros(2, complex))
    scale[1](OnlyDLPack(nestrt.to_device(z)), out)
    np.testing.assert_array_equal(out, z * 2)
    with pytest.raises(TypeError, match="only tasks take it"):
        nestrt.sort(out)


@pytest.mark.parametrize(
    ("call", "exception", "message"),
    [
        (lambda x: scale(x, x), TypeError, r"write scale\[n\]"),
        (lambda x: scale[1](x), TypeError, "scale: missing a required argument: 'out'"),
        (lambda x: scale[1]([1.0], x), TypeError, "no list; pass an array"),
        (lambda x: scale[1](np.ma.array(x), x), TypeError, "no MaskedArray"),
        (lambda x: scale[1](x.astype(object), x), TypeError, "booleans and numbers"),
        (lambda x: scale[-1](x, x), ValueError, "must not be negative"),
        (lambda x: scale[1.0](x, x), TypeError, "must be an integer"),
        (lambda x: scale[1, 1, 1, 1](x, x), ValueError, "one, two or three"),
        (lambda x: nestrt.task(team="grid"), ValueError, "team must be one of"),
        (lambda x: nestrt.task(len), TypeError, "takes a function"),
        (lambda x: nestrt.index(), RuntimeError, "only in a task"),
    ],
)
def test_bad_calls(call, exception, message):
    with pytest.raises(exception, match=message):
        call(np.zeros(1))


def test_a_grid_of_nothing_runs_nothing():
    out = np.zeros(1)
    scale[np.int64(3), 0](np.ones(1), out)
    assert out[0] == 0


OFFSET, TABLE, WEIGHTS = 1, np.arange(3.0), [1, 2]
SETTINGS = types.SimpleNamespace(gain=2.0, options={"bias": 0.5})


def shape_of_curve(x, power=2):
    return x**power


@nestrt.task
def read_outside(out):
    out[0] = OFFSET + TABLE[1] + sum(WEIGHTS) + abs(-3)
    out[1] = shape_of_curve(SETTINGS.gain) + SETTINGS.options["bias"]


def test_globals_that_change_are_never_stale(monkeypatch):
    def parent(out):
        read_outside[1](out)

    module, task = sys.modules[__name__], nestrt.task(parent)
    changes = [
        lambda: None,
        lambda: monkeypatch.setattr(module, "OFFSET", 10),
        lambda: monkeypatch.setattr(module, "OFFSET", 20),
        lambda: monkeypatch.setattr(module, "OFFSET", 0.25),
        lambda: monkeypatch.setattr(module, "TABLE", np.ones(2)),
        lambda: TABLE.fill(7),
        lambda: monkeypatch.setattr(module, "WEIGHTS", [5, 5]),
        lambda: WEIGHTS.append(100),
        lambda: monkeypatch.setattr(SETTINGS, "gain", 3.0),
        lambda: monkeypatch.setitem(SETTINGS.options, "bias", 9),
        lambda: monkeypatch.setattr(shape_of_curve, "__defaults__", (3,)),
        lambda: monkeypatch.setattr(module, "shape_of_curve", np.sqrt),
        lambda: monkeypatch.setattr(module, "abs", np.negative, raising=False),
        lambda: monkeypatch.setattr(module, "abs", int),
    ]
    for change in changes:
        change()
        for _ in range(2):
            got, expected = np.zeros(2), np.zeros(2)
            task[1](got)
            read_outside.py_func(expected)
            np.testing.assert_allclose(got, expected, rtol=1e-15)


def test_a_number_that_keeps_changing_is_compiled_only_twice():
    sources, totals = set(), np.zeros(1)

    @nestrt.task
    def add():
        totals[0] += step

    for step in range(1000, 1006):
        add[1]()
        sources.add(add.source)
    assert (totals[0], len(sources)) == (6015, 2)


def test_a_changing_number_may_still_be_an_axis():
    def total(m, out):
        out[:] = m.sum(axis)

    task, m, out = nestrt.task(total), np.arange(4).reshape(2, 2), np.zeros(2, int)
    for axis in (0, 1, 0):
        task[1](m, out)
        np.testing.assert_array_equal(out, m.sum(axis))


def test_a_notebook_cell():
    """As IPython runs one: its text is only in linecache, and each statement is compiled alone."""
    cell = "import numpy as np\ndef root(x):\n    x[:] = np.sqrt(x)\n"
    linecache.cache["<cell-7>"] = (len(cell), None, cell.splitlines(keepends=True), "<cell-7>")
    names = {"np": np}
    exec(compile("\n" + cell.partition("\n")[2], "<cell-7>", "exec"), names)
    check(names["root"], np.arange(4.0))


def test_a_file_that_has_changed_is_not_believed(tmp_path):
    (file := tmp_path / "edited.py").write_text("def helper(x):\n    return x + 1\n")
    spec = importlib.util.spec_from_file_location("edited", file)
    spec.loader.exec_module(edited := importlib.util.module_from_spec(spec))
    file.write_text("def helper(x):\n    return x - 100\n")

    def use(x):
        x[0] = edited.helper(x[0])

    x = np.zeros(1)
    if sys.version_info < (3, 13):
        nestrt.task(use)[1](x)
        assert x[0] == 1
    else:
        with pytest.raises(nestrt.CompileError, match="changed since it was loaded"):
            nestrt.task(use)[1](x)


def test_the_functions_of_numba():
    numba = pytest.importorskip("numba")
    halve, cube = numba.njit(lambda v: v / 2), numba.vectorize(lambda v: v**3)

    def use(x):
        for i in numba.prange(len(x)):
            x[i] = halve(x[i])
        x[:] = cube(x)

    x = np.arange(4.0)
    nestrt.task(use)[1](x)
    np.testing.assert_array_equal(x, (np.arange(4) / 2) ** 3)


def test_any_name_will_do():
    def größe(int, double, t, args, NULL, failure):
        übrig = int + double
        t[0] = übrig + args + NULL + failure

    for name in ("größe", "double", "NAN", "sqrt"):
        größe.__name__ = name
        check(größe, 1, 2.0, np.zeros(1), 3, 4, 5)


def test_ctrl_c_ends_a_loop_on_either_back_end():
    @nestrt.task
    def spin(state, limit):
        while state[0] != limit:
            state[0] = (state[0] + 1) % 1000

    state = np.zeros(1, np.int64)
    spin[1](state, np.int32(5))  # It compiles.
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
            spin[1](state, np.int32(-1))
    finally:
        signal.signal(signal.SIGINT, handler)
    spin[1](state, np.int32(7))
    assert state[0] == 7


def test_threads_share_a_task():
    outs = np.zeros((4, 20, 3))

    def work(number):
        for row in outs[number]:
            scale[1](np.ones(3), row, number)

    threads = [threading.Thread(target=work, args=(number,)) for number in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    np.testing.assert_array_equal(outs, np.broadcast_to(np.arange(4)[:, None, None], outs.shape))
