"""Each learner turns rows into a model."""
