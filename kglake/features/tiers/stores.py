"""Where each tier's content lies and what it costs. Only the operator's settings say so, and never a request."""

from __future__ import annotations

from dataclasses import dataclass

from kglake.features.tiers.settings import TierSettings
from kglake.features.uploads.content import is_of_other_kind, store_url
from kglake.features.uploads.records import Tier
from kglake.settings import Settings

TIERS: tuple[Tier, ...] = ("hot", "warm", "cold")
# From the S3 User Guide's table of storage classes.
SMALLEST_BILLED = 128 * 1024
_BILLED_AS_LARGER = frozenset({"STANDARD_IA", "ONEZONE_IA", "GLACIER_IR"})
NEEDS_RESTORING = frozenset({"GLACIER", "DEEP_ARCHIVE"})
_GIGABYTE = 1 << 30  # as S3 bills it


@dataclass(frozen=True)
class TierStore:
    """The hot tier has no `url` if it is in the home, and the others if they have no place yet."""

    tier: Tier
    url: str
    named_class: str
    price: float

    @property
    def storage_class(self) -> str | None:
        return self.named_class if self.named_class and self.url.startswith("s3://") else None

    def cost(self, size: int) -> float:
        """For a month."""
        return self.price * size / _GIGABYTE

    def billed(self, size: int) -> float:
        return self.cost(max(size, SMALLEST_BILLED) if self.storage_class in _BILLED_AS_LARGER else size)

    def obstacle(self) -> str | None:
        """Why no content can move here."""
        if self.tier != "hot" and not self.url:
            return (
                f"The {self.tier} tier has no place. Give the setting {self.tier}_url "
                f"(KGLAKE_{self.tier.upper()}_URL) where the catalog runs."
            )
        if self.tier != "hot" and is_of_other_kind(self.url):  # such as memory://, and a move deletes the other copy
            return f"The setting {self.tier}_url must be a folder, or a URL with s3, gs, az, abfs or hdfs."
        if self.storage_class in NEEDS_RESTORING:
            return (
                f"Content in the class {self.storage_class} must be restored before it is read, so kglake could "
                f"neither verify nor serve it. Set {self.tier}_class to GLACIER_IR."
            )
        return None


def _store(tier: Tier, url: str, named_class: str, price: float) -> TierStore:
    setting = "content_url" if tier == "hot" else f"{tier}_url"
    return TierStore(tier, store_url(setting, url), named_class.strip().upper(), price)


def tier_stores(settings: Settings) -> dict[Tier, TierStore]:
    own = settings.of(TierSettings)
    return {
        "hot": _store("hot", settings.content_url, "", own.hot_price),
        "warm": _store("warm", own.warm_url, own.warm_class, own.warm_price),
        "cold": _store("cold", own.cold_url, own.cold_class, own.cold_price),
    }
