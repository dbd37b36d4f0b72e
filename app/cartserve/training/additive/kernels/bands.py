"""Symmetric positive definite band matrices: factor one, solve with it, and invert its band.

A band has the shape (n, reach + 1), and holds the matrix's cell `(i, i + d)` at `[i, d]`.
"""

from cartserve.basics.arrays import Floats
from cartserve.compiled.compiling import helper


@helper
def factorize(band: Floats, width: int, n: int) -> None:
    """Overwrite it with U and D of `U' D U`. The reciprocals of D take the place of U's ones."""
    for i in range(n):
        own, reach = band[i * width : (i + 1) * width], min(width, n - i)
        own[0] = 1 / own[0]
        for d in range(1, reach):
            share, later, rest = own[d] * own[0], band[(i + d) * width :], own[d:reach]
            for e in range(len(rest)):
                later[e] -= share * rest[e]
            own[d] = share


@helper
def solve(factor: Floats, width: int, vector: Floats) -> None:
    """Overwrite the right-hand side with the solution."""
    n = len(vector)
    for i in range(n):
        own, later, value = factor[i * width :], vector[i:], vector[i]
        for d in range(1, min(width, n - i)):
            later[d] -= own[d] * value
        vector[i] = value * own[0]
    for i in range(n - 1, -1, -1):
        own, later, value = factor[i * width :], vector[i:], vector[i]
        for d in range(1, min(width, n - i)):
            value -= own[d] * later[d]
        vector[i] = value


@helper
def invert_band(factor: Floats, width: int, n: int, inverse: Floats) -> None:
    """Takahashi's recursion. The inverse's cell `(i, j)` goes to `place_in_inverse(i, j)`."""
    for i in range(n - 1, -1, -1):
        own, reach = factor[i * width :], min(width, n - i)
        first = place_in_inverse(i, i + 1, width)
        row = inverse[first : first + reach - 1]
        for e in range(len(row)):
            row[e] = 0.0
        for d in range(1, reach):
            share, later = own[d], inverse[place_in_inverse(i + d, i + 1, width) :]
            for e in range(len(row)):
                row[e] -= share * later[e]
        diagonal = own[0]
        for d in range(1, reach):
            diagonal -= own[d] * row[d - 1]
            inverse[place_in_inverse(i + d, i, width)] = row[d - 1]
        inverse[first - 1] = diagonal


@helper
def place_in_inverse(i: int, j: int, width: int) -> int:
    """Both sides of the diagonal are kept, so that each row lies in one run."""
    return i * (2 * width - 1) + width - 1 + j - i
