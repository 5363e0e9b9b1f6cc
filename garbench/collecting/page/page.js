"use strict";

const KEYS = {
  ArrowLeft: "left", ArrowRight: "right", ArrowDown: "tie", ArrowUp: "skip",
  t: "tie", s: "skip", u: "undo", Backspace: "undo",
};
const GLANCE = 500; // ms that a pair is shown before it takes a vote; a double click is quicker
const pause = (ms) => new Promise((resume) => setTimeout(resume, ms));
const get = (id) => document.getElementById(id);
const cast = JSON.parse(sessionStorage.cast ?? "[]"); // this tab's ballots, for undo
const waiting = JSON.parse(sessionStorage.waiting ?? "[]"); // steps that have no answer yet
let shown = "";
let busy = false;

// Tries until the server answers. A ballot counts once, however often it is sent.
async function send(step) {
  for (;;) {
    let trouble = "Waiting for garbench collect.";
    try {
      const response = await fetch("step", {
        method: "POST",
        headers: { "Content-Type": "application/json" },
        body: JSON.stringify(step),
      });
      const reply = await response.json();
      if (response.status < 500) return reply;
      trouble = reply.error;
    } catch {} // it is down
    get("trouble").textContent = `${trouble} Keep this tab open, and nothing is lost.`;
    await pause(500);
  }
}

async function show(reply) {
  shown = reply.ballot;
  get("question").textContent = reply.question;
  const loaded = [...document.images].map((image) => {
    image.src = `image/${shown}/${image.parentElement.dataset.action}`;
    return image.decode();
  });
  try {
    await Promise.all(loaded);
  } catch {
    get("trouble").textContent = "The images did not arrive. Trying another pair.";
    return false;
  }
  const votes = reply.count === 1 ? "vote" : "votes";
  get("count").textContent = `${sessionStorage.voter}: ${reply.count} ${votes}`;
  return true;
}

function remember() {
  sessionStorage.cast = JSON.stringify(cast.slice(-100));
  sessionStorage.waiting = JSON.stringify(waiting);
}

// A step is remembered before it is sent, so a reload neither loses it nor misleads Undo.
function act(action) {
  if (action === "undo" && !cast.length) {
    get("trouble").textContent = "There is no vote to undo.";
    return;
  }
  if (busy && action !== "undo") return;
  const ballot = action === "undo" ? cast.pop() : shown;
  if (action !== "undo" && action !== "start") cast.push(ballot);
  waiting.push({ voter: sessionStorage.voter, action, ballot });
  remember();
  if (!busy) work();
}

async function work() {
  get("voting").ariaBusy = busy = true;
  let trouble = "";
  while (waiting.length) {
    get("voting").classList.add("loading");
    let reply = await send(waiting[0]);
    waiting.shift();
    remember();
    trouble = reply.error ?? trouble;
    // Nobody votes on a pair that they could not see.
    while (!waiting.length && (reply.error || !(await show(reply)))) {
      if (reply.error) get("trouble").textContent = reply.error;
      await pause(300);
      reply = await send({ voter: sessionStorage.voter, action: "start" });
    }
    if (waiting.length) continue;
    get("trouble").textContent = trouble || (reply.note ?? "");
    get("voting").classList.remove("loading");
    await pause(GLANCE);
  }
  get("voting").ariaBusy = busy = false;
}

function ask(forName) {
  get("welcome").hidden = !forName;
  get("voting").hidden = forName;
  if (forName) get("name").select();
  else act("start");
}

get("welcome").addEventListener("submit", (event) => {
  event.preventDefault();
  const voter = get("name").value.trim();
  if (voter !== sessionStorage.voter) cast.length = 0;
  localStorage.voter = sessionStorage.voter = voter;
  ask(false);
});
get("rename").addEventListener("click", () => busy || ask(true));
for (const button of document.querySelectorAll("[data-action]")) {
  button.addEventListener("click", (event) => {
    if (event.detail) button.blur(); // or Space would repeat what the mouse did
    // A double click undoes one vote.
    if (event.detail < 2 || button.dataset.action !== "undo") act(button.dataset.action);
  });
}
addEventListener("keydown", (event) => {
  const action = KEYS[event.key] ?? KEYS[event.key.toLowerCase()];
  if (get("voting").hidden || event.altKey || event.ctrlKey || event.metaKey) return;
  // A key that is held down is one vote, and so is Enter on a button.
  if (action || event.repeat) event.preventDefault();
  if (action && !event.repeat) act(action);
});

get("name").value = sessionStorage.voter ?? localStorage.voter ?? "";
ask(!sessionStorage.voter);
