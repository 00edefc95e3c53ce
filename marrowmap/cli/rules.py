"""``marrowmap rules``: population rules that explain a diagnosis."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from marrowmap.cli import options

_RULES = click.Path(exists=True, path_type=Path)


@click.group("rules")
def rules_command() -> None:
    """Learn, apply and export population rules (ALPODS)."""


@rules_command.command("learn")
@click.argument("sheet", type=options.EXISTING_FILE)
@click.option("--label", required=True, help="The column whose classes are to be told apart.")
@click.option("--out", type=options.FOLDER, required=True, help="The folder for the rule set.")
@click.option("--class", "classes", multiple=True, help="Use only this class. Repeat it.")
@click.option(
    "--rounds",
    type=click.IntRange(2, 1000),
    default=20,
    show_default=True,
    help="The number of groups in which patients are held out, at most.",
)
@click.option("--pdf/--no-pdf", default=True, help="Whether to write rules.pdf.")
@options.seed
@options.transform
@options.day_first
@options.as_json
def learn(sheet: Path, label: str, out: Path, pdf: bool, as_json: bool, **settings: Any) -> None:
    """Learn rules from the files that SHEET lists, and test them on held-out patients."""
    from marrowmap.api.rules import learn_rules
    from marrowmap.core.alpods import summary
    from marrowmap.core.provenance import RESEARCH_USE

    learnt = learn_rules(sheet, label, **settings, progress=options.echo_progress)
    learnt.save(out, pdf=pdf)
    rules = learnt.rules
    options.echo_warnings([*learnt.warnings, *rules.cautions])
    if as_json:
        options.echo_json(summary.summarise(rules))
        return
    click.echo(summary.headline(rules))
    for place in range(len(rules.populations)):
        shares = summary.frequencies_text(rules, place)
        click.echo(f"\n{place + 1}. {rules.text(place)}\n   {summary.rule_limits(rules, place)}")
        found = summary.recurrence_text(rules, place)
        click.echo(f"   {shares}; d = {rules.effect(place):.1f}; found again in {found} rounds")
    click.echo(f"\n{summary.method_text(rules)}")
    _echo_table(summary.scores_table(rules))
    _echo_table(summary.confusion_table(rules, rules.validation.score))
    click.echo("\n" + "Simulated data. " * rules.simulated + RESEARCH_USE)


@rules_command.command("apply")
@click.argument("rules", metavar="DIR", type=_RULES)
@click.argument("files", metavar="FILE...", type=options.EXISTING_FILE, nargs=-1, required=True)
@options.as_json
def apply(rules: Path, files: tuple[Path, ...], as_json: bool) -> None:
    """Diagnose each FILE by the rule set in DIR, with the pros and cons."""
    from marrowmap.api.rules import apply_rules
    from marrowmap.core.alpods import summary
    from marrowmap.core.provenance import RESEARCH_USE

    results = apply_rules(rules, files)
    options.echo_warnings(f"{r.file}: {warning}" for r in results for warning in r.warnings)
    if as_json:
        options.echo_json(
            [{"file": r.file, **asdict(r.result), "warnings": r.warnings} for r in results]
        )
        return
    for result in results:
        click.echo("\n".join([result.file, *summary.diagnosis_lines(result.result)]))
        _echo_table(summary.opinions_table(result.result))
        click.echo()
    click.echo(RESEARCH_USE)


@rules_command.command("export")
@click.argument("rules", metavar="DIR", type=_RULES)
@click.argument("file", type=options.EXISTING_FILE)
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    required=True,
    help="A new Gating-ML file.",
)
def export(rules: Path, file: Path, out: Path) -> None:
    """Write the rule set in DIR as Gating-ML 2.0, with the matrix and clean-up of FILE."""
    from marrowmap.api.rules import export_gates

    gates = export_gates(rules, file)
    with out.open("xb") as stream:
        stream.write(gates.xml)
    options.echo_warnings(gates.notes)


def _echo_table(rows: list[list[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
    click.echo("\n" + "\n".join(lines))
