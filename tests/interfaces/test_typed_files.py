import shutil

import pytest

from fpl_bringup.running.parameter_file import check_parameter_file
from fpl_core import typed_files
from fpl_core.errors import UserError
from fpl_core.judgement import Judgement
from fpl_core.judging.judgement_files import export_judgements, import_judgements
from fpl_core.project import Project
from tests.support import make_episode, refusal

HEADER = "episode_a,episode_b,axis,winner"


@pytest.fixture
def project(project):
    for name in ("one", "two"):
        project.episodes.add(make_episode(name, steps=2))
    return project


def reopened(project, text):
    (project.root / "fpl.yaml").write_text(text)
    return Project.open(project.root)


def test_settings_are_decimal_numbers_or_text(project):
    opened = reopened(project, "task: no\nprofiles: {1: {on: off}}\nrobots: {droid: {envelope: {max_force: 020}}}")

    assert (opened.settings.task, opened.profile("1")) == ("no", {"on": "off"})
    assert opened.robot("droid").envelope.max_force == 20


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("robots: {droid: {envelope: {max_force: 1:20}}}", "max_force.*number"),
        ("robots: {droid: {envelope: {max_force: true}}}", "max_force.*number"),
        ("profiles: {a: {speed: 1,5}}", "line 1 has a decimal comma"),
        ("profiles:\n\ta: {}", "line 2.*Indent with spaces"),
        ("[a]: 1", "where a key belongs"),
    ],
)
def test_settings_that_could_be_misread_are_refused(project, text, message):
    with pytest.raises(UserError, match=message):
        reopened(project, text)


def test_excels_unicode_text_with_a_comma_in_a_heading_is_read(project, tmp_path):
    (file := tmp_path / "a.csv").write_text(f'"notes, if any",{HEADER}\r\nfine,one,two,café,b\r\n', "utf-16")
    import_judgements(project, file)

    assert [(j.episode_a, j.axis, j.winner) for j in project.judgements.all()] == [("one", "café", "b")]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", f"{HEADER},anotator\none,two,x,a,me", "meant as annotator"),
        ("a.csv", f"{HEADER},created\none,two,x,a,46024.1", "line 2: created cannot be"),
        ("a.csv", f"{HEADER},start_a\none,two,x,a,0", "both start_a and end_a"),
        ("a.csv", HEADER + "\none,two,x,a" * 4, "limit of 3 rows"),
        ("a.jsonl", '{"winner": "a", "Winner": "b"}', "line 1.*twice"),
        ("a.jsonl", "[" * 50_000, "line 1 is not JSON"),
    ],
    ids=range(6),
)
def test_rows_that_could_be_misread_are_refused(project, tmp_path, monkeypatch, name, text, message):
    monkeypatch.setattr(typed_files, "MAX_ROWS", 3)
    (tmp_path / name).write_text(text)

    with pytest.raises(UserError, match=message):
        import_judgements(project, tmp_path / name)


def test_a_stored_file_keeps_its_time_ranges_and_its_undoing(project, tmp_path):
    facts = {"episode_a": "one", "episode_b": "two", "winner": "a", "annotator": "script"}
    kept, undone = Judgement(**facts, axis="x", span_a=(0, 0.05)), Judgement(**facts, axis="y", undone=True)
    (file := tmp_path / "a.jsonl").write_text(f"{kept.model_dump_json()}\n{undone.model_dump_json()}\n")
    import_judgements(project, file)

    assert project.judgements.all() == [kept]


def test_an_export_replaces_only_a_file_whose_rows_are_all_stored(project, tmp_path):
    (file := tmp_path / "a.csv").write_text(typed := f"{HEADER}\none,two,x,a\n")
    with pytest.raises(UserError, match="not overwritten"):
        export_judgements(project, file)
    assert file.read_text() == typed

    import_judgements(project, file)
    assert export_judgements(project, file) == export_judgements(project, file) == 1


def test_a_copied_episode_is_not_counted_twice(project):
    shutil.copytree(project.episodes.folder / "one", project.episodes.folder / "one copy")

    with pytest.raises(UserError, match="one copy holds episode one"):
        project.episodes.infos()


def test_a_refusal_stays_short_and_passes_no_control_characters(project, tmp_path):
    (file := tmp_path / "a.csv").write_text(f"{HEADER}\none,two,x,\x1b[2J{'a' * 50_000}")
    line = refusal("judgements", "import", file, "--project", project.root)

    assert len(line) < 2100 and line.isprintable() and line.endswith("Write a, b, tie or skip.")


@pytest.mark.parametrize("section", ["/**", "/**/fpl_policy", "/*/fpl_policy", "lab/fpl_policy", "/lab:\n fpl_policy"])
def test_a_parameter_file_may_name_its_node_as_ros_allows(tmp_path, section):
    text = f"{section}:\n  ros__parameters: {{target: {{speed: 1}}, SLIP}}\nrviz: {{ros__parameters: {{x: 1}}}}"
    (file := tmp_path / "a.yaml").write_text(text.replace("SLIP", "guidance: 2"))
    check_parameter_file(file, "lab")

    file.write_text(text.replace("SLIP", "gidance: 2"))
    with pytest.raises(UserError, match='Did you mean "guidance"'):
        check_parameter_file(file, "lab")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("fpl_policy: {ros__parameters: {profile: a}}", r"Write /\*\*/fpl_policy"),
        ("/**: {ros_parameters: {profile: a}}", "two underscores"),
        ("/**: {ros__parameters: {profile: }}", "has no value"),
        ("rviz: {ros__parameters: {profile: a}}", "sets nothing"),
    ],
)
def test_a_parameter_file_that_would_not_take_effect_is_refused(project, tmp_path, text, message):
    (file := tmp_path / "a.yaml").write_text(text)

    with pytest.raises(UserError, match=message):
        check_parameter_file(file, "lab")
