"""The compiled core that every search shares: trees, evaluator, solver, measures, archive."""
