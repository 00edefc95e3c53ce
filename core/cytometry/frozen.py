"""The base of everything in preparation that is saved."""

from pydantic import BaseModel, ConfigDict


class Frozen(BaseModel):
    """An immutable record that reads back from its JSON unchanged."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)
