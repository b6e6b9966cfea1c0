"""From rows to chosen equations: the policy around the compiled search."""
