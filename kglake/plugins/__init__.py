"""The public names for those who write a plug-in. `docs/plugins.md` shows their use."""
