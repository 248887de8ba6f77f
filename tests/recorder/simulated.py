"""A card, its sensor and the time of day, all simulated, so that the tests neither wait nor need a GPU."""

from collections.abc import Callable

from wattline_record.card import Card
from wattline_record.meter import POLL_S, Meter

UPDATE_S = 0.1
IDLE_W = 115.0
BOOST_MHZ = 1980.0

H100 = Card("NVIDIA H100 80GB HBM3", "GPU-0", "580.1", (9, 0), 81559 << 20, 1980, 700.0, 700.0)


class Machine:
    """Both the `time` module and the sensor. Like NVML's, its energy counter advances only every 100 ms."""

    def __init__(self, phase_s: float = 0.037) -> None:
        self.meter = Meter(self, self)
        self.true_j = 0.0
        self._now_s = 0.0
        self._next_update_s = phase_s
        self._next_poll_s = 0.0
        self.polls = 0
        self._counter_j = 0.0
        self._clock_mhz = BOOST_MHZ

    def perf_counter(self) -> float:
        return self._now_s

    def sleep(self, seconds: float) -> None:
        self.work(seconds, lambda _: IDLE_W)

    def energy_j(self) -> float:
        return self._counter_j

    def clock_mhz(self) -> float:
        return self._clock_mhz

    def temperature_c(self) -> float:
        return 50.0

    def work(
        self, seconds: float, watts: Callable[[float], float], mhz: Callable[[float], float] = lambda _: BOOST_MHZ
    ) -> None:
        """Lets time pass under a load given as a function of the time, and polls as the meter's thread would."""
        end_s = self._now_s + seconds
        while self._now_s < end_s:
            until_s = min(end_s, self._now_s + POLL_S, self._next_update_s)
            self.true_j += watts((self._now_s + until_s) / 2) * (until_s - self._now_s)
            self._now_s = until_s
            self._clock_mhz = mhz(until_s)
            if until_s == self._next_update_s:
                self._counter_j = self.true_j
                self._next_update_s += UPDATE_S
            elif until_s >= self._next_poll_s:  # so an update is seen up to one poll late
                self.polls += 1
                self._next_poll_s = until_s + self.meter.poll()
