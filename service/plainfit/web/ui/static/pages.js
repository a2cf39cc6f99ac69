// Sends forms, and shows the server's replies. The server decides what every page says.
//
// A form that posts is answered with a place to go, with HTML for the element that its
// data-into names, or with a trouble. A form with data-keeps holds its state in the address, and
// one with data-live shows its answer only while it still holds the values that were answered.
// A link or a GET form with data-into takes that one element from the page that it leads to.
// A control named "dataset" hides its form's own `dataset`, so forms are read by attribute.
"use strict";

const token = document.querySelector("meta[name=csrf-token]").content;
const LONGEST_ADDRESS = 4000;
const chosenFiles = new WeakMap();
const wantedAddresses = new Map();

function send(method, url, body, progress) {
  return new Promise((resolve) => {
    const request = new XMLHttpRequest();
    request.open(method, url);
    request.setRequestHeader("Accept", "text/html");
    request.setRequestHeader("X-Requested-With", "XMLHttpRequest");
    request.setRequestHeader("X-CSRF-Token", token);
    if (progress) {
      progress.hidden = false;
      request.upload.onprogress = (event) => (progress.value = event.loaded / event.total);
      request.upload.onload = () => progress.removeAttribute("value");
    }
    request.onloadend = () => {
      if (progress) progress.hidden = true;
      resolve(request);
    };
    request.send(body);
  });
}

const parsed = (html) => new DOMParser().parseFromString(html, "text/html");
const isJson = (reply) => (reply.getResponseHeader("Content-Type") || "").includes("json");
const outputOf = (form) => document.getElementById(form.getAttribute("data-into"));
const troubleOf = (form) => form.querySelector(".troubles");

function clearTrouble(form) {
  troubleOf(form).replaceChildren();
  form.querySelectorAll(".fault").forEach((fault) => fault.remove());
  form.querySelectorAll("[aria-invalid]").forEach((control) => {
    control.removeAttribute("aria-invalid");
    control.removeAttribute("aria-describedby");
  });
}

function showTrouble(form, reply) {
  let trouble = parsed(reply.responseText).querySelector("body > .trouble");
  if (!trouble) {
    trouble = Object.assign(document.createElement("p"), { className: "trouble" });
    trouble.textContent = reply.status
      ? `The service answered ${reply.status}. Try again shortly.`
      : "Nothing was sent. Is the service still running? If the file has changed, choose it again.";
  }
  troubleOf(form).replaceChildren(trouble);
  const faults = [...trouble.querySelectorAll(".fault")];
  const placed = faults.filter((fault) => placeBesideControl(form, fault));
  if (placed.length) trouble.querySelector(".detail").remove();
  else faults.forEach((fault) => fault.remove());
  if (!trouble.children.length && placed.length) trouble.remove();
  // A question takes the focus itself, so that the Enter key gives none of its answers.
  const first = form.querySelector("[aria-invalid]") || trouble;
  first.scrollIntoView({ block: "center" });
  first.focus();
}

function placeBesideControl(form, fault) {
  // The fault of a group, such as "costs", goes to the group's first control.
  const name = CSS.escape(fault.dataset.field);
  const control = form.querySelector(`.field :is([name="${name}"], [name^="${name}."])`);
  if (!control) return false;
  control.closest(".field").append(fault);
  control.setAttribute("aria-invalid", "true");
  control.setAttribute("aria-describedby", fault.id);
  control.closest("details")?.setAttribute("open", "");
  return true;
}

function keepInAddress(form) {
  const filled = [...new FormData(form)].filter(([, value]) => value);
  const query = `?${new URLSearchParams(filled)}`;
  if (query.length < LONGEST_ADDRESS) history.replaceState(null, "", query);
}

function bodyOf(form, button) {
  // An answer to a question is also set in its control, so that the form shows what it sends.
  const control = button?.name && form.querySelector(`:is(input, select)[name="${button.name}"]`);
  if (control) control.value = button.value;
  const data = new FormData(form, control ? null : button);
  data.delete("file");
  if (!form.querySelector("[type=file]") || button?.hasAttribute("data-without-file")) {
    return new URLSearchParams(data);
  }
  for (const [name, value] of [...data]) if (value === "") data.delete(name);
  if (chosenFiles.has(form)) data.set("file", chosenFiles.get(form));
  return data;
}

async function submit(form, button) {
  const body = bodyOf(form, button);
  const url = button?.getAttribute("formaction") || form.getAttribute("action");
  if (form.hasAttribute("data-keeps")) keepInAddress(form);
  if (form.hasAttribute("data-live")) outputOf(form).replaceChildren();
  form.ariaBusy = "true";
  const reply = await send("POST", url, body, form.querySelector(".drop ~ progress"));
  clearTrouble(form);
  if (reply.status === 200 && isJson(reply)) {
    return location.assign(JSON.parse(reply.responseText).location);
  }
  form.ariaBusy = null;
  if (reply.status !== 200) return showTrouble(form, reply);
  if (form.hasAttribute("data-live") && `${body}` !== `${bodyOf(form, button)}`) return;
  outputOf(form).innerHTML = reply.responseText;
  outputOf(form).scrollIntoView({ block: "nearest" });
}

async function swap(source, url) {
  const id = source.getAttribute("data-into");
  wantedAddresses.set(id, url);
  const reply = await send("GET", url);
  if (wantedAddresses.get(id) !== url) return;
  if (reply.status !== 200) return troubleOf(source) ? showTrouble(source, reply) : location.assign(url);
  if (troubleOf(source)) clearTrouble(source);
  const part = document.getElementById(id);
  const focused = part.contains(document.activeElement) && document.activeElement.id;
  // A picture has no height until it has loaded, and a shorter page would scroll.
  part.style.minHeight = `${part.offsetHeight}px`;
  part.innerHTML = parsed(reply.responseText).getElementById(id).innerHTML;
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
  history.replaceState(null, "", url);
  await Promise.allSettled([...part.querySelectorAll("img")].map((picture) => picture.decode()));
  part.style.minHeight = "";
}

async function redraw(form, control) {
  const body = new URLSearchParams(new FormData(form));
  const opened = [...form.querySelectorAll("details[open]")].map((details) => details.id);
  form.inert = true;
  const reply = await send("POST", form.getAttribute("data-keeps"), body);
  form.inert = false;
  if (reply.status !== 200) return showTrouble(form, reply);
  const fresh = parsed(reply.responseText).querySelector("form[data-keeps]");
  form.replaceWith(fresh);
  opened.forEach((id) => document.getElementById(id)?.setAttribute("open", ""));
  fresh.querySelector(`[name="${control.name}"]:is(select, :checked)`)?.focus();
  keepInAddress(fresh);
}

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.getAttribute("method") !== "post" && outputOf(form)) {
    event.preventDefault();
    swap(form, `?${new URLSearchParams(new FormData(form))}`);
  } else if (troubleOf(form)) {
    event.preventDefault();
    if (!form.ariaBusy) submit(form, event.submitter);
  }
});

document.addEventListener("change", ({ target }) => {
  const form = target.form;
  if (!form) return;
  if (target.type === "file") {
    if (!target.files.length) return;
    // The control is emptied, so that choosing the same file again is a change too.
    chosenFiles.set(form, target.files[0]);
    form.querySelector(".chosen").textContent = target.files[0].name;
    form.querySelector("[data-with-file]")?.removeAttribute("hidden");
    target.value = "";
  }
  if ("submits" in target.dataset) {
    if (troubleOf(form)) clearTrouble(form);
    form.requestSubmit();
  } else if ("redraws" in target.dataset) redraw(form, target);
});

document.addEventListener("input", ({ target: { form } }) => {
  if (form?.hasAttribute("data-live")) outputOf(form).replaceChildren();
  if (form?.hasAttribute("data-keeps")) keepInAddress(form);
  form?.querySelector("[data-when-changed]")?.removeAttribute("hidden");
});

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[data-into]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  swap(link, link.href);
});

document.addEventListener("click", async ({ target }) => {
  if (!("copies" in target.dataset)) return;
  const code = target.closest("section").querySelector("pre");
  getSelection().selectAllChildren(code);
  await navigator.clipboard?.writeText(code.textContent);
  target.textContent = navigator.clipboard ? "Copied" : "Selected";
});

// A page that the browser kept whole may show what is no longer so.
window.addEventListener("pageshow", (event) => event.persisted && location.reload());

async function follow(form) {
  for (;;) {
    const reply = await send("GET", `/api/v1/jobs/${form.getAttribute("data-job")}?wait=0.5`);
    const job = reply.status === 200 ? JSON.parse(reply.responseText) : null;
    const isOver = job?.finished_at || [401, 403, 404].includes(reply.status);
    // While Cancel is on its way, its reply decides where to go.
    if (isOver && !form.ariaBusy) return location.reload();
    if (job) form.querySelector("progress").value = job.progress.fraction;
    const stage = job ? job.progress.stage : "The service cannot be reached. Still trying.";
    form.querySelector("[role=status]").textContent = stage;
    await new Promise((resolve) => setTimeout(resolve, job ? 200 : 2000));
  }
}

document.querySelectorAll("[data-job]").forEach(follow);
