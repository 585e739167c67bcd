import statistics
import time


def timed(action, *arguments, **options):
    """Milliseconds."""
    started = time.perf_counter()
    action(*arguments, **options)
    return 1_000 * (time.perf_counter() - started)


def p99(values):
    return statistics.quantiles(values, n=100, method="inclusive")[98]


def spread(values, unit="ms"):
    return f"p50 {statistics.median(values):.2f} {unit}, p99 {p99(values):.2f} {unit}"


def resident_mb(process="self"):
    with open(f"/proc/{process}/statm") as file:  # noqa: PTH123
        return int(file.read().split()[1]) * 4096 / 1e6
