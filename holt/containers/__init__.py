"""What the docker runtime and the docker sandbox share: the engine, labels and images."""
