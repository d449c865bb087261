from dataclasses import replace

from da_core import load_demo
from da_core.checks.values import value_findings


def severities(dataset):
    return [f.severity for f in value_findings(dataset, dataset.names) if f.kind == "other-unit"]


def test_a_few_faint_columns_are_a_note_and_a_few_faint_pixels_nothing():
    demo = load_demo()
    assert severities(replace(demo, image_shape=None)) == ["note"]
    assert severities(demo) == []
    dark = replace(demo.domains[-1], features=demo.domains[-1].features / 255)
    assert "warning" in severities(replace(demo, domains=(*demo.domains[:-1], dark)))
