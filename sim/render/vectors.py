"""Arithmetic on lanes. A vector is a tuple (x, y, z) of lanes or of scalars."""

from .compiling import Buffer, inlined
from .lanes import Lanes, floor, fma, least, load, most, reinterpret, sqrt, store, truncate

type Vector = tuple[Lanes, Lanes, Lanes]
ONE_BITS = 0x3F800000  # Of the float 1.0. Each doubling adds OCTAVE_BITS.
OCTAVE_BITS = 1 << 23


@inlined
def vector_at(row: Buffer, first: int) -> Vector:
    return row[first], row[first + 1], row[first + 2]


@inlined
def load_vector(table: Buffer, row: int, first: int) -> Vector:
    return load(table, row, first), load(table, row, first + 1), load(table, row, first + 2)


@inlined
def store_vector(vector: Vector, table: Buffer, row: int, first: int) -> None:
    store(vector[0], table, row, first)
    store(vector[1], table, row, first + 1)
    store(vector[2], table, row, first + 2)


@inlined
def plus(a: Vector, b: Vector) -> Vector:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2]


@inlined
def minus(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@inlined
def times(a: Vector, k: Lanes) -> Vector:
    return a[0] * k, a[1] * k, a[2] * k


@inlined
def tinted(a: Vector, b: Vector) -> Vector:
    return a[0] * b[0], a[1] * b[1], a[2] * b[2]


@inlined
def plus_times(a: Vector, b: Vector, k: Lanes) -> Vector:
    return fma(b[0], k, a[0]), fma(b[1], k, a[1]), fma(b[2], k, a[2])


@inlined
def dot(a: Vector, b: Vector) -> Lanes:
    return fma(a[0], b[0], fma(a[1], b[1], a[2] * b[2]))


@inlined
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@inlined
def length(a: Vector) -> Lanes:
    return sqrt(dot(a, a))


@inlined
def unit(a: Vector) -> Vector:
    return times(a, 1.0 / most(length(a), 1e-30))


@inlined
def rotated(X: Buffer, a: Vector) -> Vector:
    return dot(vector_at(X[0], 0), a), dot(vector_at(X[1], 0), a), dot(vector_at(X[2], 0), a)


@inlined
def transformed(X: Buffer, a: Vector) -> Vector:
    x, y, z = rotated(X, a)
    return x + X[0, 3], y + X[1, 3], z + X[2, 3]


@inlined
def clamp(x: Lanes, low: float, high: float) -> Lanes:
    """NaN becomes `low`."""
    return least(most(x, low), high)


@inlined
def mix(a: Lanes, b: Lanes, share: Lanes) -> Lanes:
    return fma(b - a, share, a)


@inlined
def power(x: Lanes, exponent: float) -> Lanes:
    """For x in (0, 1], by series for the logarithm and the exponential; good to about 1e-4."""
    octave = ((reinterpret(x) + OCTAVE_BITS // 2) >> 23) - 127
    near_one = reinterpret(reinterpret(x) - (octave << 23))
    s = (near_one - 1.0) / (near_one + 1.0)
    log2 = fma(s, fma(s * s, fma(s * s, 0.5770780, 0.9617967), 2.8853901), octave)
    y = clamp(log2 * exponent, -40.0, 0.0)
    whole = floor(y + 0.5)
    t = (y - whole) * 0.6931472
    series = fma(t, fma(t, fma(t, fma(t, 1 / 24, 1 / 6), 0.5), 1.0), 1.0)
    return series * reinterpret((truncate(whole) + 127) << 23)
