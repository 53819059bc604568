import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from fpl_core.errors import UserError
from fpl_core.judgement import Judgement
from fpl_core.judging.judgement_files import export_judgements, import_judgements
from fpl_core.project import Project
from tests.support import make_episode

CLEAN = "episode_a,episode_b,axis,winner,annotator\none,two,speed,a,sam\ntwo,one,gentle,tie,kim\n"


@pytest.fixture
def project(project):
    for name in ("one", "two"):
        project.episodes.add(make_episode(name, steps=2))
    return project


def answers(project):
    return sorted((j.episode_a, j.episode_b, j.axis, j.winner, j.annotator) for j in project.judgements.all())


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", ";").replace("\n", "\r\n"),
        "\ufeff" + CLEAN.replace(",", "\t"),
        "Labels, week 3\n,,,,\n" + CLEAN.replace("sam\n", "sam\n,,,,\n\n"),
        CLEAN.replace("episode_a,episode_b,axis,winner", '"Episode A",Episode B, AXIS ,Winner').replace(",a,", ",A,"),
    ],
)
def test_files_as_spreadsheets_save_them_give_the_same_judgements_once(project, tmp_path, text):
    (file := tmp_path / "labels.CSV").write_bytes(text.encode())

    assert import_judgements(project, file) == (2, 0)
    assert import_judgements(project, file) == (0, 2)
    assert answers(project) == [("one", "two", "speed", "a", "sam"), ("two", "one", "gentle", "tie", "kim")]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("one,three,speed,a,x", '"three" is not an episode'),
        ("one,two,speed,left,x", 'winner cannot be "left"'),
        ("one,one,speed,a,x", "compared with itself"),
        ("one,two,,a,x", "axis is empty"),
        ("one,two,fast, gentle,a,x", "more cells"),
    ],
)
def test_one_bad_row_is_named_and_nothing_is_added(project, tmp_path, row, message):
    (file := tmp_path / "labels.csv").write_text(CLEAN + row)
    with pytest.raises(UserError, match=f"line 4.*{message}"):
        import_judgements(project, file)
    assert answers(project) == []


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.text("ab =+-@'\",;\t\n<>é", min_size=1, max_size=12).filter(str.strip),
    st.sampled_from([".csv", ".tsv", ".jsonl"]),
)
def test_any_wording_survives_the_round_trip(project, tmp_path_factory, axis, suffix):
    source, target = (Project.create(tmp_path_factory.mktemp("copy")) for _ in range(2))
    target.episodes.folder.symlink_to(project.episodes.folder)
    judgement = Judgement(episode_a="one", episode_b="two", span_a=(0, 0.05), axis=axis, winner="b", annotator="x")
    source.judgements.add([judgement])
    export_judgements(source, file := source.root / f"out{suffix}")
    import_judgements(target, file)

    assert target.judgements.all() == [judgement]


def test_a_formula_is_exported_as_text(project, tmp_path):
    project.judgements.add([Judgement(episode_a="one", episode_b="two", axis="=1+1", winner="a", annotator="@x")])
    export_judgements(project, tmp_path / "out.csv")
    assert "'=1+1,a,'@x" in (tmp_path / "out.csv").read_text()
