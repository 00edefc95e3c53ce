"""Speed and accuracy, each beside a peer in the same run. Run ``python -m benchmarks``."""

import sys
from pathlib import Path

# The benchmarks start servers and use the pages just as the tests do.
sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
