"""How much more an interface costs on the large project than its job accounts for."""

from dataclasses import astuple, dataclass

from benchmarks.interfaces.running import Cost

SCALE = 10
ONE, ALL = 1, SCALE
"""What a job needs: the same work in any project, or work for each of its episodes or judgements."""
MEMORY_FLOOR_MB = 4.0


def least(costs: list[Cost]) -> Cost:
    """Other processes can only add to a time. Memory is the most, since a peak is reached only once."""
    cpu_s, clock_s, memory_mb = zip(*map(astuple, costs), strict=True)
    return Cost(min(cpu_s), min(clock_s), max(memory_mb))


@dataclass(frozen=True, slots=True)
class Row:
    name: str
    needs: int
    job: str
    small: Cost
    large: Cost
    floor_s: float
    """A time below this counts as this: differences there are noise."""
    by_clock: bool = False
    silence_s: float | None = None

    @property
    def growth(self) -> float:
        times = [max(cost.clock_s if self.by_clock else cost.cpu_s, self.floor_s) for cost in (self.small, self.large)]
        memories = [max(cost.memory_mb, MEMORY_FLOOR_MB) for cost in (self.small, self.large)]
        return max(large / small for small, large in (times, memories)) / self.needs

    def cells(self) -> list[object]:
        costs = zip(astuple(self.small), astuple(self.large), (1000, 1000, 1), strict=True)
        return [
            self.name,
            *(f"{k * a:.0f} / {k * b:.0f}" for a, b, k in costs),
            self.silence_s,
            self.growth,
            self.needs,
            self.job,
        ]


HEADER = ("interface", "CPU ms", "clock ms", "MB", "silent s", "growth", "needs ×", "the job")
