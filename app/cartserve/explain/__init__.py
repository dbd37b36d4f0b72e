"""Why a tree predicts as it does, in the words of the table that it learned from."""
