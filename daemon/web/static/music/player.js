// Runs inside the sandboxed frame, beside Strudel and the user's script. The server puts it in the
// page itself, since a frame with no origin may fetch nothing from the daemon.
(() => {
  const MANIFEST_MS = 6000;
  const PULSE_MS = 40;
  const CYCLES_CHECKED = 8;
  const tell = (message) => parent.postMessage(message, "*");
  const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
  let editor;
  let analyser;
  let isOffline = false;

  async function boot({ engine }) {
    // Strudel reads its editor's settings from here, and the sandbox forbids the real one.
    Object.defineProperty(window, "localStorage", { value: { getItem: () => null, setItem() {} } });
    // It would give up altogether without its lists of samples, yet the synths need none of them.
    const realFetch = fetch;
    window.fetch = async (url) => {
      const response = await realFetch(url, { signal: AbortSignal.timeout(MANIFEST_MS) }).catch(
        () => null,
      );
      isOffline ||= !response?.ok;
      return response?.ok ? response : new Response("{}");
    };
    document.head.append(Object.assign(document.createElement("script"), { textContent: engine }));
    const holder = Object.assign(document.createElement("div"), { hidden: true });
    document.body.append(holder);
    ({ editor } = holder.appendChild(document.createElement("strudel-editor")));
    await editor.prebaked;
    window.fetch = realFetch;
    document.addEventListener("strudel.log", ({ detail }) => {
      if (detail.type === "error" || /error/i.test(detail.message))
        tell({ complaint: detail.message });
    });
  }

  /** A script that fails leaves the last one playing. */
  async function evaluate(script, autostart) {
    editor.setCode(script);
    await editor.evaluate(autostart);
    const { evalError, pattern } = editor.repl.state;
    if (evalError) throw evalError;
    return pattern;
  }

  function missingSounds(pattern, cycles) {
    const named = pattern
      .queryArc(0, cycles)
      .map(({ value }) => (value?.bank && value.s ? `${value.bank}_${value.s}` : value?.s));
    return [...new Set(named)].filter(
      (name) => typeof name === "string" && !["-", "~", "_"].includes(name) && !getSound(name),
    );
  }

  async function play({ script }) {
    const context = getAudioContext();
    // While the browser forbids sound, resume() neither succeeds nor fails.
    await Promise.race([
      context.resume(),
      pause(navigator.userActivation?.hasBeenActive ? 2000 : 400),
    ]);
    if (context.state !== "running") return { needsClick: true };
    if (!analyser) await listen(context);
    const pattern = await evaluate(script, true);
    return { missing: missingSounds(pattern, CYCLES_CHECKED), isOffline };
  }

  async function listen(context) {
    await initAudio();
    analyser = new AnalyserNode(context, { fftSize: 1024 });
    getSuperdoughAudioController().output.destinationGain.connect(analyser);
    const wave = new Float32Array(analyser.fftSize);
    setInterval(() => {
      const { scheduler } = editor.repl;
      if (!scheduler.started) return;
      const cycle = scheduler.now();
      const sounding = scheduler.pattern
        .queryArc(cycle, cycle + 1e-3)
        .filter((event) => event.whole);
      const places = sounding
        .flatMap((event) => event.context.locations ?? [])
        .map(({ start, end }) => `${start}:${end}`);
      analyser.getFloatTimeDomainData(wave);
      tell({ pulse: { cycle, wave, places } });
    }, PULSE_MS);
  }

  async function bounce({ script, cycles }) {
    const pattern = await evaluate(script, false);
    const missing = missingSounds(pattern, cycles);
    // Strudel hands over its file only as a download, which the sandbox does not allow.
    let wav;
    const address = URL.createObjectURL;
    URL.createObjectURL = (blob) =>
      blob.type === "audio/wav" ? ((wav = blob), "#") : address(blob);
    HTMLAnchorElement.prototype.click = () => {};
    await renderPatternAudio(pattern, editor.repl.scheduler.cps, 0, cycles, 44100, 1024, false);
    return { wav, missing };
  }

  addEventListener("message", async ({ source, data }) => {
    if (source !== parent) return;
    try {
      tell({ id: data.id, result: await { boot, play, bounce }[data.work](data) });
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
