"""How the recorded machines' speeds are chosen."""

from accuracy.hosts import SPEEDS, speed_from_others


def test_a_model_has_no_say_in_its_own_speed():
    best = {"loud": (SPEEDS[3], 100), "quiet": (SPEEDS[20], 1)}
    errors = {model: {x: weight * abs(x - speed) for x in SPEEDS} for model, (speed, weight) in best.items()}
    assert (speed_from_others(errors, "loud"), speed_from_others(errors, "quiet")) == (SPEEDS[20], SPEEDS[3])
