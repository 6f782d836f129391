"""From logs and settings to a model."""

import json
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import PENDULUM, QUICK, ROOT, command

import cotangent
from cotangent import CotangentWarning, InputError, ProtectedError

CONFIG = ROOT / "configs/pendulum.toml"


def weights(directory):
    (file,) = Path(directory).glob("*.bpk")
    return file.read_bytes()


def next_state(model):
    return model.step([0.3, -0.2], [1.0])


def test_a_fit_gives_the_model_and_the_scores_of_the_command(log):
    quick = ["--set", "train.steps=40", "--set", "train.refine=none", "--set", "model.search=false"]
    printed = json.loads(command("fit", CONFIG, "-o", "command", "--json", *quick))
    settings = {"steps": 40, "train": {"refine": "none"}, "model.search": False}
    for name, logs in {"config": None, "frame": log}.items():
        model = cotangent.fit(logs, CONFIG, **settings)
        model.save(name)
        assert weights(name) == weights("command")
        assert model.evaluation.to_dict()["sets"] == printed["sets"]
    assert cotangent.load("command").evaluate().to_dict()["sets"] == printed["sets"]
    assert json.loads(command("eval", "config", "--json"))["sets"] == printed["sets"]
    cotangent.fit(log, CONFIG, **settings, seed=1).save("other")
    assert weights("other") != weights("command")


def test_a_fit_without_a_config_says_what_it_guessed(log):
    log = log.rename(columns={"theta": "a", "omega": "b", "tau": "c"})
    with pytest.warns(CotangentWarning, match="what was guessed") as caught:
        model = cotangent.fit(log, **QUICK)
    assert (model.state_names, model.port_names) == (("a", "b"), ("c",))
    assert {warning.filename for warning in caught} == {__file__}
    text = cotangent.init(log)
    assert 'train = ["frame"]' in text
    np.testing.assert_array_equal(next_state(cotangent.fit(log, text, **QUICK)), next_state(model))


FORMS = {
    "runs": lambda log: [run.drop(columns="run") for _, run in log.groupby("run")],
    "dictionary": lambda log: {name: log[name].to_numpy() for name in log},
    "records": lambda log: log.to_records(index=False),
    "index": lambda log: log.set_index(["run", "t"]),
    "durations": lambda log: log.drop(columns="t").set_index(
        pd.to_timedelta(log.t.to_numpy(), unit="s").round("ms")
    ),
    "dates": lambda log: log.assign(
        t=pd.Timestamp("2024-03-01", tz="Asia/Tokyo")
        + pd.to_timedelta(log.t, unit="s").dt.round("ms")
    ),
    "text": lambda log: log.assign(
        run="é" + log.run.astype(str), note="fine", omega=log.omega.map(repr)
    ),
    "nullable": lambda log: log.convert_dtypes(),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_log_is_read_alike(pendulum, log, form):
    for run, expected in zip(pendulum.read(FORMS[form](log)), pendulum.read(log), strict=True):
        np.testing.assert_allclose(run.states, expected.states, atol=1e-9)
        np.testing.assert_allclose(run.ports, expected.ports, atol=1e-9)


def test_a_plain_array_is_named_by_a_setting(log):
    table = np.asfortranarray(log.to_numpy())
    model = cotangent.fit(table, data={"columns": list(log)}, **PENDULUM, **QUICK)
    np.testing.assert_array_equal(
        next_state(model), next_state(cotangent.fit(log, **PENDULUM, **QUICK))
    )


def test_paths_start_from_the_current_folder_and_frames_may_be_held_out(log):
    log[log.run < 4].to_csv("train.csv", index=False)
    held_out = {"validation": log[log.run == 4], "test": {"later": [log[log.run == 5]]}}
    model = cotangent.fit(Path("train.csv"), CONFIG, **held_out, **QUICK)
    assert list(model.evaluation.groups.index.unique("set")) == ["validation", "later"]
    assert list(model.evaluate(horizon=3).curves.index.unique("set")) == ["later"]
    model.save("model")
    assert "cotangent-" not in Path("model/model.json").read_text() + model.report


@pytest.mark.parametrize(
    ("logs", "settings", "message"),
    [
        ("missing.csv", {}, "missing.csv: no such file"),
        (None, {}, "needs logs"),
        ([], {}, "list of logs is empty"),
        (3, {}, "frame is of type int"),
        ({"t": [0, 1, 2], "x": [0, 1]}, {}, '"x" has 2'),
        (pd.DataFrame({"t": [0.0]}), {}, "fewer than two rows"),
        (np.array([1j, 2j]), {}, "^frame: .*complex"),
        (lambda log: log.drop(columns="tau"), PENDULUM, '^frame: no column "tau"'),
        (lambda log: log[["t", "tau", "tau"]], {}, 'more than one column "tau"'),
        (lambda log: log.assign(omega="fast"), PENDULUM, '"fast"'),
        (lambda log: log, {"stepz": 1}, 'unknown setting "stepz"'),
        (
            lambda log: log,
            {"train": {"stepz": 1}, **PENDULUM},
            '(?s)the setting train.stepz=1.*"steps"',
        ),
        (lambda log: log, {"seed": object(), **PENDULUM}, "train.seed cannot hold"),
        (lambda log: log, {"device": "tpu"}, 'no device "tpu"'),
    ],
)
def test_bad_input_names_its_place_and_cause(log, logs, settings, message):
    with pytest.raises(InputError, match=message):
        cotangent.fit(logs(log) if callable(logs) else logs, **settings)


def test_a_name_stays_text(log):
    name = "=1+1 <script>\"'\\ θ"
    log = log.rename(columns={"theta": name})
    state = [{"kind": "revolute", "position": [name], "velocity": ["omega"]}]
    model = cotangent.fit(log, state=state, ports=PENDULUM["ports"], **QUICK)
    assert model.state_names[0] == name
    assert name in model.predict(log, horizon=2).columns
    assert "<script" not in model.report + model._repr_html_()


def test_save_and_export_replace_nothing_unasked(pendulum, actuator):
    pendulum.save("model")
    before = weights("model")
    with pytest.raises(ProtectedError, match="force=True"):
        actuator.save("model")
    assert weights("model") == before
    assert cotangent.load("model").report == pendulum.report
    actuator.save("model", force=True)
    assert cotangent.load("model").hidden_names == actuator.hidden_names

    Path("mine.onnx").write_text("mine")
    with pytest.raises(FileExistsError):
        pendulum.export("mine.onnx")
    assert Path("mine.onnx").read_text() == "mine"
    pendulum.export("mine.onnx", force=True)
    assert Path("mine.onnx").stat().st_size > 100


def test_an_export_is_that_of_the_command(pendulum):
    pendulum.save("model")
    pendulum.export("ours/step", "c")
    command("export", "model", "--format", "c", "-o", "theirs/step")
    assert Path("ours/step.c").read_text() == Path("theirs/step.c").read_text()
    with pytest.raises(InputError, match="no format `pdf`.*`onnx`"):
        pendulum.export("model.pdf", "pdf")


def test_scores_come_as_frames_and_training_data_is_pointed_out(pendulum, log):
    with pytest.warns(CotangentWarning, match=r"^frame \(\d+ % training data\)"):
        scores = pendulum.evaluate(log, horizon=7)
    assert (scores.groups.model < 0.1 * scores.groups.hold).all()
    assert list(scores.columns.loc["frame"].index) == ["theta", "omega"]
    assert len(scores.curves) == 7 * len(scores.groups)
    assert "&lt;svg" in scores._repr_html_()
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        with pytest.raises(CotangentWarning):
            pendulum.evaluate(log)


URDF = """<robot name="rod"><link name="base"/>
<link name="rod"><inertial><origin xyz="0 0 -1"/><mass value="1.3"/>
<inertia ixx="0.01" iyy="0.01" izz="0.01" ixy="0" ixz="0" iyz="0"/></inertial></link>
<joint name="theta" type="continuous"><parent link="base"/><child link="rod"/><axis xyz="0 1 0"/></joint>
</robot>"""


def test_a_prior_is_identified_inverted_and_written_back(log):
    Path("rod.urdf").write_text(URDF)
    model = cotangent.fit(log, urdf=Path("rod.urdf"), model={"search": False})
    torques = model.predict(log, inverse=True)
    assert list(torques) == ["run", "t", "tau"]
    both = torques.round({"t": 6}).merge(log, on=["run", "t"])
    assert len(both) > 0.9 * len(log)
    assert (both.tau_x - both.tau_y).abs().median() < 0.05
    model.export("fitted.urdf")
    model.export("fitted", "mjcf")
    assert "<robot" in Path("fitted.urdf").read_text() and "<mujoco" in Path("fitted").read_text()
    with pytest.raises(ProtectedError, match="would replace"):
        model.export("rod.urdf", force=True)
