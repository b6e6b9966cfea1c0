"""Statistics of functions of standard-normal draws, from few evaluations."""
