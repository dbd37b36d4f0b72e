"""What training and scoring have to say about a model."""
