"""The wheel beside other libraries. Arguments name those to load, in order; `tlbench` is one of them."""
import importlib
import os
import sys

import numpy as np
import threadpoolctl

a = np.random.default_rng(0).random((300, 300), np.float32)
USES = {
    "torch": lambda torch: torch.from_numpy(a) @ torch.from_numpy(a),
    "jax": lambda jax: jax.jit(lambda x: x @ x)(a),
    "numba": lambda numba: numba.njit(lambda x: x + x)(a @ a) / 2,
    "tlbench": lambda tlbench: tlbench.compile("C[i, k] = A[i, j] A[j, k]", backend="blas")(A=a),
}


def thread_counts():
    return {pool["filepath"]: pool["num_threads"] for pool in threadpoolctl.threadpool_info()}


for name in sys.argv[1:] * 2:
    before, threads = thread_counts(), len(os.listdir("/proc/self/task"))
    module = importlib.import_module(name)
    assert name != "tlbench" or len(os.listdir("/proc/self/task")) <= threads
    result = USES[name](module)
    np.testing.assert_allclose(np.asarray(result), a @ a, rtol=1e-4)
    assert name != "tlbench" or thread_counts() == before
    tlbench = sys.modules.get("tlbench")
    if tlbench:
        tlbench.cache_clear(disk=True)
        np.testing.assert_allclose(tlbench.compile("y[i] = C[i, j]")(C=result), (a @ a).sum(1), rtol=1e-4)
print("works together:", *sys.argv[1:])
