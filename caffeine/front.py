"""The trade-off between size and error."""

from typing import Any

from caffeine.model import Model


class Front(tuple[Model, ...]):
    """Models, simplest first, each with less training loss than the one before."""

    def to_frame(self) -> Any:
        """A pandas DataFrame with a row a model."""
        import pandas as pd

        figures = ("size", "complexity", "train_error", "estimated_error")
        return pd.DataFrame(
            [{**{key: getattr(m, key) for key in figures}, "equation": str(m)} for m in self]
        )

    def __repr__(self) -> str:
        return "\n".join(f"{m.size:4d}  {m.estimated_error:8.3%}  {m}" for m in self)

    def _repr_html_(self) -> str:
        import pandas as pd

        with pd.option_context("display.max_colwidth", None):
            return str(self.to_frame().to_html())
