"""Data points: repositories, catalogs, datasets, series, services and distributions, as DCAT 3."""
