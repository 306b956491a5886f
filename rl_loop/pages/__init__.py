"""What the report, an experiment's page and the board in the browser are made of."""
