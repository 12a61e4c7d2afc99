"""The public names for those who write a plug-in. `docs/reference/plugins.md` shows their use."""
