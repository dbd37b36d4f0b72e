"""Running jobs: DBOS hands them out, and a child process trains."""
