"""Running a study: worker processes, clusters, and the folder that keeps the results."""
