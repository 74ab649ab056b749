"""Settings, results, events, errors and text: what every other part shares."""
