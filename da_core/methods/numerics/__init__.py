"""What the methods share: scaled views of a task, kernels, factorisations and neighbours."""
