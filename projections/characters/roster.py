"""The roster's figures in DuckDB: one row for each attack, to compare characters with."""

from collections.abc import Iterable
from pathlib import Path

from handlers.characters.answers import fastest_answer
from handlers.characters.character import view_of
from handlers.state import State
from projections.duck import DuckTables
from schemas.changes import JsonObject

_FIGURES = ("startup", "recovery", "damage", "advantage_on_hit", "advantage_on_block")
_STATS = ("health", "walk_speed")
_TABLES = {
    "characters": {
        "character_id": "VARCHAR",
        "name": "VARCHAR",
        "move_count": "INTEGER",
        "fastest_answer": "INTEGER",
        **dict.fromkeys(_STATS, "DOUBLE"),
    },
    "attacks": {
        **dict.fromkeys(("character_id", "id", "type"), "VARCHAR"),
        **dict.fromkeys(_FIGURES, "BIGINT"),
    },
}
_FEWEST_PEERS = 5

# Iglewicz and Hoaglin's modified z-score, which the outlier itself cannot drag along. Where most
# peers are equal their deviation is 0, so a least deviation keeps a frame or two from counting.
_OUTLIERS = f"""
    WITH figures AS (
        SELECT character_id, id AS move, type, field, value::DOUBLE AS value
        FROM attacks UNPIVOT (value FOR field IN ({", ".join(_FIGURES)}))
        UNION ALL
        SELECT character_id, NULL, 'character', field, value
        FROM characters UNPIVOT (value FOR field IN ({", ".join(_STATS)}))
    ), usual AS (
        SELECT type, field, median(value) AS roster_median, count(*) AS peers, greatest(
            mad(value), abs(median(value)) * 0.05, CASE type WHEN 'character' THEN 0.01 ELSE 1 END
        ) AS deviation
        FROM figures GROUP BY type, field HAVING count(*) >= {_FEWEST_PEERS}
    )
    SELECT character_id, move, type, field, value, roster_median, peers
    FROM figures JOIN usual USING (type, field)
    WHERE 0.6745 * abs(value - roster_median) / deviation > 3.5
        AND character_id = coalesce(?, character_id)
    ORDER BY abs(value - roster_median) / deviation DESC, character_id, move, field
    LIMIT 30
"""
_BY_CHARACTER = """
    SELECT characters.*, count(id) AS attack_count, round(avg(startup), 2) AS average_startup,
        round(avg(damage), 2) AS average_damage,
        round(avg(advantage_on_block), 2) AS average_advantage_on_block
    FROM characters LEFT JOIN attacks USING (character_id) GROUP BY ALL ORDER BY character_id
"""
_OVERALL = """
    SELECT (SELECT count(*) FROM characters) AS characters, count(*) AS attack_count,
        (SELECT min(fastest_answer) FROM characters) AS fastest_answer,
        round(avg(startup), 2) AS average_startup, round(avg(damage), 2) AS average_damage
    FROM attacks
"""


class RosterTables(DuckTables):
    def __init__(self, path: Path) -> None:
        super().__init__(path, _TABLES)

    def refresh(self, state: State, names: Iterable[str] | None, position: int) -> None:
        """Replace these characters' rows, or all rows."""
        with self.advancing_to(position) as db:
            chosen = state.names() if names is None else sorted(names)
            for table in _TABLES:
                if names is None:
                    db.execute(f"DELETE FROM {table}")
                elif chosen:
                    db.execute(f"DELETE FROM {table} WHERE character_id IN ?", [chosen])
            characters, attacks = [], []
            for view in filter(None, (view_of(state, name) for name in chosen)):
                characters.append(
                    {
                        "character_id": view.id,
                        "name": view.spec.name,
                        "move_count": len(view.moves),
                        "fastest_answer": fastest_answer(view),
                        **{stat: getattr(view.stats, stat) for stat in _STATS},
                    }
                )
                attacks += [
                    {"character_id": view.id} | {k: move.row[k] for k in ("id", "type", *_FIGURES)}
                    for move in view.moves.values()
                    if move.frames.is_attack
                ]
            self.insert("characters", characters)
            self.insert("attacks", attacks)

    def overall(self) -> JsonObject:
        return self.query(_OVERALL)[0]

    def by_character(self) -> list[JsonObject]:
        return _tidy(self.query(_BY_CHARACTER))

    def outliers(self, character_id: str | None) -> list[JsonObject]:
        """Figures far from those of the roster's other moves of the same type."""
        return _tidy(self.query(_OUTLIERS, [character_id]))


def _tidy(rows: list[JsonObject]) -> list[JsonObject]:
    return [
        {k: int(v) if isinstance(v, float) and v.is_integer() else v for k, v in row.items()}
        for row in rows
    ]
