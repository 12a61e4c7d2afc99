"""Hot, warm and cold: rules, the plan that they give, moving content, and lifecycle configurations."""
