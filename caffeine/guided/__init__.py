"""The default search, in which the residual says what to add next."""
