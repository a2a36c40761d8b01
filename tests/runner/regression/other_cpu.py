"""`python other_cpu.py CPU PATH...` is `twinyard regress --json` with another CPU's arithmetic."""

import os
import sys

NUMBA = {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": os.path.abspath("numba")}  # noqa: PTH100
BLAS = {"OPENBLAS_CORETYPE": "Nehalem"}
SIMD = {
    "NPY_DISABLE_CPU_FEATURES": "X86_V3 X86_V4 AVX512_ICL",
    "OPENCV_CPU_DISABLE": "AVX2,AVX512-SKX",
}
CPUS = {"numba": NUMBA, "blas": BLAS, "onnx": {}, "all": NUMBA | BLAS | SIMD}

if __name__ == "__main__":
    cpu = sys.argv[1]
    os.environ.update(CPUS[cpu])
    if cpu in ("onnx", "all"):
        import onnxruntime

        class Unoptimised(onnxruntime.SessionOptions):
            def __init__(self):
                super().__init__()
                self.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL

        onnxruntime.SessionOptions = Unoptimised

    from twinyard.runner.cli.main import main

    sys.argv[1:2] = ["regress", "--json"]
    main()
