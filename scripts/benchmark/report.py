"""The medians as a Markdown table."""

from collections.abc import Mapping, Sequence

from scripts.benchmark.cluster import DELAY_SECONDS
from scripts.benchmark.jobs import Job
from scripts.benchmark.measure import Cost, Run

_HEADER = ["Job", "Wall, s", "CPU, s", "Peak, MB", "Wall", "CPU ÷ opm", "Peak ÷ opm", "Growth", "Round trips"]


def report(jobs: Sequence[Job], costs: Mapping[Run, Cost]) -> str:
    """Return the table, without its empty columns. The first job is the baseline."""
    figures = zip(_HEADER, *(_row(job, costs, costs[jobs[0].run]) for job in jobs), strict=True)
    rows = zip(*((title, "---", *cells) for title, *cells in figures if any(cells)), strict=True)
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _row(job: Job, costs: Mapping[Run, Cost], baseline: Cost) -> list[str]:
    cost, peer, tenth = costs[job.run], costs.get(job.peer), costs.get(job.tenth)
    yardstick, unit = (costs[job.kubectl], " K") if job.kubectl else (baseline, " B")
    delayed, fewer = costs.get(job.delayed), costs.get(job.fewer)
    growth = cost.cpu / tenth.cpu if tenth else cost.wall / fewer.wall if fewer else None
    return [
        job.title,
        figure(cost.wall),
        figure(cost.cpu),
        figure(cost.megabytes, job.ceilings.megabytes, digits=0),
        figure(cost.wall / yardstick.wall, job.ceilings.wall, 1 if job.kubectl else 3, unit),
        figure(cost.cpu / peer.cpu, job.ceilings.cpu) if peer else "",
        figure(cost.megabytes / peer.megabytes, job.ceilings.peak) if peer else "",
        figure(growth, job.ceilings.growth, digits=1) if growth else "",
        figure((delayed.wall - cost.wall) / DELAY_SECONDS, job.ceilings.round_trips, 0) if delayed else "",
    ]


def figure(value: float, ceiling: float | None = None, digits: int = 2, unit: str = "") -> str:
    text = f"{value:.{digits}f}{unit}"
    if ceiling is None:
        return text
    return f"{text} ({ceiling:g})" if value <= ceiling else f"**{text}** (over {ceiling:g})"
