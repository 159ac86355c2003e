// Runs inside the player's frame. It has no clock of its own: each slice of a show comes with its
// time on the daemon's clock, which is carried to this page's and then to the audio clock.

globalThis.showPlayer = (() => {
  const BARS_PRELOADED = 32;
  // The player's limiter looks this far ahead.
  const LIMITER_SECONDS = 0.006;
  // Clocks drift apart by far less than this between two slices.
  const DRIFT_SECONDS = 0.0001;
  // A reading of the audio clock wavers, so it is averaged unless the clock has really slipped.
  const SLIP_SECONDS = 0.02;
  // No loudspeaker lags the audio clock by this much.
  const LONGEST_LATENCY_SECONDS = 1;
  const versions = new Map();
  let daemonToPage = Number.POSITIVE_INFINITY;
  let pageToAudio = Number.POSITIVE_INFINITY;

  function notesIn({ pattern, speed }, begin, end, cps) {
    const span = new TimeSpan(...[begin, end].map((bar) => Fraction(bar).div(speed)));
    const events = pattern.query(new State(span, { _cps: cps }));
    return events.filter((event) => event.hasOnset() && !event.context.dominantTrigger);
  }

  /** Gives the values of its first notes, so that their samples can be loaded. */
  async function load({ version, plan, kept }) {
    const { pattern, cps } = await engine.evaluate(plan.script, plan.voices);
    const loaded = { pattern: engine.soloed(pattern, plan.solo), speed: plan.speed };
    for (const old of versions.keys()) if (!kept.includes(old)) versions.delete(old);
    versions.set(version, loaded);
    const notes = notesIn(loaded, 0, Math.min(plan.end, BARS_PRELOADED), cps);
    return notes.map((event) => event.value);
  }

  /** WebKit's timestamp can lie far in the future (GTK), or hardly move (Safari 17). */
  function audioClockLead(context) {
    const { contextTime, performanceTime } = context.getOutputTimestamp();
    const isStuck = context.currentTime - contextTime > LONGEST_LATENCY_SECONDS;
    const heard = isStuck ? context.currentTime : contextTime;
    return heard - Math.min(performanceTime, performance.now()) / 1000;
  }

  /** The quickest message gives the truest difference between the daemon's clock and the page's. */
  function audioTime(at, sent, context) {
    daemonToPage = Math.min(performance.now() / 1000 - sent, daemonToPage + DRIFT_SECONDS);
    const seen = audioClockLead(context);
    const hasSlipped = Math.abs(seen - pageToAudio) > SLIP_SECONDS;
    pageToAudio = hasSlipped ? seen : pageToAudio + (seen - pageToAudio) / 10;
    return at + daemonToPage + pageToAudio - LIMITER_SECONDS;
  }

  function play({ slice: { version, begin, end, seconds, at }, sent }, complain) {
    const [loaded, context] = [versions.get(version), getAudioContext()];
    if (!loaded || context.state !== "running") return;
    const start = audioTime(at, sent, context);
    const cps = (end - begin) / seconds / loaded.speed;
    for (const event of notesIn(loaded, begin, end, cps)) {
      const cycle = event.whole.begin.valueOf();
      const time = start + (cycle - begin / loaded.speed) / cps;
      if (time < context.currentTime) continue;
      event.ensureObjectValue();
      const sounded = superdough({ ...event.value }, time, event.duration / cps, cps, cycle);
      sounded.catch((error) => complain(error.message));
    }
  }

  return { load, play };
})();
