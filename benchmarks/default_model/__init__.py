"""`make model`: trains the bundled model on the public sets whose terms allow it."""
