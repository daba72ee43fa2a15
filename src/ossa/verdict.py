"""Whether a result should be believed."""

from dataclasses import dataclass


@dataclass(frozen=True, eq=False, kw_only=True)
class Judged:
    """A result with its verdict. `reasons` holds a sentence for each ground for doubt."""

    reasons: tuple[str, ...] = ()

    @property
    def trusted(self) -> bool:
        return not self.reasons
