"""The table of the operator cases, and that of the graph jobs."""

from bench.reports import workloads
from bench.reports.markdown import Record, milliseconds, page, ratio, table, times, title


def report(result: Record) -> str:
    header = ["Graph job", "strew", "Against", "Its time", "Speed-up", "Time over it"]
    jobs = table(header, map(_row, result["jobs"])) if result["jobs"] else ""
    return page(workloads.report(result), jobs)


def _row(job: Record) -> list[str]:
    ours, theirs = job["strew"].get("seconds"), job["rival"].get("seconds")
    failure = job["strew"].get("failure") or job["rival"].get("failure")
    return [
        job["name"],
        milliseconds(ours),
        f"{title(job['library'])} {job['call']}" + (f" ({failure})" if failure else ""),
        milliseconds(theirs),
        times(ratio(theirs, ours)),
        times(ratio(ours, theirs)),
    ]
