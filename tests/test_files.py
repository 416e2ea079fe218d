import io
import json

import pytest

from c4rl import Position, Rules, UserError
from c4rl.game.files import BadLine, read_positions

CLEAN = "4453 -2\n37 3\n444444 1\n"
EXPECTED = [("4453", -2), ("37", 3), ("444444", 1)]


def read(content, rules=None):
    stream = io.BufferedReader(io.BytesIO(content.encode() if isinstance(content, str) else content))
    return [entry for batch in read_positions(stream, rules or Rules()) for entry in batch]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.strip(),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        *(CLEAN.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")),
        *(CLEAN.replace(" ", gap) for gap in ("\t", ",", ";", ", ", "   ", "\u00a0", " \t")),
        "# caf\u00e9\n\n".encode("latin-1") + CLEAN.replace("\n", " # why\n\n").encode(),
        "moves score\n" + CLEAN,
        "My positions\n\nMoves,Score\n" + CLEAN.replace(" ", ",") + ",\n",
        "Z\u00fcge;Wert\n" + CLEAN.replace(" ", ";"),
        'sep=;\n"moves";"score"\n"4-4-5-3";"\u22122"\n"3,7";"+3"\n"4 4 4 4 4 4";1,0\n',
        "id,score,moves\n0,-2,4453\n1,3,37\n2,1.0,444444\n",
        "seq,moves,true_score\n1,4453,-2\n2,37,3\n3,444444,1\n",
        CLEAN.replace(" ", ",").replace("\n", ",,\n"),
        "  ddec -2  \n\tCG 3\n444444 1",
    ],
    ids=repr,
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(content):
    assert [(entry.moves, entry.score) for entry in read(content)] == EXPECTED


def test_each_layout():
    columns = [1, 2, 3, None, -1, -2, 0]
    assert read("444444")[0].score is None
    assert read("444444 1 2 3 x -1 -2 0")[0].action_scores == columns
    both = read("444444,3,1,2,3,,-1,-2,0")[0]
    assert (both.score, both.action_scores) == (3, columns)
    assert read("moves,ply,c1,c2,c3,c4,c5,c6,c7\n444444,6,1,2,3,x,-1,-2,0")[0].action_scores == columns
    assert read("- 1")[0].position == Position()
    assert read("45p4 0", Rules(variant="popout"))[0].moves == "45p4"


def test_kaggle_json_lines():
    position = Position.from_moves("4444441")
    record = {
        "board": position.to_array().ravel().tolist(),
        "score": 3,
        "move score": [1, 2, 3, -99, 0, 0, 0],
    }
    (entry,) = read(json.dumps(record).encode("utf-16"))
    assert (entry.position, entry.score, entry.action_scores) == (position, 3, [1, 2, 3, None, 0, 0, 0])
    assert Position.from_moves(entry.moves) == position


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("48 0", "1 to 7"),
        ("4403 0", "0-based"),
        ("44", "1 fields where this file has 2"),
        ("4 4 5 3", "ambiguous"),
        ('"4453 -2" 1', "ambiguous"),
        ("#N/A,1", "not a column"),
        (",1", "moves are missing"),
        ("44 win", "not a score"),
        ("44 99", "not a score"),
        ("1212121 0", "already over"),
        ("2.25258E+36 1", "spreadsheet"),
        ('{"board": [1, 2]}', "6 rows of 7"),
        ('{"board": ', "JSON"),
        ("4" * 500_000, "longer than"),
    ],
    ids=range(14),
)
def test_a_bad_line_is_named_and_the_others_are_kept(line, cause):
    first, bad, *rest = read(CLEAN.replace("\n", f"\n{line}\n", 1))
    assert isinstance(bad, BadLine) and bad.line == 2 and cause in bad.problem
    assert [(entry.moves, entry.score) for entry in (first, *rest)] == EXPECTED


def test_a_bad_first_line_is_not_taken_for_a_header():
    assert [type(entry).__name__ for entry in read("hello\n44\n")] == ["BadLine", "Entry"]


def test_a_score_for_a_full_column_is_refused():
    assert "column 4 cannot be played" in read("444444 1 2 3 0 -1 -2 0")[0].problem


@pytest.mark.parametrize(
    ("content", "cause"),
    [("3342\n330\n06\n", "0-based"), ("[\n{}]", "JSON Lines"), (b"PK\x03\x04\x14\0\0\0", "not a text file")],
)
def test_some_files_are_refused_whole(content, cause):
    with pytest.raises(UserError, match=cause):
        read(content)
