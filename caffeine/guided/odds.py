"""The odds of the search's random choices, and what it takes things to cost.

A lone number is a probability, and a pair is a range to draw from. They were tuned on the
benchmarks in docs/benchmarks/regression.md, and few of them matter within a factor of two.
"""

EVEN = 0.5

# A walk: the odds of growing, bending, altering, pruning and dropping; and those for a parent
# that is too long or exact.
MOVES = (0.42, 0.09, 0.19, 0.22, 0.08)
SHRINKING_MOVES = (0.0, 0.0, 0.1, 0.65, 0.25)
KICKED = 0.3  # It begins with blind removals.
# Its parent's size is mostly near the focus: that times NEAR, plus NEAR_NODES. Otherwise it is
# any up to the focus times FAR, plus FAR_NODES.
NEAR_FOCUS, NEAR, NEAR_NODES, FAR, FAR_NODES = 0.7, (0.85, 1.1), (0.0, 4.0), 1.3, 12
BEST_UP_TO_SIZE = 0.8  # Rather than the tree of just that size.

# Growing: into a sum, onto a term, onto a whole sum, or beside an input.
WAYS = (0.56, 0.26, 0.08, 0.1)
# From nothing, an input, an operator, or a term of this or another model.
SEEDS = (0.53, 0.15, 0.07, 0.25)
KEEPS_FACTOR = 0.6  # Of a term that is copied in part.
GRAFT_LUCK, POWER_LUCK = (0.5, 1.5), (0.5, 1.0)  # Factors on the merits of candidates.
ADDS_OFFSET = 0.2
OPENS_EXPONENTIAL = 0.2  # A new factor is exp(...), rather than a power of (1 + ...).

# Building a piece.
FIRST_POWER = 0.6  # A random input has no exponent.
TUNES_EXPONENT, TUNES_POWER = 0.8, 0.6  # That of an input; that of a new operator's sum.
LONE_INPUT = 0.6  # As an operator's argument.
LOG_STEEPNESS = (-1.5, 1.0)  # Of an operator, in spreads of its argument.
LOG_CLEARANCE = (-3.0, 1.0)  # Between a positive argument and 0, in spans of it.
MIRRORS, LIFTS = 0.25, 0.75  # A positive argument is negated first; is shifted without need.
MATCHES_CONSTANT = 0.6  # Rather than a multiple of an input.
NATURAL_UNITS, RADIANS = 0.7, 0.6  # An angle is in the user's units; and is not multiplied.

# Reshaping.
PRUNE_LUCK = 1.2  # The standard deviation of the logarithm of a factor on each cost.
DROPS_OPERATOR = 0.4  # With its arguments, rather than off them.
BENDS_FACTOR = 0.35  # Rather than some terms.
SIBLING_SHARES = (0.0, 0.5, 1.0)  # Of the terms that are bent along with one.
# One draw from 0 to 1 decides an alteration: the first that applies and whose bound it is below.
NEW_FACTOR, NEW_INPUT, NEW_OPERATOR, FREED, NEW_EXPONENT = 0.1, 0.3, 0.4, 0.75, 0.9

# The nodes that each adds to an equation, as SymPy counts them.
INPUT_NODES, EXPONENT_NODES, TERM_NODES, BRACKET_NODES = 1.0, 2.0, 3.0, 3.0

# Work, in columns computed: a step of a walk, trying an operator, and weighing the rows. Screening
# takes one for each DOTS_A_COLUMN dot products, and CANDIDATE_DOTS of them to make a candidate.
STEP_WORK, OPERATOR_WORK, LOSS_WORK = 40, 24, 10
DOTS_A_COLUMN, CANDIDATE_DOTS = 14, 16
