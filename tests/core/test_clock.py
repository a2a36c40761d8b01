from fractions import Fraction

import pytest

from twinyard.core.clock import NS_PER_S, Ticker


@pytest.mark.parametrize("step_hz", [30, 240, 1000])
@pytest.mark.parametrize("rate", ["0.3", "7", "25", "29.97", "60", "240", "500"])
def test_a_ticker_fires_on_the_first_step_of_each_period(rate, step_hz):
    ticker, before = Ticker(float(rate)), -1
    for step in range(10 * step_hz):
        period = int(Fraction(step, step_hz) * Fraction(rate))
        assert ticker.fires(step * NS_PER_S // step_hz) == (period > before)
        assert ticker.index == period
        before = period
