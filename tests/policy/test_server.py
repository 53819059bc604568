import http.client
import signal
import subprocess
import threading
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from websockets.exceptions import ConnectionClosedError, InvalidStatus
from websockets.sync.client import connect

from benchmarks.robot.rig import wait_until
from benchmarks.robot.server import ScriptedServer
from fpl_core.actions import Plan
from fpl_core.errors import UserError
from fpl_core.pictures.images import prepare_image
from fpl_learn.weights import save_weights
from fpl_policy import protocol, remote
from fpl_policy.answering import Answerer, StockClients
from fpl_policy.loading import load_policy
from fpl_policy.remote import RemotePolicy
from fpl_policy.server import listen, serving
from tests.policy.pi05_support import DROID_STATISTICS, SEEN, card_for, random_compact, small_model, small_policy
from tests.support import FPL

CARD = card_for(small_model(), DROID_STATISTICS)
OPEN_TO_STOCK = StockClients({"speed": 1.5}, allow_simulated=True)
STOCK_REQUEST = {
    "observation/exterior_image_1_left": prepare_image(SEEN.frames["exterior"], 224),
    "observation/wrist_image_left": prepare_image(SEEN.frames["wrist"], 224),
    "observation/joint_position": SEEN.joints,
    "observation/gripper_position": np.zeros(1),
    "prompt": SEEN.task,
}


@contextmanager
def served(policy=None, stock=OPEN_TO_STOCK, port=0, card=CARD):
    with (
        listen("127.0.0.1", port) as listener,
        serving(Answerer(card, policy or small_policy(), stock), listener) as up,
    ):
        yield up[0]


def ask(address, request, **options):
    with connect(address, proxy=None, **options) as socket:
        socket.recv(60)
        socket.send(protocol.pack(request) if isinstance(request, dict) else request)
        reply = socket.recv(60)
        return reply if isinstance(reply, str) else protocol.unpack(reply)


def health(address):
    connection = http.client.HTTPConnection(address.removeprefix("ws://"), timeout=60)
    connection.request("GET", "/healthz")
    return connection.getresponse().read()


def test_each_client_gets_the_chunks_that_it_would_get_locally():
    local, plan = small_policy(), Plan(np.full((8, 8), 0.3), 2)
    with served() as address:
        ours, other = RemotePolicy(address), RemotePolicy(address)
        for policy in (local, ours):
            policy.reset(5)
        for asked in ((SEEN, {}), (replace(SEEN, plan=plan), {"care": -1.0}, 2.0)):
            other.act(SEEN, {})
            np.testing.assert_allclose(ours.act(*asked), local.act(*asked), atol=1e-6)
        for client in (ours, other):
            client.close()

    assert (ours.spec.axes, ours.spec.horizon, ours.spec.statistics) == (CARD.axes, 16, DROID_STATISTICS)
    assert (ours.spec.action_space, ours.spec.simulated) == ("droid_joint_velocity", True)


def test_a_stock_client_gets_ten_actions_under_the_servers_profile():
    policy, profiles = small_policy(), []
    act = policy.act
    policy.act = lambda seen, profile, guidance: profiles.append(profile) or act(seen, profile, guidance)
    with served(policy) as address:
        reply = ask(address, STOCK_REQUEST)

    assert reply["actions"].shape == (10, 8)
    assert reply["server_timing"]["infer_ms"] > reply["policy_timing"]["infer_ms"] > 0
    assert profiles == [{"speed": 1.5}]


def test_a_stock_client_gets_nothing_from_a_simulated_policy_unless_allowed():
    with served(stock=StockClients()) as address:
        assert "--allow-simulated" in ask(address, STOCK_REQUEST)


def test_bad_requests_are_told_why_and_the_server_lives_on():
    changes = [
        ({"prompt": None}, '"prompt"'),
        ({"prompt": "a " * 400}, "at most 200 tokens"),
        ({"observation/joint_position": np.full(7, np.nan)}, "7 finite numbers"),
        ({"observation/gripper_position": {}}, "1 finite number"),
        ({"observation/wrist_image_left": np.zeros((3, 224, 224), np.uint8)}, "uint8 RGB"),
        ({"observation/wrist_image_left": np.zeros((224, 224, 3))}, "uint8 RGB"),
        ({"fpl": {"targets": {"sped": 1}}}, 'Did you mean "speed"'),
        ({"fpl": {"targets": {"speed": 40}}}, "Give a z-score from"),
        ({"fpl": {"guidance": 99}}, "guidance"),
        ({"fpl": {"plan": {"actions": np.zeros((4, 3)), "delay": 1}}}, "plan"),
    ]
    with served() as address:
        for change, message in changes:
            assert message in ask(address, STOCK_REQUEST | change)
        for garbage in ("text", b"\xc1", protocol.pack([1])):
            assert "msgpack map" in ask(address, garbage)
        with pytest.raises(ConnectionClosedError):
            ask(address, bytes(protocol.MAX_MESSAGE_BYTES + 1))
        assert ask(address, STOCK_REQUEST)["actions"].shape == (10, 8)


def test_health_checks_are_answered_during_inference():
    policy, busy, done = small_policy(), threading.Event(), threading.Event()
    policy.act = lambda *_: (busy.set(), done.wait(120), np.zeros((16, 8)))[-1]
    with served(policy) as address:
        client = threading.Thread(target=ask, args=(address, STOCK_REQUEST))
        client.start()
        try:
            assert busy.wait(60)
            assert health(address) == b"OK\n"
        finally:
            done.set()
            client.join()


def test_beyond_loopback_a_key_is_needed(monkeypatch):
    monkeypatch.delenv(protocol.KEY_VARIABLE, raising=False)
    with pytest.raises(UserError, match="needs a key"):
        listen("0.0.0.0", 0)  # It is refused before any socket exists.
    monkeypatch.setenv(protocol.KEY_VARIABLE, "k" * 16)
    with served() as address:
        assert RemotePolicy(address).spec.name == CARD.name
        assert health(address) == b"OK\n"
        with pytest.raises(InvalidStatus, match="403"):
            ask(address, STOCK_REQUEST, origin="http://localhost")
        monkeypatch.setenv(protocol.KEY_VARIABLE, "wrong")
        with pytest.raises(UserError, match="Set FPL_API_KEY"):
            RemotePolicy(address)


def test_a_client_reconnects_to_the_same_policy_and_to_no_other():
    with served() as address:
        policy, port = RemotePolicy(address), int(address.rpartition(":")[2])
        with pytest.raises(UserError, match="Choose another --host or --port"):
            listen("127.0.0.1", port)
    with served(port=port):
        assert policy.act(SEEN, {}).shape == (16, 8)
    retrained = CARD.model_copy(update={"sha256": "other"})
    with served(port=port, card=retrained), pytest.raises(UserError, match="a different policy"):
        policy.act(SEEN, {})


def test_a_stock_servers_late_reply_is_never_taken_for_the_next(monkeypatch):
    asked, release = [], threading.Event()

    def script(request):
        asked.append(number := len(asked) + 1)
        if number == 2:
            release.wait(120)
        return np.full((15, 8), number / 10, np.float32)

    with ScriptedServer(script).serving() as server:
        policy = RemotePolicy(server.address)
        monkeypatch.setattr(remote, "REPLY_S", 0.01)
        policy.act(SEEN, {})

        def reconnect_patiently(*arguments, **options):
            wait_until(lambda: len(asked) == 2)
            release.set()
            policy._patience = 120
            return connect(*arguments, **options)

        monkeypatch.setattr(remote, "connect", reconnect_patiently)
        actions = policy.act(replace(SEEN, plan=Plan(np.zeros((7, 8)), 2)), {})
        policy.close()
    assert actions[[0, 14], 0] == pytest.approx([0, 0.3])


def test_the_command_serves_once_warm_and_stops_on_a_signal(project):
    card, network = random_compact()
    project.models.add(card, partial(save_weights, network))
    command = [*FPL, "policy", "serve", "--project", project.root, "--port", "0", "--target", "speed=p90"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = server.stdout.readline().split()[-1]
            policies = [load_policy(project, name) for name in (address, None)]
            for policy in policies:
                policy.reset(1)
            np.testing.assert_allclose(*(policy.act(SEEN, {"care": 1.0}) for policy in policies), atol=1e-5)
        finally:
            server.send_signal(signal.SIGTERM)
    assert address.startswith("ws://127.0.0.1:")
    assert server.returncode == 130
