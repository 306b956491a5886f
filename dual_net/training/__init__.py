"""How `train` and the loop drive the Estimator: one long call, with a hook between the steps."""
