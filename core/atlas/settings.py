"""What a user chooses about an atlas."""

from pydantic import BaseModel, Field

from marrowmap.core.atlas.scaling import ScalingMode

FEWEST_NODES, MOST_NODES = 2, 1024


class AtlasSettings(BaseModel, frozen=True, extra="forbid"):
    k: int = Field(64, ge=FEWEST_NODES, le=MOST_NODES)
    """The number of nodes."""
    scaling: ScalingMode = "cohort"
    seed: int = Field(0, ge=0, lt=2**32)
