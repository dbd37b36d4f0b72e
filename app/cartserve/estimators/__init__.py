"""The core as a Python library, in scikit-learn's conventions."""
