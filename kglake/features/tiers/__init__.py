"""Hot, warm and cold: rules, the plan that they give, moving content, and lifecycle configurations."""

from kglake.kernel.features import Feature

FEATURE = Feature(
    calls={"api": "tiers.*"},
    values={"lifecycle": "BucketLifecycle", "plan": "TierMove TierReport", "rules": "TierRule"},
    settings={"settings": "warm_url cold_url warm_class cold_class hot_price warm_price cold_price"},
    commands={"commands": "tier"},
    jobs={"data": "tier"},
)
