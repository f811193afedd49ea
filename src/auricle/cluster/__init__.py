"""Several processes under torchrun. The first runs the command, and hands work to the others."""
