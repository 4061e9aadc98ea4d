"""Measures durations, and prints them as Markdown tables in the style of `cargo bench`."""

import statistics
import time
from collections.abc import Callable, Mapping


def time_call[T](function: Callable[..., T], *arguments: object) -> tuple[float, T]:
    """Calls `function` with `arguments`, and returns the elapsed seconds and the result."""
    start_time = time.perf_counter()
    result = function(*arguments)
    return time.perf_counter() - start_time, result


def measure_median_seconds(run_count: int, function: Callable[[int], str], expected: str) -> float:
    """Returns the median time of `function(index)` over `run_count` runs. Each output must contain `expected`."""
    durations = []
    for index in range(run_count):
        seconds, output = time_call(function, index)
        assert expected in output, f"{expected!r} is not in: {output[:2000]}"
        durations.append(seconds)
    return statistics.median(durations)


def format_duration(seconds: float) -> str:
    if seconds < 1e-3:
        return f"{_format_number(seconds * 1e6)} µs"
    return f"{_format_number(seconds * 1e3)} ms" if seconds < 1 else f"{_format_number(seconds)} s"


def format_durations(seconds: Mapping[str, float]) -> dict[str, str]:
    return {name: format_duration(value) for name, value in seconds.items()}


def format_ratio(number: float) -> str:
    return f"{_format_number(number)}\N{MULTIPLICATION SIGN}"


def print_table(title: str, columns: Mapping[str, Mapping[str, str]]) -> None:
    """`columns` maps column heading to row heading to cell text. Missing cells are printed blank."""
    rows = dict.fromkeys(row for cells in columns.values() for row in cells)
    print(f"\n| {' | '.join([title, *columns])} |\n|{'---|' * (len(columns) + 1)}")
    for row in rows:
        print(f"| {' | '.join([row, *(cells.get(row, '') for cells in columns.values())])} |", flush=True)


def _format_number(number: float) -> str:
    return f"{number:.1f}" if number < 9.95 else f"{number:.0f}"
