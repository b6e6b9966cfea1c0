"""Sign-off: specs, and how a design meets them over corners and random draws."""
