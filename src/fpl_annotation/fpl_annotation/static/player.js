// Videos on one clock. The longest one leads; a shorter one rests on its last frame.

import { complain, el, fill } from "./common.js";

const RATES = [0.25, 0.5, 1, 1.5, 2, 4];
const JUMP_S = 0.3; // A smaller drift is taken up by playing a little faster or slower.
const REST_MS = 900; // On the last frames, before the replay.

export function videoOf(clip) {
  const video = el("video", { muted: true, playsInline: true, preload: "auto", disablePictureInPicture: true });
  video.src = `api/video/${encodeURIComponent(clip.id)}`;
  return video;
}

/** A browser allows only so many videos, and frees a dropped one late. */
export function release(video) {
  video.removeAttribute("src");
  video.load();
}

export class Player {
  #tracks = [];
  #playing = false;
  #rate = Number(sessionStorage.getItem("rate") ?? 1);
  #endedAt = null;
  time = 0;
  onTime = () => {};

  constructor(signal) {
    const button = (label, title, onclick) => el("button", { title, ariaLabel: title, onclick }, label);
    this.toggler = button("", "Play or pause (Space)", () => this.toggle());
    this.toggler.className = "toggle";
    this.scrubber = el("input", { type: "range", step: "any", value: 0, ariaLabel: "Time" });
    this.scrubber.oninput = () => this.pauseAt(this.scrubber.valueAsNumber);
    this.clock = el("output.clock");
    this.speed = button("", "Playback rate (− and +)", () => this.#setRate(RATES[RATES.indexOf(this.#rate) + 1] ?? RATES[0]));
    const back = button("‹", "One frame back (←)", () => this.step(-1));
    const forth = button("›", "One frame on (→)", () => this.step(1));
    this.controls = el("div.transport", {}, this.toggler, back, forth, this.scrubber, this.clock, this.speed);
    this.#setRate(this.#rate);
    const timer = setInterval(() => this.#tick(), 25);
    signal.addEventListener("abort", () => (clearInterval(timer), this.show([])));
  }

  get keys() {
    const stride = (event) => (event.shiftKey ? Math.round(1 / this.#frame) : 1);
    const shift = (by) => this.#setRate(RATES[RATES.indexOf(this.#rate) + by] ?? this.#rate);
    return {
      " ": () => this.toggle(),
      ArrowLeft: (event) => this.step(-stride(event)),
      ArrowRight: (event) => this.step(stride(event)),
      Home: () => this.pauseAt(0),
      End: () => this.pauseAt(Infinity),
      r: () => this.#playFrom(0),
      "-": () => shift(-1),
      "+": () => shift(1),
      "=": () => shift(1),
    };
  }

  /** `tracks` are `{ clip, video }`. They start together, once all have loaded. */
  show(tracks) {
    for (const { video } of this.#tracks) release(video);
    this.#tracks = tracks.toSorted((a, b) => b.clip.duration_s - a.clip.duration_s);
    this.scrubber.max = this.#duration;
    this.#playFrom(0);
  }

  toggle() {
    if (this.#playing) this.step(0);
    else this.#playFrom(this.time < this.#duration ? this.time : 0);
  }

  step(frames) {
    this.pauseAt((Math.floor(this.time / this.#frame + 0.3) + frames) * this.#frame);
  }

  pauseAt(time) {
    this.#playing = false;
    this.#seek(time);
  }

  get #duration() {
    return this.#tracks[0]?.clip.duration_s ?? 0;
  }

  get #frame() {
    return Math.min(1, ...this.#tracks.map(({ clip }) => clip.frame_s));
  }

  #playFrom(time) {
    this.#playing = true;
    this.#seek(time);
  }

  #seek(time) {
    this.time = Math.max(0, Math.min(time, this.#duration));
    this.#endedAt = null;
    for (const { clip, video } of this.#tracks) {
      video.pause();
      // A little way into the frame, since on its very edge rounding may give the one before.
      video.currentTime = Math.min(this.time, clip.duration_s) + this.#frame / 8;
    }
    this.#draw();
  }

  #setRate(rate) {
    sessionStorage.setItem("rate", (this.#rate = rate));
    fill(this.speed, `${rate}×`).classList.toggle("altered", rate !== 1);
  }

  #tick() {
    if (!this.#tracks.length) return;
    const broken = this.#tracks.find(({ video }) => video.error);
    if (broken) complain(new Error(`Episode ${broken.clip.id} cannot be played. Check it with \`fpl inspect\`.`));
    else if (this.#playing) this.#follow();
    this.#draw();
  }

  #follow() {
    const leader = this.#tracks[0].video;
    this.time = Math.min(leader.currentTime, this.#duration);
    if (this.time >= this.#duration || leader.ended) {
      this.time = this.#duration;
      this.#endedAt ??= performance.now();
      if (performance.now() - this.#endedAt > REST_MS) this.#seek(0);
      return;
    }
    const running = this.#tracks.filter(({ clip, video }) => video.currentTime < clip.duration_s && !video.ended);
    const isReady = running.every(({ video }) => !video.seeking && video.readyState >= video.HAVE_FUTURE_DATA);
    for (const { video } of running) {
      const behind = leader.currentTime - video.currentTime;
      if (Math.abs(behind) > JUMP_S * Math.max(1, this.#rate)) return this.#seek(this.time);
      const nudge = Math.abs(behind) < this.#frame / 6 ? 0 : Math.sign(behind) * 0.25;
      if (video.playbackRate !== this.#rate * (1 + nudge)) video.playbackRate = this.#rate * (1 + nudge);
      if (!isReady) video.pause();
      else if (video.paused) video.play().catch(() => {}); // A pause may overtake it.
    }
  }

  #draw() {
    this.scrubber.value = this.time;
    this.clock.value = `${this.time.toFixed(2)} / ${this.#duration.toFixed(2)} s`;
    this.toggler.classList.toggle("playing", this.#playing);
    for (const { clip, video } of this.#tracks) {
      video.parentElement?.classList.toggle("loading", video.readyState < video.HAVE_METADATA && !video.error);
      video.parentElement?.classList.toggle("over", this.time >= clip.duration_s);
    }
    this.onTime(this.time);
  }
}
