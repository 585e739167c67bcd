"""Runs a LiteLLM proxy with the plugin, as a process of its own."""
