"""Run the main job on an installed bayesrule, from outside the checkout.

Usage: python .ci/check_install.py native|numpy
"""

import contextlib
import runpy
import sys
import tempfile
from pathlib import Path

import bayesrule as br

checkout = Path(__file__).resolve().parents[1]
assert not Path(br.__file__).is_relative_to(checkout / "src"), br.__file__
assert br.config()["backend"] == sys.argv[1], br.config()
with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
    runpy.run_path(str(checkout / "examples" / "breast_cancer.py"), run_name="__main__")
