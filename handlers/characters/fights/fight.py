"""A fight, frame by frame.

On each frame the defender acts if it is free, both sides travel and are kept apart, strikes are
tested both ways, and time passes. Contacts take effect last, so stun starts on the next frame. A
cancel is decided between frames. Hitstop stops both sides alike, so it only moves the clock.

A search forks a fight at each move. It keeps no film, and so can skip the frames on which nothing
can happen.
"""

import copy
from collections.abc import Sequence
from typing import NamedTuple

from handlers.cancelling import stop_if_cancelled
from handlers.characters.cancels import Window
from handlers.characters.fights.fighter import Counter, Entry, Fighter, Plan, Played, Result
from handlers.characters.fights.misses import why_missed
from handlers.characters.fights.scripts import Script, Strike, script_of
from handlers.characters.fights.stage import Stage, body_of
from handlers.characters.frames import Outcome, counter_bonus
from handlers.characters.move import Move
from handlers.characters.resources import Purse, after_move, shortfall
from handlers.characters.sequences import allows_combo_count, can_follow, has_cancel_stun

_CONTACTS: dict[Result, Outcome] = {"hit": "hit", "blocked": "block"}


class Still(NamedTuple):
    """One frame of the film, and the hitstop that follows it."""

    clock: int
    attacker: Fighter
    defender: Fighter
    hitstop: int


class Fight:
    def __init__(
        self,
        stage: Stage,
        plan: Plan,
        purse: Purse | None = None,
        scaling: Sequence[int] = (),
        film: list[Still] | None = None,
    ) -> None:
        """With no purse, moves are free."""
        self.stage = stage
        self.profile = stage.attacker.game.profile
        self.attacker = Fighter(body_of(stage.attacker), Plan("any"), -stage.behind_attacker)
        self.defender = Fighter(body_of(stage.defender), plan, -stage.behind_defender)
        self.purse = purse
        self.clock = 0
        # Why the attacker's sequence cannot go on.
        self.ended: str | None = None
        self._scaling = scaling or self.profile.scaling or (100,)
        self._film = film
        self._has_attacked = False

    def fork(self) -> "Fight":
        other = copy.copy(self)
        other.attacker, other.defender = self.attacker.copy(), self.defender.copy()
        return other

    @property
    def distance(self) -> float:
        return self.stage.distance - self.attacker.x - self.defender.x

    @property
    def last(self) -> Played:
        return self.attacker.played[-1]

    @property
    def damage(self) -> int:
        return sum(played.damage for played in self.attacker.played)

    def then(self, move: Move, link: bool = False) -> "Fight":
        """A fork in which the move has been played."""
        other = self.fork()
        other.play(move, link)
        return other

    def play(self, move: Move, link: bool = False) -> None:
        """Start a move as early as it can, and go on until it first connects or has missed."""
        stop_if_cancelled()
        attacker = self.attacker
        by = self._wait_for(move, link) if attacker.played else "start"
        if attacker.played and self.purse is not None:
            contact = _CONTACTS.get(self.last.outcome)
            self.purse = after_move(self.stage.attacker, self.purse, self.last.move, contact)
        if why := self.ended or self._obstacle(move, by):
            while attacker.script:
                self._advance()
            self.ended = self.ended or f"The sequence ended at {move.id}."
            dropped = Played(move, by, self.clock, "dropped", why, distance=self.distance)
            attacker.played += (dropped,)
            return
        self._start(attacker, move, by)
        while attacker.pending and attacker.contact is None:
            self._advance()

    def completed(self) -> "Fight":
        """The fight once every hit of the last move has connected or missed."""
        if not self.attacker.pending:
            return self
        other = self.fork()
        while other.attacker.pending:
            other._advance()
        return other

    def until_last_contact(self, move: Move) -> "Fight":
        """A fork in which a first move, whatever it needs, has connected for the last time, or
        has missed. A later hit that misses leaves the attacker open from then on."""
        other, last, hits = self.fork(), None, 0
        other._start(other.attacker, move, "start")
        while other.attacker.pending:
            if other.last.hits > hits:
                last, hits = other.fork(), other.last.hits
            other._advance()
        return last if last and other.last.hits == hits else other

    def answer(self, move: Move) -> Played | None:
        """How it would go if the defender did this move once it is free. None if it never is."""
        other = self.fork()
        defender, count = other.defender, len(other.defender.played)
        defender.plan = defender.plan._replace(move=move)
        while len(defender.played) == count:
            if defender.took == "hit":
                return None
            other._advance()
        while defender.pending and defender.contact is None:
            other._advance()
        return defender.played[count]

    def finish(self) -> None:
        """Let the last move end, and the defender try its own once more."""
        attacker, defender = self.attacker, self.defender
        while attacker.pending:
            self._advance()
        count = len(defender.played)
        while defender.plan.move and count == len(defender.played) and not defender.pending:
            if attacker.took or defender.took == "hit":
                break
            self._advance()
        defender.plan = defender.plan._replace(move=None)
        while attacker.script or defender.pending or defender.stun > 0:
            self._advance()

    def _wait_for(self, move: Move, link: bool) -> Entry:
        attacker, previous = self.attacker, self.last.move
        while attacker.script and not self.ended:
            windows = () if link else self._windows(previous, move)
            if any(self._is_time_to_cancel(window) for window in windows):
                return "cancel"
            if previous.frames.is_air and not (move.frames.is_air or attacker.pending):
                attacker.stop()
                attacker.lag = self.profile.landing
                break
            waits = (w.opens + 1 - attacker.frame for w in windows if w.opens >= attacker.frame)
            self._advance(min(waits, default=None))
        if move.frames.is_air and not previous.frames.is_air:
            attacker.lag = self.profile.prejump
        while attacker.lag and not self.ended:
            self._advance()
        return "link"

    def _windows(self, source: Move, target: Move) -> list[Window]:
        contact = self.attacker.contact
        if not can_follow(source, target, "cancel"):
            return []
        windows = self.stage.attacker.cancel_tables[contact or "whiff"].windows(source, target)
        return [w for w in windows if contact is None or has_cancel_stun(source, w, contact)]

    def _is_time_to_cancel(self, window: Window) -> bool:
        """Not before the hits, or a dash's travel, that the window leaves time for."""
        attacker = self.attacker
        assert attacker.script
        played = attacker.frame - 1
        if not window.opens <= played <= window.closes:
            return False
        if attacker.script.strikes:
            has_missed = attacker.contact is None and attacker.pending
            return not (has_missed or any(s.first <= window.closes for s in attacker.pending))
        return played >= min(len(attacker.script.travel) - 1, window.closes)

    def _obstacle(self, move: Move, by: Entry) -> str | None:
        """Why the move cannot come out now. The first is taken to have had its set-up."""
        earlier = [played.move for played in self.attacker.played]
        if move.frames.is_attack and move.frames.first_active is None:
            return "Its startup is unknown."
        if earlier and move.frames.is_follow_up and not can_follow(earlier[-1], move, by, earlier):
            parent = move.spec.parent
            return f"It comes only out of {parent}." if parent else "It needs a set-up first."
        form = next(filter(None, (m.frames.form for m in (*earlier, move))), None)
        if form and not {*earlier, move}.issubset(self.stage.attacker.in_form(form)):
            return f"It and the moves before it are not all of the form {form}."
        if not allows_combo_count(move, self._combo()):
            return f"Its preconditions rule out a combo count of {self._combo()}."
        if not self.stage.allows(move, self.distance):
            return f"Its preconditions rule out a distance of {self.distance:g}."
        return None if self.purse is None else shortfall(move, self.purse)

    def _combo(self) -> int:
        return self.defender.combo if self.defender.stun > 0 else 0

    def _start(self, fighter: Fighter, move: Move, by: Entry) -> None:
        script = fighter.script = script_of(move)
        fighter.frame, fighter.pending, fighter.contact = 0, script.strikes, None
        why = "It never became active." if script.strikes else "It is not an attack."
        fighter.played += (Played(move, by, self.clock, why=why, distance=self.distance),)
        if move.spec.super_freeze:
            self.clock += move.spec.super_freeze.frames

    def _advance(self, at_most: int | None = None) -> None:
        quiet = 0 if self._film is not None else self._quiet_frames()
        if frames := min(quiet, at_most or quiet):
            self.clock += frames
            self.attacker.pass_frames(frames)
            self.defender.pass_frames(frames)
        else:
            self._play_frame()

    def _quiet_frames(self) -> int:
        """For how long nothing but time will pass."""
        attacker, defender = self.attacker, self.defender
        waits = [defender.stun] if defender.plan.move or defender.plan.jumps else []
        for side in (attacker, defender):
            script = side.script
            if side.y < 0 or side.lag or (script and (script.travel or script.pushboxes)):
                return 0
            if script:
                waits += [side.frames_left, *(s.first - side.frame for s in side.pending)]
                # A whiff can be cancelled as soon as it has begun.
                waits += [] if side.frame or script.strikes else [1]
        return max(min(waits, default=0), 0)

    def _play_frame(self) -> None:
        attacker, defender = self.attacker, self.defender
        self._follow_plan()
        before = self.distance
        attacker.travel()
        defender.travel()
        self._keep_apart(before)
        pairs = (attacker, defender), (defender, attacker)
        landed = [
            (striker, target, strike, striker.script, target.copy())
            for striker, target in pairs
            if striker.script and (strike := self._connecting(striker, target))
        ]
        hitstop = max((strike.hitstop for _, _, strike, _, _ in landed), default=0)
        if self._film is not None:
            self._film.append(Still(self.clock, attacker.copy(), defender.copy(), hitstop))
        for striker, _, strike, _, _ in landed:
            striker.pending = tuple(other for other in striker.pending if other is not strike)
        outcomes = [self._land(*contact) for contact in landed]
        for side in (attacker, defender):
            side.pass_frames(1)
        for (striker, target, *_), outcome in zip(landed, outcomes, strict=True):
            if outcome and target is attacker:
                self.ended = f"The defender's {striker.played[-1].move.id} ended the sequence."
            if outcome == "hit" and target.script:
                self._interrupt(target)
        self.clock += 1 + hitstop

    def _follow_plan(self) -> None:
        attacker, defender = self.attacker, self.defender
        plan = defender.plan
        if plan.move and not self._has_attacked:
            attacks = [played for played in attacker.played if played.move.frames.is_attack]
            self._has_attacked = bool(
                len(attacks) > 1 or (attacks and (attacker.contact or not attacker.pending))
            ) or not (attacks or attacker.script)
        if not defender.is_free or defender.y < 0:
            return
        if plan.move and self._has_attacked:
            self._start(defender, plan.move, "start")
        elif plan.jumps and self.profile.prejump and not defender.is_jumping:
            defender.lag, defender.is_jumping = self.profile.prejump, True
        elif plan.jumps:
            defender.fall, defender.is_jumping = -defender.body.jump_speed, False

    def _keep_apart(self, before: float) -> None:
        attacker, defender = self.attacker, self.defender
        ours, theirs = attacker.pushbox_front(), defender.pushbox_front()
        least = (attacker.body.front if ours is None else ours) + (
            defender.body.front if theirs is None else theirs
        )
        # Without both pushboxes nothing says that they stand too close, only that they touch.
        excess = (min(least, before) if ours is None or theirs is None else least) - self.distance
        if excess > 0:
            defender.pushed(attacker.pushed(excess / 2 + defender.pushed(excess / 2)))

    def _connecting(self, striker: Fighter, target: Fighter) -> Strike | None:
        for strike in striker.pending:
            if strike.first <= striker.frame:
                if not (why := why_missed(self.stage, self.distance, striker, target, strike)):
                    return strike
                if striker.contact is None:
                    striker.note(why=why, distance=self.distance)
        return None

    def _land(
        self, striker: Fighter, target: Fighter, strike: Strike, script: Script, was: Fighter
    ) -> Outcome | None:
        """`was` is the target before any contact of this frame. Stun set here has a frame added,
        which is the one that is about to pass."""
        played = striker.played[-1]
        move, gap = played.move, 1 - was.stun if was.took else None
        if was.downed and was.juggle > 0:
            gap = 1 - was.juggle
        elif was.script and not was.pending:
            gap = 1 - was.frames_left
        first = {} if played.hits else {"frame": self.clock, "distance": self.distance, "gap": gap}
        is_meaty = bool(was.downed) and gap == 1
        if was.took == "hit" and was.stun <= 0 and striker is self.attacker and not is_meaty:
            self._drop(1 - was.stun, first)
            return None

        outcome: Outcome = "block" if was.blocks(strike) and not move.frames.is_throw else "hit"
        striker.contact = outcome
        counter = self._counter(was) if outcome == "hit" else None
        bonus, effect = counter_bonus(move.spec, counter, self.profile.counter_hit_stun)
        damage = strike.damage if outcome == "hit" else strike.chip
        damage = damage * self.profile.counter_hit_damage // 100 if counter else damage
        if outcome == "hit" and not played.hits:
            target.combo = (was.combo if was.stun > 0 else 0) + 1
            first["percent"] = self._scaling[min(target.combo, len(self._scaling)) - 1]
        striker.note(
            **first,
            outcome="hit" if outcome == "hit" or played.outcome == "hit" else "blocked",
            why="A meaty hit as the opponent rises, which starts a new combo." if is_meaty else "",
            hits=played.hits + 1,
            unscaled=played.unscaled + damage,
            counter=played.counter or counter,
        )
        if was.script and "armor" in was.script.flags_at(was.frame) and not move.frames.is_throw:
            striker.note(why=f"The armour of {was.played[-1].move.id} absorbs it.")
            return None

        busy, stun = striker.frames_left - 1, strike.stun[outcome] + bonus
        target.took, target.downed, target.combo = outcome, None, target.combo * (outcome == "hit")
        target.juggle, target.fall = stun + 1, 0
        if strike is script.strikes[-1]:
            if outcome == "hit" and (effect := effect or move.frames.hit_effect):
                stun = self._down(target, move, effect, stun, busy)
            left_over = target.pushed(script.pushback[outcome])
            striker.pushed(0 if move.frames.is_projectile else left_over)
        target.stun = stun + 1
        is_known = move.frames.advantage(outcome) is not None or target.downed
        striker.note(advantage=stun - busy if is_known else None)
        return outcome

    def _drop(self, gap: int, first: dict[str, float | None]) -> None:
        played = self.last
        what = f"its hit {played.hits + 1}" if played.hits else "it"
        frames = f"{gap} frame{'s' * (gap != 1)}"
        why = f"The defender is free first: {what} connects {frames} too late."
        if len(self.attacker.played) > 1 and not played.hits:
            previous = self.attacker.played[-2].move
            if previous.frames.contacts and previous.frames.contacts[-1].hitstun is None:
                why += f" The hitstun of {previous.id} is unknown."
        self.attacker.note(**first, outcome="dropped", why=why, advantage=None)
        self.attacker.pending, self.attacker.contact = (), "block"
        self.ended = f"The combo ended at {played.move.id}."

    def _counter(self, target: Fighter) -> Counter | None:
        if target.script and target.script.strikes:
            return "counter_hit" if target.pending else "punish_counter"
        return None if target.took else target.plan.counter

    def _down(self, target: Fighter, move: Move, effect: str, stun: int, busy: int) -> int:
        """The frames until the target can act, after a hit that is no promise of a link."""
        if effect == "can_guard":
            return min(stun, busy)
        target.downed = effect
        published = move.frames.on_hit if move.is_imported and move.frames.hit_effect else None
        return max(stun, busy) + self.profile.knockdown if published is None else busy + published

    def _interrupt(self, target: Fighter) -> None:
        other = self.defender if target is self.attacker else self.attacker
        played, winner = target.played[-1], other.played[-1].move.id
        is_trade = played.frame == self.clock
        if is_trade:
            target.note(why=f"It trades with {winner}.", advantage=None)
        elif target.contact is None and target.pending:
            target.note(outcome="dropped", why=f"The opponent's {winner} hits first.")
        elif target.pending:
            why = f"The opponent's {winner} interrupts it after hit {played.hits}."
            target.note(outcome="dropped", why=why, advantage=None)
        target.stop()
