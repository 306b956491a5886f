"""`report`: one page that shows how a run is going."""
