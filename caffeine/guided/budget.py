"""What a node costs, and when the search stops."""

import math

from caffeine.engine.search import Settings

# Work is counted in columns computed, each costing its rows plus a fixed overhead.
OVERHEAD_ROWS = 150
# Roughly a second of one core. It sizes the default budget and the epochs; nothing is timed by it.
SECOND = 4.8e9
DEFAULT_SECONDS = 5.0
EPOCHS = 60
LONGEST_EPOCH = 0.25 * SECOND
FIRST_EPOCH = 0.01 * SECOND
# Of `max_time`, a share is left for finishing the front, but at most some seconds: under plain
# squares, and where there are held-out fronts to finish too.
FINISHING, FINISHING_WITH_FOLDS = (0.12, 0.12), (0.3, 1.0)
# The default budget is for a table of this shape. It grows with the rows within these factors, and
# shrinks for fewer inputs, of which each table has as if SPARE_INPUTS more.
USUAL_ROWS, USUAL_INPUTS, ROW_FACTORS, SPARE_INPUTS = 243, 10, (0.4, 2.5), 2
# The search has stalled when cost has not fallen by PROGRESS for as long as it took to get there,
# and a share PATIENCE of the budget. An exact model gets EXACT_WORK, and a share of what it took.
PROGRESS, PATIENCE = 0.01, 0.15
EXACT_WORK, EXACT_PATIENCE = 0.06 * SECOND, 0.3
# A node is dearer where there are many inputs to pick from.
PRICE_OF_CHOICE = 0.3


def price(rows: int, inputs: int) -> float:
    """The share of PRESS that a node must save to be worth having."""
    return (1.0 + PRICE_OF_CHOICE * math.log(inputs)) / rows


class Budget:
    """Counts work, or with `max_time` seconds, and notices when no progress is being made."""

    def __init__(self, settings: Settings, rows: int, inputs: int) -> None:
        self.settings = settings
        self.time_spent = settings.start_clock()
        self.column = rows + OVERHEAD_ROWS
        demand = min(max(rows / USUAL_ROWS, ROW_FACTORS[0]), ROW_FACTORS[1])
        demand *= min((inputs + SPARE_INPUTS) / (USUAL_INPUTS + SPARE_INPUTS), 1.0)
        seconds = settings.max_time or DEFAULT_SECONDS * settings.effort * demand
        self.total = seconds * SECOND
        self.spent = self.improved_at = 0.0
        self.cost = math.inf

    def next_epoch(self, islands: int) -> int:
        """The columns that each island may compute. Epochs start short, for easy problems."""
        work = min(self.total / EPOCHS, LONGEST_EPOCH, max(FIRST_EPOCH, self.spent / 2))
        work = max(work, min(FIRST_EPOCH, self.total) / 4)
        return max(int(work / self.column / islands), 1)

    def record(self, columns: int) -> None:
        """Note all the work done so far. Islands end their last walk, so it exceeds the plan."""
        self.spent = columns * self.column

    def progress(self) -> float:
        """From 0 to 1."""
        if seconds := self.settings.max_time:
            share, most = FINISHING_WITH_FOLDS if self.settings.folds else FINISHING
            return self.time_spent() / (1 - min(share, most / seconds))
        return self.spent / self.total

    def is_over(self, cost: float, exact: bool) -> bool:
        """`cost` is the best model's. An exact one gets a little while to become shorter."""
        if cost < self.cost - (0.0 if exact else PROGRESS):
            self.cost, self.improved_at = cost, self.spent
        idle = self.spent - self.improved_at
        if exact:
            stalled = idle > EXACT_WORK + EXACT_PATIENCE * self.improved_at
        else:
            stalled = not self.settings.max_time and idle > self.improved_at + PATIENCE * self.total
        return stalled or self.progress() >= 1
