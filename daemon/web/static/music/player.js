// Runs inside the sandboxed frame, beside Strudel and the user's script. The server puts it in the
// page itself, since a frame with no origin may fetch nothing from the daemon.
(() => {
  const PULSE_MS = 40;
  const CYCLES_CHECKED = 8;
  const LOADING_MS = 8000;
  // A song whose bars are longer than this is switched at once.
  const LONGEST_WAIT_SECONDS = 8;
  // Strudel drops notes if its page is busy for a tenth of a second, as it is while it evaluates an
  // edit. So each tick is run again for these seconds ahead, in steps that it does not find late.
  const LOOKS_AHEAD = [0, 0.15, 0.3];
  const LIMITER = { threshold: -3, knee: 0, ratio: 20, attack: 0.001, release: 0.1 };
  // Web Audio's compressor adds this much gain of its own at those settings.
  const MAKEUP_DB = 1.71;
  const tell = (message) => parent.postMessage(message, "*");
  const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
  const loading = new Map();
  const tried = new Map();
  let tickets = 0;
  let turns = 0;
  let scheduler, analyser, listening;
  let complain = (complaint) => tell({ complaint });
  // What is heard, and what takes its place from the cycle `next.at`.
  let current, next;
  // The events that the scheduler has been given and that are not over yet.
  let queued = [];

  function load(url) {
    tell({ load: url, ticket: ++tickets });
    return new Promise((resolve) => loading.set(tickets, resolve));
  }

  const boot = ({ sounds }) => engine.boot(sounds, load, (message) => complain(message));

  /** A note that is connected to nothing loads its sample, or shows that it cannot. */
  function isLoaded(value) {
    const [s, key] = [engine.soundOf({ value }), JSON.stringify(value)];
    const { onTrigger, data } = getSound(s);
    if (!tried.has(key) && data?.type !== "synth") {
      const note = onTrigger(getAudioContext().currentTime, { ...value, s, duration: 0.01 }, () => {}, 0.5);
      tried.set(key, Promise.resolve(note).then(() => true, () => (tried.delete(key), false)));
    }
    return tried.get(key) ?? true;
  }

  /** Those that are still on their way are not missing. */
  async function missingSounds(values) {
    const named = values.map((value) => [engine.soundOf({ value }), value]).filter(([name]) => name);
    const unknown = new Set(named.map(([name]) => name).filter((name) => !getSound(name)));
    const missing = new Set(unknown);
    const loads = named.map(async ([name, value]) => unknown.has(name) || (await isLoaded(value)) || missing.add(name));
    await Promise.race([Promise.all(loads), pause(LOADING_MS)]);
    return { missing: [...missing], unknown: [...unknown] };
  }

  async function maySound() {
    const context = getAudioContext();
    // While the browser forbids sound, resume() neither succeeds nor fails.
    await Promise.race([
      context.resume(),
      pause(navigator.userActivation?.hasBeenActive ? 2000 : 400),
    ]);
    if (context.state !== "running") return false;
    await (listening ??= listen(context));
    return true;
  }

  async function loadShow(version) {
    if (!(await maySound())) return { needsClick: true };
    return missingSounds(await showPlayer.load(version));
  }

  const playSlice = (slice) => showPlayer.play(slice, complain);

  /** A script that fails leaves the last one playing. */
  async function play({ script, plan, own }) {
    if (!(await maySound())) return { needsClick: true };
    await samples(own);
    const evaluated = await engine.evaluate(script, plan.solo ? plan.voices : []);
    const pattern = engine.soloed(evaluated.pattern, plan.solo);
    const speed = Fraction(plan.speed);
    const [begin, length] = [plan.begin, plan.end - plan.begin].map((n) => Fraction(n).div(speed));
    const heard = plan.loops ? pattern.ribbon(begin, length) : pattern;
    const turn = ++turns;
    const sounds = await missingSounds(plan.samples ?? heard.queryArc(0, CYCLES_CHECKED).map(({ value }) => value));
    if (turn === turns) await switchTo({ ...evaluated, script, plan, speed, heard });
    return sounds;
  }

  function replan({ plan }) {
    Object.assign(next ?? current, { plan, speed: Fraction(plan.speed) });
    return missingSounds(plan.samples ?? []);
  }

  /** On the next bar line. The same bars go on from where they are, and others from their start. */
  async function switchTo(version) {
    const { plan, speed } = version;
    if (!current) {
      current = { ...version, origin: Fraction(0) };
      tell({ script: current.script });
      scheduler.setCps(tempoOf(current, plan.begin));
      return scheduler.setPattern(new Pattern(query), true);
    }
    const { origin, plan: old } = current;
    let bars = Fraction(scheduler.lastEnd).sub(origin).mul(current.speed);
    if (1 / (scheduler.cps * old.speed) < LONGEST_WAIT_SECONDS) bars = bars.floor().add(1);
    const at = origin.add(bars.div(current.speed));
    const goesOn = plan.loops ? old.loops && old.end - old.begin === plan.end - plan.begin && old.name === plan.name : !old.loops;
    const start = goesOn ? at.sub(bars.div(speed)) : at;
    next = { ...version, at, origin: start, heard: version.heard.late(start) };
  }

  function barAt(cycle, { plan, origin }) {
    const played = Math.max((cycle - origin) * plan.speed, 0);
    return plan.loops ? plan.begin + (played % (plan.end - plan.begin)) : played;
  }

  function tempoOf({ plan, cps }, bar) {
    const reached = plan.tempos.findLast(([since]) => since <= bar % (plan.end || Infinity));
    return reached ? reached[1] / plan.speed : cps;
  }

  // Only the scheduler calls this, with spans that follow one another.
  function query(state) {
    const { begin, end } = state.span;
    if (!next || end.lte(next.at)) return queue(current.heard.query(state));
    const [last, at] = [current, next.at.max(begin)];
    [current, next, queued] = [next, null, []];
    tell({ script: current.script });
    scheduler.setCps(tempoOf(current, barAt(at, current)));
    const between = ({ heard }, from, to) => (from.lt(to) ? heard.query(state.setSpan(new TimeSpan(from, to))) : []);
    return [...between(last, begin, at), ...queue(between(current, at, end))];
  }

  function queue(events) {
    queued.push(...events.filter((event) => event.whole));
    return events;
  }

  function newScheduler(context) {
    let ahead = 0;
    const tickAhead = (tick) => {
      for (ahead of LOOKS_AHEAD) tick();
      ahead = 0;
    };
    return repl({
      defaultOutput: webaudioOutput,
      getTime: () => context.currentTime + ahead,
      setInterval: (tick, ms) => setInterval(tickAhead, ms, tick),
    }).scheduler;
  }

  /** Whatever is connected to the loudspeakers goes through this first. */
  function limit(context) {
    const limiter = new DynamicsCompressorNode(context, LIMITER);
    const makeup = new GainNode(context, { gain: 10 ** (-MAKEUP_DB / 20) });
    const ceiling = new WaveShaperNode(context, { curve: [-1, 1] });
    limiter.connect(makeup).connect(ceiling).connect(context.destination);
    const { connect } = AudioNode.prototype;
    AudioNode.prototype.connect = function (target, ...rest) {
      return connect.call(this, target === context.destination ? limiter : target, ...rest);
    };
    getSuperdoughAudioController().reset();
    return ceiling;
  }

  async function listen(context) {
    // WebKit may report no channels for an output that works, and Strudel would ask for that many.
    if (!context.destination.maxChannelCount) {
      const stereo = { get: () => 2, set() {} };
      Object.defineProperties(context.destination, { maxChannelCount: stereo, channelCount: stereo });
    }
    await initAudio();
    analyser = limit(context).connect(new AnalyserNode(context, { fftSize: 1024 }));
    // Not the editor's own, which takes a script's pattern and tempo as soon as it is evaluated.
    scheduler = newScheduler(context);
    const wave = new Float32Array(analyser.fftSize);
    setInterval(() => {
      if (!scheduler.started) return;
      const cycle = Math.max(scheduler.now(), 0);
      queued = queued.filter(({ part }) => part.end > cycle);
      const sounding = queued.filter(({ part }) => part.begin <= cycle);
      const places = [...new Set(sounding
        .flatMap((event) => event.context.locations ?? [])
        .map(({ start, end }) => `${current.placeOf(start)}:${current.placeOf(end)}`))];
      analyser.getFloatTimeDomainData(wave);
      const isDue = !current.at || cycle >= current.at;
      tell({ pulse: { cycle, cps: scheduler.cps, wave, places, bar: isDue ? barAt(cycle, current) : null } });
    }, PULSE_MS);
  }

  async function render({ job }) {
    const errors = new Set();
    complain = (message) => errors.size < 20 && errors.add(message.slice(0, 400));
    const send = (samples) => tell({ rendering: { samples } });
    const progress = (seconds) => tell({ rendering: { seconds } });
    return { ...(await renderSong(job, { send, progress, complain })), errors: [...errors] };
  }

  addEventListener("message", async ({ source, data }) => {
    if (source !== parent) return;
    if (data.ticket) return loading.get(data.ticket)?.(data.loaded), void loading.delete(data.ticket);
    try {
      tell({ id: data.id, result: await { boot, play, replan, render, loadShow, playSlice }[data.work](data) });
    } catch (error) {
      tell({ id: data.id, error: `${error?.message ?? error}` });
    }
  });

  // Safari lets a frame make sound only after a click in the frame itself.
  const unmute = Object.assign(document.createElement("button"), { textContent: "Turn on sound" });
  unmute.style.cssText =
    "position:fixed;inset:0;z-index:999;width:100%;border:0;background:#6f42c9;color:#fff;font:600 14px system-ui;cursor:pointer";
  unmute.onclick = () => {
    getAudioContext().resume();
    tell({ clicked: true });
  };
  document.body.append(unmute);
})();
