"""Equations that read well: simpler forms are proposed, retuned, and kept if about as good."""

from caffeine.tidying.choosing import tidied

__all__ = ["tidied"]
