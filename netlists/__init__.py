"""Bundled studies: one folder a circuit, with its decks and `study.toml`."""
