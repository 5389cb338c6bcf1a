"""A scrape of the metrics, as Prometheus would read it."""

from prometheus_client.parser import text_string_to_metric_families


class MetricsPage:
    """`page("tokens_total", kind="input")` sums the matching series, and is None if there are none."""

    def __init__(self, text):
        self.samples = [one for family in text_string_to_metric_families(text) for one in family.samples]

    def series(self, name, **labels):
        return [
            s for s in self.samples if s.name == f"longplay_{name}" and labels.items() <= s.labels.items()
        ]

    def __call__(self, name, **labels):
        found = self.series(name, **labels)
        return sum(one.value for one in found) if found else None

    def values(self, name, label):
        return {one.labels[label] for one in self.series(name)}

    @property
    def play(self):
        """All that is computed from runs."""
        return sorted(
            (s.name, sorted(s.labels.items()), s.value)
            for s in self.samples
            if {"run", "game"} & s.labels.keys()
        )
