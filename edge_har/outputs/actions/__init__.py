"""Actions: the user's own commands, run when something happens."""
