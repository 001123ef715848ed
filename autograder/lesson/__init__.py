"""The measurements and plots that lessons share. A lesson imports this package before NumPy."""

import os

# A lesson's products are too small to gain from threads, and on a busy machine, or beside PyTorch's,
# threads that wait for each other make training ten times slower.
os.environ.setdefault("OMP_NUM_THREADS", "1")
