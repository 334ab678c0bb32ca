"""When radios are awake."""

from dataclasses import dataclass


@dataclass(frozen=True)
class DutyCycle:
    """All radios are awake for the first `awake` ticks of every `period`."""

    period: int
    awake: int

    def wait(self, now: int, needed: int = 1) -> int:
        """Return the ticks until a window has `needed` ticks left, which is at most `awake`."""
        phase = now % self.period
        return 0 if phase + needed <= self.awake else self.period - phase

    def awake_by(self, now: int) -> int:
        """Return the ticks that radios have been awake since time 0."""
        periods, phase = divmod(now, self.period)
        return periods * self.awake + min(phase, self.awake)
