"""`report`: a page on how a run is going."""
