"""Hold the scores, warnings, tables, charts and HTML report that all jobs share."""
