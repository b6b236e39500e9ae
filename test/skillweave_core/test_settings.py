import pytest

from skillweave.project import Project, find_config, load_preset
from skillweave_core.errors import SkillWeaveError
from skillweave_core.robot import Robot
from skillweave_core.settings import load_yaml
from skillweave_core.task import Task

TASK = find_config("tasks", "nut").read_text()
ROBOT = find_config("robots", "xarm7_leap").read_text()


@pytest.mark.parametrize(
    "saved",
    [
        TASK.encode("utf-8-sig"),
        TASK.encode("utf-16"),
        TASK.replace("\n", "\r\n").encode(),
        TASK.replace("\n", "\n\n").encode(),
        TASK.replace("teleop", "Teleop").replace("vision: mask", "vision: MASK").encode(),
        TASK.replace("horizon_s: 2.5", "horizon_s: 25e-1").encode(),
    ],
    ids=["bom", "utf-16", "crlf", "blank lines", "letter case", "exponent"],
)
def test_a_task_file_reads_the_same_however_it_was_saved(saved, task, tmp_path):
    (tmp_path / "task.yaml").write_bytes(saved)
    assert load_yaml(tmp_path / "task.yaml", Task) == task


@pytest.mark.parametrize(
    ("schema", "text", "named"),
    [
        (
            Task,
            TASK.replace("modality", "modalty", 1),
            "0.modalty: unknown key; did you mean modality?",
        ),
        (Task, TASK.replace("neighbours", "Neighbors", 1), "did you mean neighbours?"),
        (Robot, ROBOT.replace("lower:", "min:"), "the keys here are lower, upper"),
        (Task, TASK.replace("name: nut", "name: ../nut"), "name: use only A to Z"),
        (Task, TASK.replace("name: place", "name: reach"), "reach repeats"),
        (Task, TASK.replace("time_limit_s: 10", "time_limit_s: .nan"), "time_limit_s"),
        (Task, TASK + "scene: nut\n", "duplicate key"),
        (Task, "", "the whole file"),
        (Task, "[" * 5000, "not valid YAML"),
        (Task, "#" * 300_000, "over 256000 bytes"),
        (Robot, ROBOT.replace("parent: link3", "parent: link9"), "parent link9"),
        (Robot, ROBOT.replace("home: [0, -0.247", "home: [0, -3"), "joint2"),
        (Robot, ROBOT.replace("{if_mcp: 0.14", "{if_mpc: 0.14"), "finger index"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 40 else "",
)
def test_a_bad_file_is_refused_with_its_name_and_the_cause(schema, text, named, tmp_path):
    (tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(SkillWeaveError, match=r"mine\.yaml") as error:
        load_yaml(tmp_path / "mine.yaml", schema)
    assert named in str(error.value)


def test_a_robot_file_is_found_beside_its_task_file(tmp_path):
    (tmp_path / "slow.yaml").write_text(ROBOT.replace("max_speed: 1.5", "max_speed: 0.5"))
    (tmp_path / "task.yaml").write_text(TASK.replace("robot: xarm7_leap", "robot: slow.yaml"))
    assert Project.open(str(tmp_path / "task.yaml"), tmp_path).robot.arm.max_speed == 0.5


def test_a_task_file_names_its_preset_and_the_data_folder_or_the_caller_overrules_it(tmp_path):
    (tmp_path / "small.yaml").write_text("extends: crops\nimage_size: 32")
    (tmp_path / "task.yaml").write_text(TASK + "\npreset: small.yaml")
    project = Project.open(str(tmp_path / "task.yaml"), tmp_path / "data")
    assert project.preset(None, None).image_size == 32
    project.folder.root.mkdir(parents=True)
    project.folder.preset_file.write_text("extends: cpu\nimage_size: 96")
    assert [project.preset(name, None).image_size for name in (None, "paper")] == [96, 224]


def test_an_unknown_preset_lists_the_known_ones():
    with pytest.raises(SkillWeaveError, match="cpu, crops, paper"):
        load_preset("fast")
