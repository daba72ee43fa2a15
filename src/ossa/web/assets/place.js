import { ask, bind, byId, inTurn, latest, press, say } from "./common.js";
import { Pane } from "./pane.js";

const COLOURS = { supported: "#ffc400", unsupported: "#00beff", hand: "#ff6b6b", match: "#5fdc7c" };
const HELP = {
  move: "Drag the outline on to the bone in each view, then press Fit.",
  turn: "Drag round the outline's middle to turn it in the view's plane.",
  tilt: "Drag to roll the bone out of the view's plane.",
  match: "Click a point on the bone in 3D, then where it shows in each view. Three points fix the pose.",
  edge: "Yellow lies on an edge, and blue on none. Where it is wrong, click on the true edge, then press Fit.",
};

const opening = await ask("opening");
let state = opening;
let mode = "move";
let isHidden = false;
let bone = null;

const panes = await Promise.all(
  opening.views.map(async ({ number, size }) => {
    const pane = new Pane(byId("views"), size, new DOMMatrix(), paint);
    pane.number = number;
    pane.caption.textContent = `View ${number}`;
    pane.picture = await createImageBitmap(new Blob([await ask("image", { view: number })]));
    return pane;
  }),
);

function paint(pane) {
  if (!pane.picture) return;
  pane.image(pane.picture);
  if (isHidden) return;
  const marks = state.marks[pane.number];
  for (const curve of marks.curves ?? []) pane.line(curve, COLOURS.supported);
  for (const name of ["supported", "unsupported"]) pane.dots(marks[name] ?? [], COLOURS[name], 1.6);
  pane.dots(marks.edges, COLOURS.hand, 4);
  for (const [number, ...pixel] of marks.matches) {
    const [x, y] = pane.onScreen(pixel);
    pane.dots([pixel], COLOURS.match, 4);
    pane.text(`${number}`, [x + 11, y - 11], COLOURS.match);
  }
}

const drawAll = () => panes.forEach((pane) => pane.draw());
const redrawBone = () => drawBone(byId("bone"), bone, { marks: state.points, revision: state.mirrored });

async function show(next, { isDragging = false } = {}) {
  const hadFit = state.verdict;
  state = next;
  const { verdict } = state;
  byId("verdict").hidden = !verdict;
  byId("verdict").classList.toggle("doubted", !verdict?.trusted);
  byId("verdict").querySelector("strong").textContent = verdict?.trusted ? "Trusted." : "Not trusted.";
  const sentences = verdict ? [...verdict.reasons, ...verdict.notes] : [];
  const items = sentences.map((textContent) => Object.assign(document.createElement("li"), { textContent }));
  byId("verdict").querySelector("ul").replaceChildren(...items);
  byId("save").disabled = !verdict;
  byId("mirror").setAttribute("aria-pressed", state.mirrored);
  say(state.saved ? `Saved in ${opening.output}` : verdict ? "Not saved yet. Look at the outline first." : "");
  drawAll();
  if (isDragging && !hadFit) return;
  bone = await ask("bone");
  await redrawBone();
  Plotly.Plots.resize(byId("bone"));
}

const change = (action, request) => inTurn(async () => show(await ask(action, request)));

function choose(chosen) {
  mode = chosen;
  press(Object.keys(HELP), mode);
  byId("help").textContent = HELP[mode];
}

function fit(search) {
  inTurn(async () => {
    say(search ? "Searching…" : "Fitting…");
    await show(await ask("fit", { search }));
    choose("edge");
  });
}

function dragging(pane, start) {
  const gesture = mode;
  let [from, to, begins] = [pane.place(start), null, true];
  const send = latest(() =>
    inTurn(async () => {
      const request = { view: pane.number, gesture, pixels: [from, to], begins };
      [from, begins] = [to, false];
      await show(await ask("drag", request), { isDragging: true });
    }),
  );
  return (event) => {
    to = pane.place(event);
    send();
  };
}

for (const pane of panes) {
  pane.canvas.addEventListener("pointerdown", (event) => {
    const pixel = pane.place(event);
    const pan = (now) => pane.carry(pixel, now);
    if (event.button) pane.follow(event, pan);
    else if (mode === "match" || mode === "edge") pane.follow(event, pan, () => change(mode, { view: pane.number, pixel }));
    else pane.follow(event, dragging(pane, event));
  });
  pane.canvas.addEventListener("wheel", (event) => {
    event.preventDefault();
    pane.zoomBy(Math.exp(-Math.sign(event.deltaY) / 8), event);
  });
}

function toggleHidden() {
  isHidden = !isHidden;
  byId("hide").setAttribute("aria-pressed", isHidden);
  drawAll();
}

function reset() {
  panes.forEach((pane) => pane.reset());
  drawAll();
}

bind(
  {
    ...Object.fromEntries(Object.keys(HELP).map((name) => [name, () => choose(name)])),
    mirror: () => change("mirror"),
    undo: () => change("undo"),
    hide: toggleHidden,
    search: () => fit(true),
    fit: () => fit(false),
    save: () => change("save"),
  },
  { r: reset },
);
addEventListener("beforeunload", (event) => state.verdict && !state.saved && event.preventDefault());
choose(state.verdict ? "edge" : "move");
await inTurn(() => show(opening));

// Plotly's own click in 3D also fires at the start of each turn, so take the point under a pointer that stayed put.
let hovered = null;
let pressed = null;
byId("bone").on("plotly_hover", ({ points: [{ x, y, z }] }) => (hovered = [x, y, z]));
byId("bone").on("plotly_unhover", () => (hovered = null));
byId("bone").addEventListener("pointerdown", (event) => (pressed = { event, point: hovered }), true);
byId("bone").addEventListener("pointerup", (event) => {
  const point = pressed?.point ?? hovered;
  if (!point || !pressed || Math.hypot(event.clientX - pressed.event.clientX, event.clientY - pressed.event.clientY) > 4) return;
  choose("match");
  change("pick", { point });
}, true);
