// Runs before the page's own scripts, and listens in on what it sends to the loudspeakers.

addEventListener("securitypolicyviolation", ({ violatedDirective, blockedURI }) => {
  throw new Error(`${violatedDirective} blocked ${blockedURI}`);
});

{
  const meters = []; // The mixture's, then each source's.
  const { connect } = AudioNode.prototype;

  AudioNode.prototype.connect = function (target) {
    if (target === this.context.destination) {
      meters.push(connect.call(this, new AnalyserNode(this.context)));
    }
    return connect.call(this, target);
  };

  const output = () =>
    meters.map((meter) => {
      const samples = new Float32Array(meter.fftSize);
      meter.getFloatTimeDomainData(samples);
      return samples;
    });

  const sounding = () =>
    output()
      .flatMap((samples, track) => (samples.some((x) => Math.abs(x) > 1e-4) ? [track] : []))
      .map((track) => track || "mixture")
      .join();

  /** What has sounded since the page opened, in the order in which each was first heard. */
  const heard = new Set();
  setInterval(() => heard.add(sounding()), 50);
  window.probe = { heard, sounding, output: () => output().map((samples) => [...samples]) };
}
