import { ask, bind, byId, inTurn, latest, press, say } from "./common.js";
import { SlicePane } from "./slice.js";

const COLOURS = { outline: "#ffc400", add: "#5fdc7c", erase: "#ff6b6b", wire: "#00beff" };
const ROLES = ["outline", "add", "erase"];
// In screen pixels: a click this near the first anchor closes the contour.
const CLOSING_REACH = 9;

const scan = await ask("opening");
const shared = { position: scan.shape.map((count) => count >> 1), window: scan.window };
let work = scan;
let role = "outline";
let showsLabel = true;
let wire = [];
let cursor = null;
let large = null;

const panes = scan.planes.map((plane) => new SlicePane(document.querySelector("main"), plane, scan, shared, paint));
byId("preview").parentNode.append(byId("preview"));

function paint(pane) {
  if (!pane.grey) return;
  pane.image(pane.grey);
  if (showsLabel) pane.image(pane.label, false);
  if (pane !== large) {
    for (const { axis, index } of work.contours) pane.cut(axis, index, "#ffc40030");
    pane.cut(large.plane.axis, large.wanted.index, COLOURS.wire);
  }
  const here = work.contours.filter((contour) => pane.shows(contour));
  for (const contour of here) pane.line(contour.points, COLOURS[contour.role], { isClosed: true });
  if (work.legs.length && pane.shows(work.legs[0])) {
    pane.line(work.legs.flatMap((leg) => leg.points), COLOURS[work.legs[0].role]);
    pane.line(wire, COLOURS.wire);
    pane.dots(work.legs.map((leg) => leg.points.at(-1)), "#fff", 3);
    pane.dots([work.legs[0].points[0]], COLOURS.wire, 5);
  }
  pane.letters();
  const isTraced = here.some((contour) => contour.role === "outline");
  pane.caption.textContent = `${pane.plane.name} ${pane.shown.index + 1} of ${pane.count}${isTraced ? ", traced" : ""}`;
}

const drawAll = () => panes.forEach((pane) => pane.draw());

const refill = latest(async () => {
  const bone = await ask("preview");
  await Promise.all(panes.map((pane) => pane.load()));
  byId("bone").hidden = !bone;
  document.querySelector(".empty").hidden = Boolean(bone);
  if (bone) await drawBone(byId("bone"), { ...bone, up: [0, 0, 1], eye: [0.5, -0.85, 0.25] });
});

const rewire = latest(async () => {
  wire = work.legs.length && cursor ? await ask("wire", { to: cursor.place, free: cursor.isFree }) : [];
  large.draw();
});

function show(state) {
  const isChanged = JSON.stringify(state.contours) !== JSON.stringify(work.contours);
  work = state;
  wire = [];
  byId("close").disabled = work.legs.length < 2;
  byId("slice").disabled = work.legs.length > 0;
  const slices = new Set(work.contours.map(({ axis, index }) => `${axis} ${index}`)).size;
  say(work.saved ? `Saved ${scan.output}` : `${slices} slice${slices === 1 ? "" : "s"} traced`);
  if (work.legs.length && !large.shows(work.legs[0])) jumpTo(work.legs[0]);
  drawAll();
  if (isChanged) refill();
}

const change = (action, request) => inTurn(async () => show(await ask(action, request)));

function enlarge(chosen) {
  large = chosen;
  cursor = null;
  for (const pane of panes) pane.element.classList.toggle("large", pane === large);
  press(["plane0", "plane1", "plane2"], `plane${panes.indexOf(large)}`);
  Object.assign(byId("slice"), { max: large.count - 1, value: large.wanted.index });
  drawAll();
}

function goTo(axis, index) {
  shared.position[axis] = Math.min(Math.max(Math.round(index), 0), scan.shape[axis] - 1);
  byId("slice").value = large.wanted.index;
  panes.find((pane) => pane.plane.axis === axis).load();
  drawAll();
}

function jumpTo({ axis, index }) {
  enlarge(panes.find((pane) => pane.plane.axis === axis));
  goTo(axis, index);
}

/** An open contour belongs to its slice, so the slice stays until it is closed or dropped. */
function ifFree(move) {
  inTurn(() => (work.legs.length ? say("Close the contour, or drop it with Esc, before you leave this slice.", true) : move()));
}

const step = (pane, count) => ifFree(() => goTo(pane.plane.axis, pane.wanted.index + count));

function click(event) {
  const [at, free] = [large.place(event), event.shiftKey];
  inTurn(async () => {
    const first = work.legs.length > 2 && large.onScreen(work.legs[0].points[0]);
    const [x, y] = large.onScreen(at);
    if (first && Math.hypot(first[0] - x, first[1] - y) < CLOSING_REACH) show(await ask("close", { free }));
    else if (large.holds(at)) show(await ask("click", { ...large.wanted, at, role, free }));
  });
}

function rewindow(start) {
  const [low, high] = shared.window;
  return (event) => {
    const width = (high - low) * Math.exp((event.clientX - start.clientX) / 200);
    const level = (low + high) / 2 + ((high - low) * (event.clientY - start.clientY)) / 400;
    shared.window = [level - width / 2, level + width / 2];
    say(`Window ${width.toPrecision(3) * 1}, level ${level.toPrecision(3) * 1}`);
    panes.forEach((pane) => pane.shade());
  };
}

for (const pane of panes) {
  pane.canvas.addEventListener("pointerdown", (event) => {
    const place = pane.place(event);
    const centre = () => ifFree(() => pane.axes.forEach((axis, n) => goTo(axis, place[n])));
    const clicked = event.button ? undefined : pane === large ? () => click(event) : centre;
    pane.follow(event, event.button === 2 ? rewindow(event) : (now) => pane.carry(place, now), clicked);
  });
  pane.canvas.addEventListener("pointermove", (event) => {
    if (pane !== large) return;
    cursor = { place: pane.place(event), isFree: event.shiftKey };
    if (work.legs.length && !event.buttons) rewire();
  });
  // A touchpad sends many small steps, and a wheel few large ones.
  let rolled = 0;
  pane.canvas.addEventListener("wheel", (event) => {
    event.preventDefault();
    if (event.ctrlKey || event.metaKey) return pane.zoomBy(Math.exp(-Math.sign(event.deltaY) / 8), event);
    rolled += event.deltaMode ? 40 * event.deltaY : event.deltaY;
    if (Math.abs(rolled) < 40) return;
    step(pane, -Math.sign(rolled));
    rolled = 0;
  });
}
byId("slice").addEventListener("input", () => goTo(large.plane.axis, byId("slice").valueAsNumber));

function chooseRole(chosen) {
  role = chosen;
  press(ROLES, role);
}

function toggleLabel() {
  showsLabel = !showsLabel;
  byId("fill").setAttribute("aria-pressed", showsLabel);
  drawAll();
}

function reset() {
  shared.window = scan.window;
  for (const pane of panes) {
    pane.reset();
    pane.shade();
  }
}

bind(
  {
    ...Object.fromEntries(panes.map((pane, n) => [`plane${n}`, () => ifFree(() => enlarge(pane))])),
    ...Object.fromEntries(ROLES.map((name) => [name, () => chooseRole(name)])),
    undo: () => change("undo"),
    close: (event) => change("close", { free: event.shiftKey }),
    fill: toggleLabel,
    save: () => change("save"),
  },
  {
    arrowup: () => step(large, 1),
    arrowdown: () => step(large, -1),
    pageup: () => step(large, 3),
    pagedown: () => step(large, -3),
    "+": () => large.zoomBy(1.25),
    "=": () => large.zoomBy(1.25),
    "-": () => large.zoomBy(0.8),
    r: reset,
    escape: () => change("remove", large.wanted),
    delete: () => change("remove", { ...large.wanted, at: cursor?.place }),
  },
);

// Slices are easiest to read as they were acquired: across the thick axis.
const thickness = (pane) => scan.spacing[pane.plane.axis];
enlarge(panes.reduce((best, pane) => (thickness(pane) > 1.2 * thickness(best) ? pane : best)));
if (work.contours.length) jumpTo(work.contours.at(-1));
else if (scan.middle) scan.middle.forEach((index, axis) => goTo(axis, index));
chooseRole(role);
show(scan);
panes.forEach((pane) => pane.load());
refill();
