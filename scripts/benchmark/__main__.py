"""Times whole processes, interleaved, and prints their medians beside the ceilings.

python3 dev.py run -m scripts.benchmark CATALOGS [--opm PATH] [--opm-serve PATH]
"""

import argparse
import compileall
import re
import tempfile
from contextlib import ExitStack
from pathlib import Path

import kubectl_olm
from scripts.benchmark.cluster import opm_server
from scripts.benchmark.jobs import (
    EVERYDAY,
    Sizes,
    all_jobs,
    cluster_jobs,
    review_jobs,
    template_job,
    tree_jobs,
)
from scripts.benchmark.measure import medians
from scripts.benchmark.report import report


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts.benchmark", description=__doc__.splitlines()[0])
    parser.add_argument("catalogs", type=Path, help="the folder with community-v4.21 and community-graph")
    parser.add_argument("--opm", type=Path, help="opm, or a program that validates the folder it is given")
    parser.add_argument("--opm-serve", type=Path, help="opm, or a program that serves a FOLDER at an ADDRESS")
    parser.add_argument("--rounds", type=int, default=15, help="long jobs run in every third (default 15)")
    parser.add_argument("--only", default="", metavar="REGEX", help="run just the jobs whose titles match")
    parser.add_argument(
        "--everyday",
        dest="only",
        action="store_const",
        const=EVERYDAY,
        help="only those of docs/performance.md",
    )
    given = parser.parse_args()
    for name in ("community-v4.21", "community-graph"):
        if not (given.catalogs / name).is_dir():
            parser.error(f"there is no folder {given.catalogs / name}")
    compileall.compile_dir(Path(kubectl_olm.__file__).parent, quiet=1)  # As pip does for an installed one.
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as cleanup:
        baseline, *others = all_jobs(given.catalogs, Path(scratch), given.opm, Sizes())
        if (bundles := given.catalogs.resolve().with_name("bundles")).is_dir():
            others += [*review_jobs(bundles, Path(scratch)), *tree_jobs(bundles, Path(scratch), Sizes())]
        others.append(template_job(given.catalogs, Path(scratch), cleanup))
        if given.opm_serve:
            others += cluster_jobs(given.catalogs, Path(scratch), opm_server(given.opm_serve), cleanup)
        jobs = [baseline, *(job for job in others if re.search(given.only, job.title))]
        print(report(jobs, medians([run for job in jobs for run in job.runs], given.rounds, Path(scratch))))


if __name__ == "__main__":
    main()
