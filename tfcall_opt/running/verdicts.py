"""Saying what a comparison found, in words and for the JSON report."""

from __future__ import annotations

import math
from typing import Any

from tfcall_opt.ir.diagnostics import Diagnostic
from tfcall_opt.ir.locations import Location
from tfcall_opt.running.comparing import Comparison, Measurement


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def _largest(comparison: Comparison) -> Measurement | None:
    floats = [each for each in comparison.measurements if each.is_inexact]
    return max(floats or comparison.measurements, key=lambda each: each.share, default=None)


def summary(comparison: Comparison, location: Location, *, is_lossy: bool) -> Diagnostic:
    """One line. After a lossy pass, a note follows for each output."""
    worst, measurements = _largest(comparison), comparison.measurements
    assert worst is not None
    requests = _counted(comparison.requests, "request")
    requests += f" ({comparison.failures} of which both refuse)" * bool(comparison.failures)
    found = (
        f"the largest difference is {_amount(worst, is_lossy)}" if worst.share else "there is no difference"
    )
    found += f", and rounding alone moves the original by {worst.noise:.2g}" * bool(worst.noise)
    notes = [Diagnostic("note", _error_of(each)) for each in measurements if is_lossy]
    return Diagnostic(
        "remark", f"checked {requests} and {_counted(len(measurements), 'output')}: {found}", location, notes
    )


def _amount(measurement: Measurement, is_lossy: bool) -> str:
    whole = "the elements" if not measurement.is_inexact else "the norm" if is_lossy else "the largest value"
    return f"{measurement.share:{'.2%' if is_lossy else '.2g'}} of {whole} of '{measurement.output}'"


def _error_of(measurement: Measurement) -> str:
    found = measurement.distance
    if measurement.is_inexact:
        return f"'{measurement.output}' is off by {measurement.share:.2%} of its norm"
    return f"'{measurement.output}' differs in {found.unequal} of {found.size} elements"


def _number(value: float) -> float | None:
    return value if math.isfinite(value) else None


def check_json(name: str, comparison: Comparison, blamed: str | None, *, is_lossy: bool) -> dict[str, Any]:
    worst = _largest(comparison)
    return {
        "file": name,
        "status": "differs" if comparison.difference else "same",
        "message": comparison.difference or None,
        "pass": blamed,
        "requests": comparison.requests,
        "refused_requests": comparison.failures,
        "measure": "norm" if is_lossy else "largest-value",
        "tolerance": comparison.tolerance,
        "largest_difference": worst and _number(worst.share),
        "outputs": [
            {
                "signature": each.signature,
                "name": each.output,
                "difference": _number(each.share),
                "noise": each.noise or None,
            }
            for each in comparison.measurements
        ],
    }
