"""The one training loop, its losses and optimiser, and the recipes that set them."""
