/* What the three pages share: asking Python, the status line and the keyboard. */

export const byId = (id) => document.getElementById(id);

export function say(text, isError = false) {
  byId("status").textContent = text.charAt(0).toUpperCase() + text.slice(1);
  byId("status").classList.toggle("error", isError);
}

let waiting = 0;

/** Marks the page as busy until some work is done. */
async function busy(work) {
  document.body.setAttribute("aria-busy", ++waiting > 0);
  try {
    return await work;
  } finally {
    document.body.setAttribute("aria-busy", --waiting > 0);
  }
}

export function ask(action, request = {}) {
  const answered = async () => {
    const response = await fetch(action, { method: "POST", body: JSON.stringify(request) }).catch(() => {
      throw new Error("ossa has stopped. Start it again, and open the address that it prints.");
    });
    if (!response.ok) throw new Error(await response.text());
    return response.headers.get("content-type").includes("json") ? response.json() : response.arrayBuffer();
  };
  return busy(answered());
}

addEventListener("unhandledrejection", (event) => say(event.reason.message, true));

let queue = Promise.resolve();

/** Changes reach Python in the order that they were made, however slow the line is. */
export function inTurn(work) {
  const done = busy(queue.then(work));
  queue = done.catch(() => {});
  return done;
}

/** A function that, when called while it runs, runs just once more afterwards. */
export function latest(work) {
  let running = false;
  let again = false;
  const repeated = async () => {
    running = true;
    try {
      do {
        again = false;
        await work();
      } while (again);
    } finally {
      running = false;
    }
  };
  return () => (running ? void (again = true) : busy(repeated()));
}

/** Gives each command to the button with its id, and to the keys in that button's `data-keys`. */
export function bind(commands, moreKeys = {}) {
  const keys = { ...moreKeys };
  for (const [id, command] of Object.entries(commands)) {
    byId(id).addEventListener("click", (event) => {
      if (event.detail) byId(id).blur();
      command(event);
    });
    for (const key of byId(id).dataset.keys.split(" ")) keys[key] = (event) => byId(id).disabled || command(event);
  }
  addEventListener("keydown", (event) => {
    const key = (event.ctrlKey || event.metaKey ? "ctrl+" : "") + event.key.toLowerCase();
    const isTaken = event.target.matches("select") || (event.target.matches("input, button") && /^(arrow|enter|page)/.test(key));
    if (key in keys && !isTaken && !event.altKey) {
      event.preventDefault();
      keys[key](event);
    }
  });
}

export function press(ids, chosen) {
  for (const id of ids) byId(id).setAttribute("aria-pressed", id === chosen);
}
