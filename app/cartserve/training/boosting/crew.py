"""How many threads grow the next trees. The trees themselves are the same with any number."""

_LEAST_SHARE = 0.75
"""If even the busiest thread runs for less of the time, they all wait for one without a core."""
_FIRST_PAUSE, _SHORTEST_LOOK = 0.2, 0.04
"""In seconds."""


class Crew:
    """It halves where the cores are shared, and tries all threads again ever more rarely."""

    def __init__(self, most: int) -> None:
        self.size = self._most = most
        self._seconds = self._cpu_seconds = 0.0
        self._pause = _FIRST_PAUSE

    def report(self, seconds: float, cpu_seconds: float) -> None:
        """Hear how long some rounds took, and how long the busiest thread ran meanwhile."""
        self._seconds += seconds
        self._cpu_seconds += cpu_seconds
        if self._seconds < _SHORTEST_LOOK:
            return
        if self.size > 1 and self._cpu_seconds < _LEAST_SHARE * self._seconds:
            self.size //= 2
        elif self.size == self._most:
            self._pause = max(_FIRST_PAUSE, self._pause / 2)
        elif self._seconds < self._pause:
            return
        else:
            self.size, self._pause = self._most, 3 * self._pause
        self._seconds = self._cpu_seconds = 0.0
