"""The four steps, `bootstrap`, `train`, `validate` and `export`, and the directory they share."""
