import copy
import random
import subprocess
import sys
import threading

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode
from pettingzoo.classic.connect_four import connect_four
from pettingzoo.test import api_test, seed_test

from c4rl import Agent, Network, NetworkSettings, Position, Rules, UserError
from c4rl.envs import aec, observe

IDS = [f"c4rl.envs:{name}-v0" for name in ("ConnectFour", "ConnectFive", "PopOut", "PopTen")]
POOL = ["random", "rollout@2", lambda position: position.legal_actions()[-1]]


def legal_choice(masks, rng):
    return (rng.random(masks.shape) * masks).argmax(axis=-1)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", IDS)
@pytest.mark.parametrize(
    "arguments", [{}, {"opponent": None}, {"opponent": "rollout@3", "seat": "random"}], ids=str
)
def test_check_env(name, arguments):
    check_env(gymnasium.make(name, **arguments).unwrapped)


@pytest.mark.parametrize("name", IDS)
def test_self_play_follows_the_rules_and_rewards_the_mover(name):
    env, rng = gymnasium.make(name, opponent=None), np.random.default_rng(0)
    for _ in range(5):
        (observation, info), position, over = env.reset(), Position(env.unwrapped.rules), False
        while not over:
            assert np.flatnonzero(info["action_mask"]).tolist() == position.legal_actions()
            assert (env.unwrapped.action_masks() == info["action_mask"]).all() and info[
                "action_mask"
            ].dtype == np.int8
            action, mover = legal_choice(info["action_mask"], rng), position.to_move
            (observation, reward, over, _, info), position = env.step(action), position.play(action)
            np.testing.assert_equal(observation, observe(position))
            assert (over, reward) == (position.is_over, {None: 0, mover: 1, 1 - mover: -1}[position.winner])


@pytest.mark.parametrize("name", IDS)
@pytest.mark.parametrize("seat", [0, 1])
def test_the_player_sees_and_scores_from_its_own_seat(name, seat):
    env, rng, rewards = gymnasium.make(name, seat=["first", "second"][seat]), np.random.default_rng(0), set()
    for seed in range(20):
        (observation, info), over = env.reset(seed=seed), False
        while not over:
            assert env.unwrapped.position.to_move == seat
            observation, reward, over, _, info = env.step(legal_choice(info["action_mask"], rng))
        end = env.unwrapped.position
        np.testing.assert_equal(observation, observe(end, seat))
        np.testing.assert_equal(observation[0], end.to_array() == seat + 1)
        assert reward == {None: 0, seat: 1, 1 - seat: -1}[end.winner]
        rewards.add(reward)
    assert {1, -1} <= rewards


def test_start_positions_and_illegal_actions():
    env = gymnasium.make(IDS[0])
    env.reset(options={"position": Position.from_moves("121212")})
    assert env.step(0)[1:3] == (1, True)
    for action in (3, 7, -1):
        env.reset(options={"moves": "444444"})
        _, reward, over, _, info = env.step(action)
        assert (reward, over, info["illegal_action"]) == (-1, True, True)
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(0)
    strict = gymnasium.make(IDS[0], illegal="raise", width=5, height=4)
    strict.reset(options={"moves": "4444"})
    with pytest.raises(ValueError, match="column 4 is full"):
        strict.step(3)
    assert not strict.step(0)[2]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"seat": "third"}, "first"),
        ({"width": 3}, "width"),
        ({"opponent": []}, "give a list"),
        ({"opponent": ["random", None]}, "not an agent"),
        ({"opening_plies": -1}, "opening_plies"),
        ({"opponent": "pretrained", "width": 6}, "7x6.*6x6"),
    ],
)
def test_bad_arguments(arguments, cause):
    with pytest.raises(UserError, match=cause):
        gymnasium.make(IDS[0], **arguments)


@pytest.mark.parametrize("make", [gymnasium.make, gymnasium.make_vec, lambda name, **more: aec.env(**more)])
def test_an_unknown_keyword_gets_the_error_on_which_torchrl_tries_again(make):
    with pytest.raises(TypeError, match="unexpected keyword argument 'frameskip'"):
        make(IDS[0], frameskip=1)


@pytest.mark.parametrize("opponent", ["random", None, POOL])
@pytest.mark.parametrize("limit", [-1, 5])
@pytest.mark.parametrize("mode", AutoresetMode)
def test_time_limits_and_each_way_to_reset_match_sync(mode, limit, opponent):
    shared = {"max_episode_steps": limit, "disable_env_checker": True, "opponent": opponent, "seat": "random"}
    ours = gymnasium.make_vec(IDS[0], 4, autoreset_mode=mode, **shared)
    theirs = gymnasium.make_vec(IDS[0], 4, "sync", {"autoreset_mode": mode}, **shared)
    assert ours.metadata["autoreset_mode"] == mode
    rng, endings = np.random.default_rng(0), np.zeros(2)
    np.testing.assert_equal(ours.reset(seed=1), theirs.reset(seed=1))
    for _ in range(40):
        actions = rng.integers(-1, 7, 4)  # now and then illegal
        results = ours.step(actions), theirs.step(actions)
        for *_, info in results:
            info["final_obs"] = list(info.get("final_obs", []))
        np.testing.assert_equal(*results)
        endings += np.sum(results[0][2:4], axis=1)
        if mode is AutoresetMode.DISABLED and (ended := results[0][2] | results[0][3]).any():
            with pytest.raises(gymnasium.error.ResetNeeded):
                ours.step(actions)
            np.testing.assert_equal(*(env.reset(options={"reset_mask": ended})[0] for env in (ours, theirs)))
    assert endings[0] and bool(endings[1]) == (limit > 0)


def test_a_refused_step_does_not_count_towards_the_time_limit():
    env = gymnasium.make_vec(IDS[0], 2, max_episode_steps=2, illegal="raise")
    env.reset(seed=0)
    with pytest.raises(UserError, match="no action 9"):
        env.step(np.array([0, 9]))
    truncations = [env.step(np.array([0, 0]))[3].tolist() for _ in range(2)]
    assert truncations == [[False, False], [True, True]]


@pytest.mark.parametrize(
    ("name", "opponent"),
    [(name, opponent) for name in IDS for opponent in ("random", None)]
    + [(IDS[0], "pretrained@4"), (IDS[2], "rollout@5"), (IDS[3], POOL)],
)
def test_the_vector_environment_matches_sync_step_for_step(name, opponent):
    ours, theirs = (
        gymnasium.make_vec(name, 4, vectorization_mode=mode, opponent=opponent, seat="random")
        for mode in (None, "sync")
    )
    assert (
        type(ours).__name__ == "ConnectFourVectorEnv"
        and ours.metadata["autoreset_mode"] == theirs.metadata["autoreset_mode"]
    )
    results, rng, endings = (ours.reset(seed=3), theirs.reset(seed=3)), np.random.default_rng(0), 0
    for _ in range(100):
        np.testing.assert_equal(*results)
        actions = np.where(rng.random(4) < 0.02, 0, legal_choice(results[0][-1]["action_mask"], rng))
        results = ours.step(actions), theirs.step(actions)
        endings += results[0][2].sum()
    assert endings
    np.testing.assert_equal(
        *(
            env.reset(options={"reset_mask": np.array([True, False, False, True])})[0]
            for env in (ours, theirs)
        )
    )


def test_rendering_and_video(tmp_path, capsys):
    text = gymnasium.make(IDS[0], render_mode="ansi", opponent=None)
    text.reset(options={"moves": "45"})
    assert ". . . X O . ." in text.render()
    gymnasium.make(IDS[0], render_mode="human").reset()
    assert "1 2 3 4 5 6 7" in capsys.readouterr().out
    env = gymnasium.wrappers.RecordVideo(
        gymnasium.make(IDS[3], render_mode="rgb_array"), str(tmp_path / "video")
    )
    env.reset()
    before = env.render()
    env.step(0)
    assert (env.render() != before).any()
    env.close()
    assert next((tmp_path / "video").glob("*.mp4")).stat().st_size > 1000


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "arguments", [{}, {"connect": 5}, {"variant": "popout"}, {"variant": "pop10"}], ids=str
)
def test_pettingzoo_accepts_every_variant(arguments):
    api_test(aec.env(**arguments), num_cycles=100)
    seed_test(lambda: aec.env(**arguments), num_cycles=50)


def test_it_can_replace_pettingzoos_connect_four():
    ours, theirs, rng, endings = aec.env(), connect_four.env(), random.Random(0), set()
    assert ours.observation_space("player_0") == theirs.observation_space("player_0")
    for _ in range(40):
        ours.reset(), theirs.reset()
        for agent in theirs.agent_iter():
            assert ours.agent_selection == agent and ours.rewards == theirs.rewards
            np.testing.assert_equal(ours.last(), theirs.last())
            assert (ours.terminations, ours.truncations) == (theirs.terminations, theirs.truncations)
            np.testing.assert_equal(*([env.observe(each) for each in env.agents] for env in (ours, theirs)))
            endings.add(tuple(ours.rewards.values()))
            action = None if theirs.last()[2] else rng.randrange(7)  # now and then illegal
            ours.step(action), theirs.step(action)
        assert not ours.agents
    assert {(1, -1), (-1, 1), (-1, 0), (0, -1)} <= endings and ours.unwrapped.rules == Rules()


def test_light_things_do_not_import_torch():
    script = """
import sys, gymnasium, c4rl, c4rl.cli
c4rl.cli.main(["train", "--help"])
assert "numba" not in sys.modules
gymnasium.make("c4rl.envs:ConnectFour-v0", opponent="pretrained@2", seat="second").reset()
c4rl.Solver().solve(c4rl.Position.from_moves("4453"))
assert "torch" not in sys.modules
c4rl.evaluate, c4rl.compare, c4rl.Curves
assert "matplotlib" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True, stdout=subprocess.DEVNULL)


def test_pettingzoos_raw_env_and_screen_scaling():
    ours, theirs = aec.raw_env("rgb_array", 2), connect_four.raw_env("rgb_array", 2)
    assert ours.agents == theirs.agents and ours.unwrapped is ours
    for env in (ours, theirs):
        env.reset()
        for _ in range(6):
            env.step(3)
    assert ours.render().shape == theirs.render().shape and aec.env(screen_scaling=2).screen_scaling == 2
    with pytest.raises(UserError, match="column 4 is full"):
        ours.step(3)


class Counting:
    """It fails unless it is told of each game, and sees only that one."""

    def new_game(self):
        self.moves = 0

    def act(self, position):
        assert self.moves == position.ply // 2
        self.moves += 1
        return position.legal_actions()[0]


@pytest.mark.parametrize(
    ("opponent", "mode"), [(Counting, "sync"), (Counting, None), (Counting(), None), ([Counting] * 2, None)]
)
def test_an_opponent_with_state_has_one_game_at_a_time(opponent, mode):
    env = gymnasium.make_vec(IDS[0], 3, vectorization_mode=mode, opponent=opponent, seat="random")
    rng, endings = np.random.default_rng(0), 0
    for seed in range(2):
        _, info = env.reset(seed=seed)
        for _ in range(20):
            _, _, over, _, info = env.step(legal_choice(info["action_mask"], rng))
            endings += over.sum()
    assert endings > 6


def test_an_opponent_that_cannot_be_copied_carries_nothing_from_board_to_board():
    opponent = Counting()
    opponent.lock, opponent.act = threading.Lock(), lambda position: vars(opponent).pop("moves")
    env = gymnasium.make_vec(IDS[0], 2, opponent=opponent, seat="second")
    env.reset()
    env.step(np.array([3, 4]))
    assert [position.moves for position in env.positions] == ["141", "151"]


class Column(Agent):
    """It plays one column while it can, and notes the size of each batch."""

    def __init__(self, column=0):
        self.column, self.batches = column, []

    def act_many(self, positions):
        self.batches.append(len(positions))
        return [min(each.legal_actions(), key=lambda action: abs(action - self.column)) for each in positions]


def test_each_game_draws_an_opponent_by_weight_and_each_is_asked_once_a_step():
    agents, env = [Column(0), Column(1), Column(2)], gymnasium.make_vec(IDS[0], 2000, seat="second")
    env.set_opponents(agents, [1, 0, 3])
    drawn = env.reset(seed=0)[1]["opponent"]
    np.testing.assert_allclose(np.bincount(drawn) / 2000, [0.25, 0, 0.75], atol=0.03)
    np.testing.assert_equal(env.step(np.full(2000, 6))[4]["opponent"], drawn)
    assert [each.moves for each in env.positions] == [f"{place + 1}7{place + 1}" for place in drawn]
    assert [agent.batches for agent in agents] == [[sum(drawn == 0)] * 2, [], [sum(drawn == 2)] * 2]
    np.testing.assert_equal(env.reset(seed=0)[1]["opponent"], drawn)
    env.step(np.full(2000, -1))  # loses every game
    assert np.mean(env.step(np.full(2000, 0))[4]["opponent"] == drawn) == pytest.approx(10 / 16, abs=0.03)


def test_games_against_the_default_opponent_draw_from_a_new_pool_by_weight():
    env = gymnasium.make_vec(IDS[0], 2000)
    env.reset(seed=0)
    env.set_opponents([Column(0), Column(1)], [1, 3])
    assert env.step(np.full(2000, 6))[4]["opponent"].mean() == pytest.approx(0.75, abs=0.03)


def test_each_boards_opponent_has_a_seed_of_its_own_though_the_reset_has_none():
    class Drawing(Column):
        def reseed(self, seed):
            seeds.append(seed)

        def new_game(self):
            pass

    seeds = []
    gymnasium.make_vec(IDS[0], 4, opponent=Drawing).reset()
    assert len(set(seeds)) == 4


def test_a_new_pool_takes_over_at_once_and_the_agents_that_were_made_for_the_old_one_are_closed():
    heard = []

    class Telling(Column):
        def new_game(self):
            heard.append(("new game", self.column))

        def close(self):
            heard.append(("close", self.column))

    env = gymnasium.make(IDS[0], opponent=Telling).unwrapped
    env.reset(seed=0), env.step(6)
    for column in (4, 5):
        env.set_opponents([Telling(column)])
        env.step(column - 2), env.step(column - 2)
    assert env.position == Position.from_moves("7135354646")
    assert heard == [("new game", 0), ("close", 0), ("new game", 4), ("new game", 5)]


def test_a_copy_has_a_pool_of_its_own():
    env = gymnasium.make(IDS[0], opponent=Column(0), seat="second").unwrapped
    other = copy.deepcopy(env)
    other.set_opponents(Column(4))
    env.reset(), other.reset()
    assert (env.position.moves, other.position.moves) == ("1", "5")


def test_a_bad_pool_is_refused_and_changes_nothing():
    env = gymnasium.make_vec(IDS[0], 20, opponent=["random", Column])
    before = env.reset(seed=0)
    for weights in ([1], [0, 0], [2, -1], [1, np.nan], [1, np.inf], ["1", "1"], {0: 1, 1: 1}):
        with pytest.raises(UserError, match="for each a weight"):
            env.set_opponents([Column(3), Column(4)], weights)
    with pytest.raises(UserError, match="no agent"):
        env.set_opponents([Column(3), "nobody"])
    np.testing.assert_equal(env.reset(seed=0), before)
    with pytest.raises(UserError, match="both sides"):
        gymnasium.make_vec(IDS[0], 2, opponent=None).set_opponents(["random"])


@pytest.mark.parametrize("opponent", ["random", None, Column])
def test_a_random_opening_leaves_an_unfinished_game_and_the_players_turn(opponent):
    env = gymnasium.make_vec(IDS[0], 500, opponent=opponent, opening_plies=30)
    env.reset(seed=0)
    assert not any(each.is_over for each in env.positions) and len(set(env.positions)) > 400
    assert {each.ply for each in env.positions} >= set(range(0, 24, 2 if opponent else 1))
    assert max(each.ply for each in env.positions) <= 30
    assert {each.to_move for each in env.positions} == ({0} if opponent else {0, 1})


def test_states_are_a_copy_that_a_network_can_encode():
    env = gymnasium.make_vec(IDS[3], 8, seat="random", opening_plies=60)
    (planes, info), states = env.reset(seed=0), env.states
    env.step(info["action_mask"].argmax(axis=1))
    np.testing.assert_equal(Network(env.rules, NetworkSettings()).encode(states), planes)
