"""Threads, forks, signals and the cache, most of them in a process of their own."""
import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tlbench

# Hours of work, on small arrays.
ENDLESS = """
    import os, signal, threading
    endless = tlbench.compile("s = SUM i, j, k. sin(x[i] + x[j] x[k])", threads=2)
    distance = tlbench.compile("D[0] min= 0; D[y] min= D[x] + W[x, y]; output D", max_rounds=10**9)
    distance(W=np.ones((200, 200)))  # a short run, unlike one with a negative cycle
    def interrupt_soon():
        threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()  # which needs the GIL
"""
PRODUCT = """
    a = np.arange(36.0).reshape(6, 6)
    assert (tlbench.einsum("ij,jk,kl", a, a, a, native=True, threads=1) == a @ a @ a).all()
    info = tlbench.cache_info()
    print(info.generated, info.from_disk)
"""


def entries(folder):
    return sorted(folder.glob("code-*/*"))


def test_threads_share_a_program():
    program = tlbench.compile("C[i, k] = A[i, j] A[j, k]", threads=2)

    def is_right(number):
        a = np.full((120, 120), float(number))
        return (program(A=a) == 120 * number**2).all() and (tlbench.einsum("ij,jk", a, a) == 120 * number**2).all()
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(is_right, range(200)))


def test_a_child_has_workers_again(python):
    assert python("""
        import os, threading
        a, is_over = np.ones((300, 300)), False
        def square(a):
            return (tlbench.einsum("ij,jk", a, a, native=True, threads=3) == len(a)).all()
        def keep_busy():
            while not is_over:
                square(a)
        square(a)
        busy = threading.Thread(target=keep_busy)
        busy.start()
        for size in range(301, 306):
            if (child := os.fork()) == 0:
                is_right = square(a) and square(np.ones((size, size))) and len(os.listdir("/proc/self/task")) >= 3
                tlbench.cache_clear()
                os._exit(0 if is_right else 1)
            print(os.waitpid(child, 0)[1], end="")
        is_over = True
    """) == "00000"


@pytest.mark.parametrize("work", ["endless(x=np.ones(30000))", "distance(W=-np.ones((200, 200)))",
                                  "tlbench.compare({'a': int, 'b': int}, iterations=10**6)",
                                  "tlbench.benchmark(endless, {'x': np.ones(300)}, iterations=10**6)"])
def test_ctrl_c(python, work):
    assert python(ENDLESS + f"""
    interrupt_soon()
    try:
        {work}
    except KeyboardInterrupt:
        print(endless(x=np.zeros(3)), signal.getsignal(signal.SIGINT) is signal.default_int_handler)
    """) == "0.0 True"


def test_a_run_starts_again_if_the_handler_does_not_raise(python):
    assert python(ENDLESS + """
    calls = []
    def handle(*_):
        calls.append(1)
        if len(calls) == 2:
            raise LookupError
        interrupt_soon()
    signal.signal(signal.SIGINT, handle)
    interrupt_soon()
    try:
        distance(W=-np.ones((200, 200)))
    except LookupError:
        print(len(calls))
    """) == "2"


def test_a_second_process_generates_nothing(python, cache_folder):
    assert (python(PRODUCT), python(PRODUCT)) == ("1 0", "0 1")
    assert len(entries(cache_folder)) == 1


def flip_a_bit(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)


@pytest.mark.parametrize("damage", [lambda path: path.write_bytes(path.read_bytes()[:-1]), lambda path: path.write_bytes(b""),
                                    flip_a_bit, lambda path: path.chmod(0o666)])
def test_a_damaged_entry_is_replaced(python, cache_folder, damage):
    python(PRODUCT)
    damage(*entries(cache_folder))
    assert (python(PRODUCT), python(PRODUCT)) == ("1 0", "0 1")


def test_the_environment_places_the_cache(python, cache_folder, tmp_path):
    python(PRODUCT, TLBENCH_CACHE_SIZE="0")
    python(PRODUCT, TLBENCH_CACHE_DIR=os.devnull)
    python(PRODUCT, TLBENCH_CACHE_DIR=str(tmp_path / "own"))
    assert (len(entries(cache_folder)), len(entries(tmp_path / "own"))) == (0, 1)


def test_processes_fill_the_cache_at_once(python):
    with ThreadPoolExecutor(3) as pool:
        assert set(pool.map(python, [PRODUCT] * 3)) <= {"1 0", "0 1"}
    assert python(PRODUCT) == "0 1"


def test_old_programs_make_room(monkeypatch):
    monkeypatch.setattr(tlbench._cache, "MAX_BYTES", 20e6)
    arrays = [np.ones(10**6 + n) for n in range(4)]
    before = tlbench.cache_info().compiled
    for x in [*arrays, arrays[-1], arrays[-2]]:
        tlbench.einsum("i->", x, native=True)
    assert tlbench.cache_info().compiled == before + 4
    tlbench.einsum("i->", arrays[0], native=True)
    assert tlbench.cache_info().compiled == before + 5


def test_a_program_with_its_own_data_goes_with_its_last_reference():
    tlbench.cache_clear()
    assert tlbench.compile("input x[i] = [1, 2]\ny = x[i]")() == 3
    assert not tlbench._cache.entries


def test_clearing(cache_folder):
    x = np.ones(11)
    tlbench.einsum("i,i,i", x, x, x, native=True)
    assert entries(cache_folder)
    tlbench.cache_clear(disk=True)
    assert not entries(cache_folder)
    before = tlbench.cache_info().generated
    tlbench.einsum("i,i,i", x, x, x, native=True)
    assert tlbench.cache_info().generated == before + 1
