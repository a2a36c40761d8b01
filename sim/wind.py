"""Gusts, as a sum of sinusoids with the spectrum of turbulence."""

import math

import numpy as np

from ..core.arrays import Array

_FREQUENCIES_HZ = np.geomspace(0.03, 1.5, 12)
_CORNER_HZ = 0.1  # Above this, power falls with the 5/3 power of frequency.
_VERTICAL_SHARE = 0.3  # The ground damps vertical gusts.
REPEAT_S = 60.0


def wind_table(
    steady_m_s: float, toward_rad: float, gust_m_s: float, rng: np.random.Generator, rate_hz: int
) -> Array:
    """The air's velocity, shaped (samples, 3), that joins up with itself: a minute, if it gusts."""
    steady: Array = steady_m_s * np.array([[math.cos(toward_rad), math.sin(toward_rad), 0]])
    if not gust_m_s:
        return steady
    cycles = np.unique(np.round(_FREQUENCIES_HZ * REPEAT_S)).astype(int)
    frequencies = cycles / REPEAT_S
    amplitudes = np.sqrt(np.gradient(frequencies) / (1 + (frequencies / _CORNER_HZ) ** (5 / 3)))
    samples = round(REPEAT_S * rate_hz)
    spectrum = np.zeros((samples // 2 + 1, 3), complex)
    spectrum[cycles] = amplitudes[:, None] * np.exp(2j * math.pi * rng.random((len(cycles), 3)))
    gusts = np.fft.irfft(spectrum, samples, axis=0) * (1, 1, _VERTICAL_SHARE)
    gusts *= gust_m_s / np.linalg.norm(gusts, axis=1).max()
    table: Array = gusts + steady
    return table
