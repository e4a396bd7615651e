"""The verbs, such as `compare`, `assess`, `rank` and `explain`."""
