"""Loads whatever a user gives as a MODEL: an export, a checkpoint or a Minigo model."""
