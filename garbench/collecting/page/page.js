"use strict";

const KEYS = {
  ArrowLeft: "left", ArrowRight: "right", ArrowDown: "tie", ArrowUp: "skip",
  t: "tie", s: "skip", u: "undo", Backspace: "undo",
};
const get = (id) => document.getElementById(id);
const cast = JSON.parse(sessionStorage.cast ?? "[]"); // this tab's ballots, for undo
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
    await new Promise((resume) => setTimeout(resume, 500));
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
    return false;
  }
  const votes = reply.count === 1 ? "vote" : "votes";
  get("count").textContent = `${sessionStorage.voter}: ${reply.count} ${votes}`;
  return true;
}

async function act(action) {
  if (busy || (action === "undo" && !cast.length)) return;
  get("voting").ariaBusy = busy = true;
  const voter = sessionStorage.voter;
  const ballot = action === "undo" ? cast.pop() : shown;
  let reply = await send({ voter, action, ballot });
  const trouble = reply.error ?? "";
  if (!trouble && action !== "undo" && action !== "start") cast.push(ballot);
  sessionStorage.cast = JSON.stringify(cast.slice(-100));
  // Nobody votes on a pair that they could not see.
  while (reply.error || !(await show(reply))) {
    await new Promise((resume) => setTimeout(resume, 300));
    reply = await send({ voter, action: "start" });
  }
  get("trouble").textContent = trouble;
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
  button.addEventListener("click", () => act(button.dataset.action));
}
addEventListener("keydown", (event) => {
  const action = KEYS[event.key] ?? KEYS[event.key.toLowerCase()];
  if (!action || get("voting").hidden || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  if (!event.repeat) act(action); // a key that is held down is one vote
});

get("name").value = sessionStorage.voter ?? localStorage.voter ?? "";
ask(!sessionStorage.voter);
