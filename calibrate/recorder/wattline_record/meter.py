"""Board power from an energy counter that advances only about every 100 ms."""

import bisect
import itertools
import statistics
import threading
import time
from dataclasses import dataclass
from typing import Protocol

POLL_S = 0.004  # dates an update to 4% of its period, yet leaves the interpreter to host-bound work
REST_SHARE = 0.8  # of the counter's period, after an update: each poll holds up a host that is launching kernels
MIN_UPDATES = 4


class Clock(Protocol):
    """The part of the `time` module that the recorder uses."""

    def perf_counter(self) -> float: ...

    def sleep(self, seconds: float, /) -> None: ...


class Sensor(Protocol):
    """Read-only access to a card's telemetry."""

    def energy_j(self) -> float: ...

    def clock_mhz(self) -> float: ...

    def temperature_c(self) -> float: ...


@dataclass(frozen=True)
class Update:
    """The moment at which the energy counter took a new value."""

    time_s: float
    energy_j: float
    clock_mhz: float


@dataclass(frozen=True)
class Reading:
    """Means over a window."""

    power_w: float
    clock_mhz: float
    temperature_c: float
    window_s: float


def _power_w(before: Update, after: Update) -> float:
    return (after.energy_j - before.energy_j) / (after.time_s - before.time_s)


class Meter:
    """Logs each update of the counter. Between updates its value is stale by up to a period."""

    def __init__(self, sensor: Sensor, clock: Clock) -> None:
        self.clock = clock
        self._sensor = sensor
        self._updates: list[Update] = []
        self._last_j: float | None = None

    def poll(self) -> float:
        """Returns how long the next poll may wait."""
        energy_j = self._sensor.energy_j()
        now_s = self.clock.perf_counter()
        has_moved = self._last_j is not None and energy_j != self._last_j
        self._last_j = energy_j
        if not has_moved:
            return POLL_S
        self._updates.append(Update(now_s, energy_j, self._sensor.clock_mhz()))
        periods_s = [b.time_s - a.time_s for a, b in itertools.pairwise(self._updates[-MIN_UPDATES:])]
        return max(POLL_S, REST_SHARE * min(periods_s, default=0))

    def start(self) -> None:
        """Polls in the background for the life of the process."""

        def loop() -> None:
            while True:
                time.sleep(self.poll())

        threading.Thread(target=loop, daemon=True).start()

    def clock_is_steady(self, start_s: float, end_s: float) -> bool:
        """False when the power limit is moving the clock."""
        return len({update.clock_mhz for update in self._inside(start_s, end_s)}) <= 1

    def steady(self, start_s: float, end_s: float) -> Reading | None:
        """Power of a constant load: the slope fitted through the updates, which averages out their dating."""
        inside = self._inside(start_s, end_s)
        if len(inside) < MIN_UPDATES:
            return None
        times_s = [update.time_s - start_s for update in inside]
        energies_j = [update.energy_j - inside[0].energy_j for update in inside]
        return self._reading(statistics.linear_regression(times_s, energies_j).slope, inside, end_s - start_s)

    def whole(self, start_s: float, end_s: float) -> Reading | None:
        """Mean power of a load that varies.

        The periods that straddle the window's ends hold other work too, so the part of each that lies
        inside is charged at the power of its inner neighbour.
        """
        inside = self._inside(start_s, end_s)
        if len(inside) < MIN_UPDATES:
            return None
        first, last = inside[0], inside[-1]
        energy_j = last.energy_j - first.energy_j
        energy_j += _power_w(first, inside[1]) * (first.time_s - start_s)
        energy_j += _power_w(inside[-2], last) * (end_s - last.time_s)
        return self._reading(energy_j / (end_s - start_s), inside, end_s - start_s)

    def _count_until(self, time_s: float) -> int:
        return bisect.bisect_right(self._updates, time_s, key=lambda update: update.time_s)

    def _inside(self, start_s: float, end_s: float) -> list[Update]:
        return self._updates[self._count_until(start_s) : self._count_until(end_s)]

    def _reading(self, power_w: float, inside: list[Update], window_s: float) -> Reading:
        clock_mhz = statistics.fmean(update.clock_mhz for update in inside)
        return Reading(power_w, clock_mhz, self._sensor.temperature_c(), window_s)
