"""The server behind `c4rl serve`. Its page is tested in tests/browser."""

import json
import re
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from conftest import C4RL, SMALL, untrained_player

import c4rl
from c4rl import Position, Rules
from c4rl.settings.commands import ServeSettings
from c4rl.system.run_folder import RunFolder
from c4rl.web import app, desk
from c4rl.web.app import listen, serving
from c4rl.web.roster import Roster

NEVER = 120  # seconds after which a test has hung
NETWORK = "pretrained@16"
UNSOLVABLE = Rules(9, 6)
POP_OUT, POP_10 = Rules(variant="popout"), Rules(variant="pop10")
OUTSIDE_AGENTS = """
def rightmost(position):
    return position.legal_actions()[-1]

def broken(position):
    raise ValueError("no idea")

def cheat(position):
    return 99
"""


@pytest.fixture(scope="module")
def new_desk():
    with ExitStack() as stack:

        def make(*agents, **changes):
            named = {"agent": agents} if agents else {}
            settings = ServeSettings(**{"seconds": 600, "table_mb": 8} | named | changes)
            return desk.Desk(Roster(settings, stack), settings)

        yield make


@pytest.fixture(scope="module")
def new_client(new_desk):
    def make(*agents, **changes):
        made = new_desk(*agents, **changes)
        made.prepare()
        return app.create_app(made).test_client()

    return make


@pytest.fixture(scope="module")
def client(new_client):
    return new_client(NETWORK, "rollout@50", "random")


def ask(client, kind, **question):
    response = client.post(f"/api/{kind}", json=question)
    assert response.status_code == 200, response.json
    return response.json


def refusal(client, kind, **question):
    response = client.post(f"/api/{kind}", json=question)
    assert response.status_code == 400
    return response.json["error"]


def names_on_offer(made):
    return [agent["name"] for agent in made.setup()["agents"]]


def send(address, kind, **question):
    """Asks a real server, and gives the connection on which the answer will come."""
    connection = HTTPConnection(urlsplit(address).netloc, timeout=NEVER)
    connection.request("POST", f"/api/{kind}", json.dumps(question), {"Content-Type": "application/json"})
    return closing(connection)


def status_of(address, kind, **question):
    with send(address, kind, **question) as connection:
        return connection.getresponse().status


def test_every_file_of_the_page_is_served_and_names_no_other_site(client):
    with client.get("/") as page:
        assert "default-src 'self'" in page.headers["Content-Security-Policy"]
    for file in Path(app.__file__).with_name("static").iterdir():
        with client.get(f"/static/{file.name}") as response:
            assert response.status_code == 200
            assert file.suffix != ".js" or response.mimetype == "text/javascript"
            assert not re.search(r"https?://(?!www\.w3\.org/2000/svg)|innerHTML", response.text), file.name


def test_setup_answers_before_anything_is_compiled(new_desk):
    setup = app.create_app(new_desk(position="44")).test_client().get("/api/setup").json
    assert not setup["ready"]
    assert (setup["position"], [agent["name"] for agent in setup["agents"]]) == ("44", ["pretrained"])


def test_each_agent_has_the_strengths_that_make_a_difference_to_it(client):
    network, rollout, random = (agent["strengths"] for agent in client.get("/api/setup").json["agents"])
    assert (network, random) == (rollout, [])
    assert network == ["easy", "medium", "hard", "best"]


@pytest.mark.parametrize(
    "text",
    [
        "4453",
        " 4, 4, 5, 3 ",
        "4453 -2",
        "7/7/7/7/3y3/2yrr2 r",
        "https://connect4.gamesolver.org/?pos=4453",
        "......./......./......./......./...o.../..oxx..",
    ],
)
def test_a_position_is_read_in_any_form(client, text):
    game = ask(client, "game", position=text)
    assert game["position"]["board"] == Position.from_moves("4453").to_array().tolist()
    again = ask(client, "game", position=game["start"], moves="".join(m["move"] for m in game["moves"]))
    assert again == game


def test_a_game_foresees_each_move(client):
    game = ask(client, "game", moves="444444")
    assert list(game["next"]) == list("123567")
    assert game["next"]["3"] == ask(client, "game", moves="4444443")["position"]
    last = {"move": "4", "kind": "drop", "player": 1, "ply": 6, "column": 4, "row": 6}
    assert game["moves"][-1] == last | {"is_over": False, "winner": None}


def test_a_won_game_has_its_line_and_takes_no_questions(client):
    position = ask(client, "game", moves="1122334")["position"]
    assert (position["winner"], sorted(position["winning_cells"])) == (0, [[1, 1], [2, 1], [3, 1], [4, 1]])
    for kind in ("move", "hint", "truth", "opinion", "cover"):
        assert "the game is over" in refusal(client, kind, moves="1122334", agent=NETWORK)


def test_threats_are_odd_or_even_by_their_row(client):
    threats = ask(client, "game", moves="112233")["position"]["threats"]
    found = [(each["player"], each["column"], each["row"], each["parity"]) for each in threats]
    assert found == [(0, 4, 1, "odd"), (1, 4, 2, "even")]


def test_the_truth_of_the_empty_board(client):
    truth = ask(client, "truth")
    moves = truth["moves"].values()
    assert truth["result"] == "win in 21"
    assert [move["outcome"] for move in moves] == ["loss", "loss", "draw", "win", "draw", "loss", "loss"]
    assert [move["is_best"] for move in moves] == [not move["is_mistake"] for move in moves]


def test_a_slower_win_is_no_mistake(client):
    moves = ask(client, "truth", moves="4455")["moves"]
    assert (moves["3"]["result"], moves["3"]["is_best"]) == ("win in 2", True)
    assert (moves["4"]["outcome"], moves["4"]["is_best"], moves["4"]["is_mistake"]) == ("win", False, False)


def test_an_opinion_is_the_agents_own_search(client):
    thought = c4rl.load_agent(NETWORK).think(Position.from_moves("4453"))
    opinion = ask(client, "opinion", moves="4453", agent=NETWORK)
    assert opinion["move"] == str(thought.action + 1)
    assert opinion["moves"][opinion["move"]]["value"] == pytest.approx(thought.value)
    for name in ("prior", "visits"):
        shown = [opinion["moves"][column][name] for column in "1234567"]
        assert shown == pytest.approx(list(getattr(thought, name)))


@pytest.mark.parametrize("moves", ["12121", "121217"])
def test_values_under_the_columns_are_for_the_side_to_move(client, moves):
    values = {m: v["value"] for m, v in ask(client, "opinion", moves=moves, agent=NETWORK)["moves"].items()}
    assert max(values, key=values.get) == "1" or values["1"] == 1
    assert len(moves) % 2 == 0 or values["7"] < -0.9


def test_an_agent_with_no_search_shows_only_its_move(client):
    assert ask(client, "opinion", agent="random")["moves"] == {}
    assert "no policy or value" in refusal(client, "values", agent="random")


@pytest.mark.parametrize("strength", ["easy", "medium", "hard", "best"])
def test_every_strength_takes_a_win(client, strength):
    assert ask(client, "move", moves="121217", agent=NETWORK, strength=strength) == {"move": "1"}


def test_a_hint_is_the_solvers_whoever_the_agent(client):
    assert ask(client, "hint", agent="random") == {"move": "4", "reason": "win in 21", "is_proven": True}


def test_a_cover_is_the_one_that_explain_gives(client):
    moves = "44353333"
    cover = c4rl.explain(Position.from_moves(moves))
    assert ask(client, "cover", moves=moves)["cover"] == cover.as_dict()
    assert {"move": "3", "result": cover.result} in ask(client, "cover", moves=moves[:-1])["moves"]
    assert ask(client, "cover") == {"cover": None, "moves": []}


def test_a_review_finds_the_moves_that_changed_the_result(client):
    review = ask(client, "review", moves="1122334")
    assert (review["results"][:2], review["results"][-1]) == ([1, -1], 1)
    assert review["slips"][0] == {"ply": 1, "player": 0, "move": "1", "before": "win", "after": "loss"}
    changes = [ply for ply in range(1, 8) if review["results"][ply] != review["results"][ply - 1]]
    assert [slip["ply"] for slip in review["slips"]] == changes


def test_a_games_values_are_for_the_first_player(client):
    values = ask(client, "values", moves="12121272", agent=NETWORK)["values"]
    assert len(values) == 9
    assert values[6:] == pytest.approx([1, -1, -1], abs=0.1)


def test_pop_out_has_pops_and_no_covers(new_client):
    client = new_client(game=POP_OUT)
    setup = client.get("/api/setup").json
    assert (setup["agents"][0]["name"], setup["has_covers"]) == ("rollout", False)
    assert ask(client, "game", moves="45")["next"]["p4"]["board"][-1] == [0, 0, 0, 0, 2, 0, 0]
    assert ask(client, "truth", moves="121217")["moves"]["1"]["result"] == "win in 1"
    assert "not proven" in ask(client, "hint", agent="rollout")["reason"]
    assert "classic game" in refusal(client, "cover")


def test_pop_10_counts_kept_discs(new_client):
    client = new_client("random", game=POP_10)
    position = ask(client, "game", moves="1234567" * 6 + "p1")["position"]
    assert (position["kept"], position["to_move"], position["threats"]) == ([1, 0], 0, [])


def test_a_solve_past_its_limit_is_unknown(new_client):
    client = new_client("random", game=UNSOLVABLE, seconds=0.01)
    truth = ask(client, "truth")
    assert {truth["result"], *(move["result"] for move in truth["moves"].values())} == {"unknown"}
    assert not any(move["is_best"] or move["is_mistake"] for move in truth["moves"].values())
    assert ask(client, "review", moves="5") == {"results": [None, None], "slips": []}


def test_a_slow_solve_lets_play_go_on_and_ends_when_its_asker_leaves(new_desk, monkeypatch):
    began, ended, truth_about = threading.Event(), threading.Event(), desk.truth_about

    def watched(*arguments):
        began.set()
        truth = truth_about(*arguments)
        ended.set()
        return truth

    monkeypatch.setattr(desk, "truth_about", watched)
    monkeypatch.setattr(app, "AT_ONCE", 1)
    monkeypatch.setattr(app, "QUEUE_SECONDS", 0.01)
    made = new_desk("random", game=UNSOLVABLE)
    made.prepare()
    with listen("127.0.0.1", 0) as listener, serving(made, listener) as address:
        with send(address, "truth"):
            assert began.wait(NEVER)
            assert status_of(address, "move", agent="random") == 200
            assert status_of(address, "truth") == 429
            assert not ended.is_set()
        assert ended.wait(NEVER)


def test_questions_asked_together_get_the_answers_that_they_get_alone(client):
    def answers(moves):
        own = client.application.test_client()
        return ask(own, "opinion", moves=moves, agent=NETWORK), ask(own, "truth", moves=moves)

    games = ["4", "44", "4453", "112233"]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(answers, games)) == list(map(answers, games))


def test_a_run_brings_its_game_and_its_snapshots(new_desk, tmp_path):
    run = RunFolder(tmp_path)
    run.snapshots.mkdir()
    for file in (run.player, *(run.snapshots / f"iteration_{n:06}.safetensors" for n in (5, 10))):
        untrained_player(SMALL).save(file)
    spec = f"{tmp_path}@8"
    made = new_desk("random", spec)
    assert made.roster.rules == SMALL
    assert names_on_offer(made) == ["random", spec, f"{spec}, iteration 10", f"{spec}, iteration 5"]
    assert [agent["budget"]["count"] for agent in made.setup()["agents"][1:]] == [8, 8, 8]


def test_an_outside_agent_plays_and_its_failures_are_told(new_client, tmp_path):
    (tmp_path / "outside.py").write_text(OUTSIDE_AGENTS)
    specs = [f"py:{tmp_path / 'outside.py'}:{name}" for name in ("rightmost", "broken", "cheat")]
    client = new_client(*specs)
    assert ask(client, "move", agent=specs[0]) == {"move": "7"}
    assert "no idea" in refusal(client, "move", agent=specs[1])
    assert "99" in refusal(client, "move", agent=specs[2])


@pytest.mark.parametrize("kind", ["move", "hint", "opinion", "values"])
def test_no_spec_comes_from_a_request(client, tmp_path, kind):
    (tmp_path / "mine.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()")
    for spec in (f"py:{tmp_path / 'mine.py'}:act", "pretrained@17", "perfect", str(tmp_path), ""):
        assert "not on offer" in refusal(client, kind, agent=spec)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("question", "words"),
    [
        ({"moves": "4444444"}, "move 7 is illegal"),
        ({"moves": "11223344"}, "move 8 is illegal"),
        ({"position": "48"}, "8"),
        ({"position": "7/7/7/7/3r3/7 y"}, "float"),
        ({"moves": 4453}, "text for values"),
        ({"mvoes": "4"}, "moves"),
        ({"strength": "hardest"}, "hard"),
    ],
)
def test_a_bad_question_is_told_why(client, question, words):
    assert words in refusal(client, "move", agent="random", **question)


@pytest.mark.parametrize(
    ("body", "kind", "status"),
    [
        ("{", "application/json", 400),
        ("[]", "application/json", 400),
        ("[" * 50_000, "application/json", 400),
        ("{}", "text/plain", 400),  # which any page may send without asking
        (json.dumps({"position": " " * app.LARGEST_REQUEST}), "application/json", 413),
    ],
    ids=["cut short", "a list", "deep", "a form", "large"],
)
def test_a_bad_body_is_refused_in_json(client, body, kind, status):
    response = client.post("/api/game", data=body, content_type=kind)
    assert (response.status_code, list(response.json)) == (status, ["error"])


def test_only_the_listed_questions_can_be_asked(client):
    assert client.post("/api/prepare", json={}).status_code == 404


@pytest.mark.parametrize(
    ("listening_on", "headers", "status"),
    [
        ("127.0.0.1", {"Host": "127.0.0.1:8000", "Origin": "http://127.0.0.1:8000"}, 200),
        ("127.0.0.1", {"Host": "localhost:9000"}, 200),
        ("127.0.0.1", {"Host": "[::1]:8000"}, 200),
        ("127.0.0.1", {"Host": "other.example:8000"}, 403),
        ("127.0.0.1", {"Host": "localhost.other.example"}, 403),
        ("127.0.0.1", {"Host": "192.0.2.1:8000"}, 403),
        ("127.0.0.1", {"Host": "localhost:8000", "Origin": "http://other.example"}, 403),
        ("127.0.0.1", {"Host": "localhost:8000", "Origin": "http://localhost:8001"}, 403),
        ("127.0.0.1", {"Host": "localhost:8000", "Origin": "null"}, 403),
        ("0.0.0.0", {"Host": "192.0.2.1:8000"}, 200),
        ("0.0.0.0", {"Host": "other.example:8000"}, 403),
        ("desk.example", {"Host": "desk.example:8000"}, 200),
    ],
)
def test_only_its_own_host_and_page_get_answers(new_desk, listening_on, headers, status):
    """Flask's test client opens no socket, so these addresses are only text."""
    client = app.create_app(new_desk("random", host=listening_on)).test_client()
    assert client.get("/api/setup", headers=headers).status_code == status
    assert status == 200 or client.post("/api/game", json={}, headers=headers).status_code == status


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["position=4444444"], "full"),
        (["agent=nobody"], "no agent or path"),
        (["agent=pretrained", "game=popout"], "rollout"),
        (["agent=[]"], "names nobody"),
    ],
)
def test_the_command_refuses_what_it_cannot_serve(cli, arguments, words):
    result = cli("serve", "port=0", *arguments)
    assert (result.code, result.out) == (2, "")
    assert words in result.err[-1]


def test_a_busy_port_is_explained(cli):
    with listen("127.0.0.1", 0) as taken:
        result = cli("serve", f"port={taken.getsockname()[1]}")
    assert result.code == 2
    assert "is in use" in result.err[-1]


@pytest.mark.skipif(sys.platform == "win32", reason="it has no SIGINT to send")
def test_the_command_prints_its_address_and_ends_at_ctrl_c(tmp_path):
    command = [*C4RL, "serve", "agent=random", "port=0", "table_mb=1"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = re.search(r"http://127\.0\.0\.1:\d+/", server.stdout.readline())[0]
            assert status_of(address, "move", agent="random") == 200
            server.send_signal(signal.SIGINT)
            assert (server.wait(NEVER), server.stdout.read()) == (0, "Stopped.\n")
        finally:
            server.kill()
    assert not list(tmp_path.iterdir())
