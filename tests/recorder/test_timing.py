"""Power and time come out right from a sensor that is up to 100 ms stale."""

import math

import pytest
from simulated import BOOST_MHZ, IDLE_W, Machine
from wattline_record import timing

PHASES_S = [0.005, 0.037, 0.062, 0.099]


@pytest.mark.parametrize("phase_s", PHASES_S)
def test_a_steady_load_takes_a_short_window(phase_s: float) -> None:
    machine = Machine(phase_s)

    def replay(runs: int) -> float:
        machine.work(runs * 0.006, lambda _: 450.0)
        return 0.006

    seconds, reading = timing.sustained(replay, machine.meter)
    assert reading is not None
    assert seconds == pytest.approx(0.006)
    assert reading.power_w == pytest.approx(450, rel=0.005)
    assert reading.clock_mhz == BOOST_MHZ
    assert reading.window_s < 1


@pytest.mark.parametrize("phase_s", PHASES_S)
@pytest.mark.parametrize("swing_phase", [0, 1.5, 3, 4.5])
def test_a_hunting_clock_is_averaged_over_whole_swings(phase_s: float, swing_phase: float) -> None:
    machine = Machine(phase_s)

    def swing(time_s: float) -> float:
        return math.sin(2 * math.pi * time_s + swing_phase)

    def replay(runs: int) -> float:
        machine.work(runs * 0.002, lambda t: 695 + 100 * swing(t), lambda t: 1350 + 150 * swing(t))
        return 0.002

    _, reading = timing.sustained(replay, machine.meter)
    assert reading is not None
    assert reading.power_w == pytest.approx(695, rel=0.01)
    assert reading.clock_mhz == pytest.approx(1350, rel=0.01)


@pytest.mark.parametrize("phase_s", PHASES_S)
def test_a_request_is_charged_for_its_prefill_and_not_for_the_idle_time_around_it(phase_s: float) -> None:
    machine = Machine(phase_s)
    machine.sleep(0.3)

    def request() -> None:
        machine.work(0.4, lambda _: 690.0)
        machine.work(1.8, lambda _: 400.0)

    seconds, reading = timing.repeated(request, machine.meter)
    columns = timing.request_columns({"batch": 4, "output_tokens": 100}, seconds, reading)
    assert columns["measured_latency_s"] == pytest.approx(2.2)
    assert columns["measured_energy_per_token_j"] == pytest.approx((0.4 * 690 + 1.8 * 400) / 400, rel=0.005)


def test_idle_power_forgets_the_load_before_it() -> None:
    machine = Machine()
    machine.work(1, lambda _: 700.0)
    assert timing.idle_w(machine.meter) == pytest.approx(IDLE_W, rel=0.005)


def test_a_stuck_sensor_gives_no_power_rather_than_a_wrong_one() -> None:
    machine = Machine(phase_s=math.inf)
    seconds, reading = timing.repeated(lambda: machine.work(0.5, lambda _: 300.0), machine.meter)
    assert timing.request_columns({"batch": 1, "output_tokens": 1}, seconds, reading) == {"measured_latency_s": 0.5}


def test_a_burst_ignores_one_disturbed_run() -> None:
    times_s = iter([9e-3, 1e-3, 1.1e-3])
    assert timing.burst(lambda _: next(times_s), Machine().meter) == 1.1e-3


def test_the_meter_rests_while_no_update_is_due() -> None:
    machine = Machine(PHASES_S[0])
    machine.sleep(10)
    assert 100 < machine.polls < 10 / 0.004 / 3
