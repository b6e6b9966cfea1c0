"""From rows to equations: the problem, the fits, their comparison and their use."""
