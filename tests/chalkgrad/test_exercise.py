import pytest

import chalkgrad
from chalkgrad.writers.pdf import typeset


@pytest.mark.parametrize(
    "options",
    [{"count": 2}, {"inputs": 2, "notation": "dots", "functions": "relu,sigmoid,softplus"}],
)
@pytest.mark.parametrize("format", ["markdown", "latex", "text"])
def test_our_own_solutions_get_full_marks(options, format):
    marking = chalkgrad.check(chalkgrad.exercise(**options).render(format)).result[0].marking
    assert marking.ok and not marking.unmarked
    assert marking.score.earned == marking.score.out_of >= 6


def test_a_folder_holds_sheets_solutions_and_problems(tmp_path):
    report = chalkgrad.exercise(count=2, nodes=4, seed=3)
    report.save(tmp_path, "markdown")
    sheet, solution, problem = (
        tmp_path / f"exercise-2-{name}" for name in ("sheet.md", "solution.md", "problem.txt")
    )
    assert chalkgrad.check(solution, problem=problem).ok
    assert not chalkgrad.check(sheet, problem=problem).result[0].marking.marks
    assert not chalkgrad.check(tmp_path / "exercise-1-solution.md", problem=problem).ok
    second = report.data()["exercises"][1]
    assert chalkgrad.derive(file=problem).data()["gradient"] == second["gradient"]
    assert chalkgrad.derive(second["program"], at=second["at"]).data()["value"] == second["value"]


def test_questions_come_without_answers():
    report = chalkgrad.exercise(questions=True)
    assert "∂" not in repr(report) and "gradient" not in report.data()["exercises"][0]
    assert not any("solution" in name for name in report.files())


@pytest.mark.parametrize("options", [{"nodes": 2}, {"count": 0}, {"functions": ""}, {"seed": -1}])
def test_bad_options_are_named(options):
    with pytest.raises(chalkgrad.InputError, match=f"--{next(iter(options))}"):
        chalkgrad.exercise(**options)


@pytest.mark.tex
def test_a_solution_compiles():
    pdf, _ = typeset(chalkgrad.exercise().render("latex"), {})
    assert pdf.startswith(b"%PDF")
