"""`play`: a board in the browser."""
