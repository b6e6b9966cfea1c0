"""Reading `models.json` from a program."""

from pipeline.store.models import read_models

__all__ = ["read_models"]
