"""An `align*` environment a target, for LaTeX with amsmath."""

from caffeine.latex import LatexNotation, aligned
from pipeline.exports.comments import comments
from pipeline.exports.program import Program, Routine

_WIDTH = 110  # fits the text of an article


def write(program: Program) -> str:
    labels = {name: " ".join(name.split()) for name in program.columns}
    equations = [r"\begingroup\allowdisplaybreaks", *map(_equation, program.routines), r"\endgroup"]
    return "\n".join([*comments(program, labels, "%"), *equations, ""])


def _equation(routine: Routine) -> str:
    model, units = routine.model, [routine.target.unit, *(step.unit for step in routine.steps)]
    lines = [aligned(LatexNotation.lines(routine.name, model.names, model.parts, _WIDTH), units)]
    for clause in routine.clauses:
        notation = LatexNotation([*map(LatexNotation.symbol, clause.inputs)])
        quantity = notation.write(clause.expression(clause.inputs))
        relation = f"{'>' if clause.above else '<'} {notation.number(clause.limit)}"
        lines.append(rf"&\quad \text{{only where }} {quantity} {relation}")
    return "\\begin{align*}\n" + " \\\\\n".join(lines) + "\n\\end{align*}"
