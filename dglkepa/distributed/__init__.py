"""Training in several processes, on one machine or many: partition, launch and supervise."""
