"""Policies, their training by A2C, and the task as a Gymnasium environment."""
