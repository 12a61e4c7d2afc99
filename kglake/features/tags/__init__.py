"""Tags, their hierarchy, and the ones that scans suggest."""
