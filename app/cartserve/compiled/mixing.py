"""The hash behind every draw that a kernel makes."""

from cartserve.compiled.compiling import helper


@helper
def mix(bits: int, salt: int) -> int:
    """Multiplying by large odd numbers, and folding the high bits down, spreads every bit."""
    bits = (bits + salt * 0x1E3779B97F4A7C15) * 0x2545F4914F6CDD1D
    bits = (bits ^ (bits >> 29)) * 0x3F58476D1CE4E5B9
    return bits ^ (bits >> 32)
