"""Real machines, each with its own root, processes, network and sshd."""
