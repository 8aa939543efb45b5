import sys

from tests.lab.layout import REPOSITORY

# Some benchmarks call the collection's code.
sys.path.append(str(REPOSITORY / ".venv/collections"))
