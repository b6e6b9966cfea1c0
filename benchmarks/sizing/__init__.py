"""`size` beside general optimisers, by the simulations that each spends."""
