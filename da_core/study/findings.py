"""Gathering what the user should know about a study as it stands."""

from da_core.encoders.catalog import INSTALL, has_extra
from da_core.ensemble.combine import Ensemble
from da_core.findings import Finding, note, warning
from da_core.methods.member import Member
from da_core.study.results import Results
from da_core.text import listed


def study_findings(results: Results, model: Member | Ensemble | None) -> list[Finding]:
    findings = [*results.dataset.findings, *results.task.findings, *results.answers.findings]
    if new := [name for name in results.task.classes if name not in results.dataset.classes]:
        findings.append(note("new-class", f"Your labels add the new class {listed(new)}."))
    findings += [warning("damaged", message) for message in results.damaged()]
    if results.dataset.schema.texts and not has_extra():
        text = f"Pretrained encoders are often 15 points more accurate than n-grams. {INSTALL}"
        findings.append(note("no-extra", text))
    state, members = results.state(), results.members()
    findings += [
        warning("not-trained", f"{name} was not trained. {why}")
        for name, why in state.failures.values()
    ]
    findings += [
        warning("incomplete-ensemble", f"The saved ensemble '{name}' lacks all of its members.")
        for name, blend in state.saved.items()
        if not members.keys() & set(blend.members)
    ]
    return findings if model is None else findings + model.findings
