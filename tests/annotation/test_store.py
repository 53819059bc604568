import shutil
import subprocess

import pytest

from fpl_annotation.workspace import Workspace
from fpl_core.errors import UserError
from fpl_core.judging.judgement_files import export_judgements, import_judgements
from fpl_core.judging.vocabulary import Decision
from fpl_core.project import Project
from tests.annotation.makers import A, B, C, said

needs_rsync = pytest.mark.skipif(not shutil.which("rsync"), reason="rsync is not installed")


def rsync(source, target, flags="-a"):
    subprocess.run(["rsync", flags, f"{source.root}/", f"{target.root}/"], check=True)


def standing(project):
    return sorted((j.annotator, j.axis, j.winner) for j in project.judgements.all())


@pytest.fixture
def copy(project, tmp_path):
    return Project.open(shutil.copytree(project.root, tmp_path / "copy"))


@needs_rsync
@pytest.mark.parametrize("flags", ["-a", "-au", "-r"])
def test_copies_labelled_apart_and_merged_both_ways_lose_and_double_nothing(project, copy, flags):
    here, there = Workspace(project), Workspace(copy)
    for axis in ("edited twice", "undone", "kept"):
        here.answer("sam", A, B, axis, "a")
    rsync(project, copy, flags)
    there.refresh()
    here.answer("sam", A, C, "after the first copy", "b")
    here.answer("sam", A, B, "edited twice", "tie")
    there.answer("sam", A, B, "edited twice", "b")
    there.answer("sam", A, B, "undone", None)
    there.answer("kim", A, B, "kept", "b")
    there.decide(Decision(wording="kept", question="lost", relation="reversed", annotator="kim"))
    rsync(copy, project, flags)  # The stale copy goes first, while both apps are still running.
    here.answer("sam", B, C, "between the merges", "a")
    rsync(project, copy, flags)

    assert project.judgements.on_axes() == copy.judgements.on_axes()
    assert project.judgements.vocabulary().resolve("Kept") == ("lost", True)
    assert standing(project) == [
        ("kim", "kept", "b"),
        ("sam", "after the first copy", "b"),
        ("sam", "between the merges", "a"),
        ("sam", "edited twice", "b"),
        ("sam", "kept", "a"),
    ]
    for running in (here, there):
        running.refresh()
        assert set(running.standing()) == set(project.judgements.all())


def test_a_file_that_is_still_arriving_is_read_as_far_as_it_goes(project, workspace):
    judgements = [said(A, B, "a", axis) for axis in ("one", "twö", "three")]
    data = "".join(judgement.model_dump_json() + "\n" for judgement in judgements).encode()
    project.judgements.folder.mkdir()
    for size in range(0, len(data) + 1, 7):
        (project.judgements.folder / "arriving.jsonl").write_bytes(data[:size])
        workspace.refresh()
        assert workspace.standing() == project.judgements.all() == judgements[: data[:size].count(b"}")]


@needs_rsync
def test_a_torn_copy_beside_the_whole_file_doubles_nothing(project, copy):
    project.judgements.add(judgements := [said(A, B, "a"), said(A, C, "b")])
    (whole,) = project.judgements.folder.iterdir()
    copy.judgements.folder.mkdir()
    (copy.judgements.folder / "torn.jsonl").write_bytes(whole.read_bytes()[:-20])
    rsync(copy, project)
    rsync(project, copy)

    assert project.judgements.all() == copy.judgements.all() == judgements


def test_damage_inside_a_file_is_named(project):
    project.judgements.add([said(A, B, "a")])
    (file,) = project.judgements.folder.iterdir()
    file.write_bytes(b"{oops\n" + file.read_bytes())
    with pytest.raises(UserError, match="line 1 is damaged"):
        project.judgements.all()


def test_an_edit_travels_by_export_and_an_undo_outlasts_a_second_import(project, copy, workspace, tmp_path):
    workspace.answer("sam", A, B, "speed", "a", seconds=2.5)
    export_judgements(project, old := tmp_path / "old.csv")
    workspace.answer("sam", B, A, "Speed", "a")
    export_judgements(project, new := tmp_path / "new.csv")
    for file in (old, new, old):
        import_judgements(copy, file)
    assert copy.judgements.all() == project.judgements.all()
    assert standing(copy) == [("sam", "speed", "b")]

    workspace.answer("sam", A, B, "speed", None)
    assert import_judgements(project, new) == (0, 1)
    assert standing(project) == []
