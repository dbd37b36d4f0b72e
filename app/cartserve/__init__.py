"""cartserve: train CART decision trees and serve them over HTTP."""

__version__ = "0.1.0"
