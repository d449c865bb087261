from da_core import load_demo
from da_core.checks.values import value_findings


def test_a_few_faint_pixels_are_only_a_note():
    demo = load_demo()
    findings = value_findings(demo, [domain.name for domain in demo.domains])
    assert [f.severity for f in findings if f.kind == "other-unit"] == ["note"]
