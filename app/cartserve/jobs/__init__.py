"""What a model is learned from: typed rows and parameters, their checks and their stored form."""
