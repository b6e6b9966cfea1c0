"""Equations over the devices' operating points, and chains that reach them from the inputs."""
