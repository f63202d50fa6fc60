import argparse
import os
from pathlib import Path

from benchmarks.survey.runner import CAP_SECONDS, run

parser = argparse.ArgumentParser(description="Time every public feature, and sort the worst first.")
parser.add_argument("names", nargs="*", help="patterns such as 'nn.*', 'apply' or '* on star'")
parser.add_argument("--full", action="store_true", help="every interface at every size")
parser.add_argument("--again", action="store_true", help="replace the results that are kept")
parser.add_argument("--folder", type=Path, help="keep results here, even if the code changes")
parser.add_argument("--minutes", type=float, help="start nothing later; 0 only prints the report")
parser.add_argument("--cap", type=float, default=CAP_SECONDS, help="seconds for one entry")
parser.add_argument("--clock", choices=["wall", "cpu"], default="wall", help="which time to print")
os.environ["JAX_PLATFORMS"] = "cpu"
run(**vars(parser.parse_args()))
