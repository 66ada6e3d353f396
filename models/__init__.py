"""The observer, the task, string measures and the generative models."""
