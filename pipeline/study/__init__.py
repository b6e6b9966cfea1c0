"""A study: what to vary, which decks to run, and what to measure."""
