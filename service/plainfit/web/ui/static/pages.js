// Each form with a data-action calls the API, and shows what went wrong in its own alert.
"use strict";

const API = "/api/v1";
const token = document.querySelector("meta[name=csrf-token]").content;

function send(method, url, body, progress) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open(method, url);
    request.setRequestHeader("X-CSRF-Token", token);
    if (progress) {
      progress.hidden = false;
      request.upload.onprogress = (event) => (progress.value = event.loaded / event.total);
      request.upload.onload = () => progress.removeAttribute("value");
    }
    request.onerror = () => reject(new Error("The service cannot be reached. Is it still running?"));
    request.onload = () => {
      const isJson = (request.getResponseHeader("Content-Type") || "").includes("json");
      const reply = isJson ? JSON.parse(request.responseText) : request.responseText;
      if (request.status < 400) resolve(reply);
      else reject(new Error(reply.detail || `The service answered ${request.status}.`));
    };
    if (body && !(body instanceof FormData)) {
      request.setRequestHeader("Content-Type", "application/json");
      body = JSON.stringify(body);
    }
    request.send(body);
  });
}

function filledIn(form) {
  const data = new FormData();
  for (const [name, value] of new FormData(form)) {
    if (value !== "") data.append(name, value === "(empty)" ? "" : value);
  }
  return data;
}

function jsonOrText(text) {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

function upload(form, data = filledIn(form)) {
  return send("POST", `${API}/datasets`, data, form.querySelector("progress"));
}

const showDataset = (dataset) => location.assign(`/ui/datasets/${dataset.id}`);
const showJob = (job) => location.assign(`/ui/jobs/${job.id}`);

const actions = {
  upload: (form) => upload(form).then(showDataset),
  example: (form, button) => send("POST", `/ui/examples/${button.value}`).then(showDataset),
  cancel: (form) => send("POST", `${API}/jobs/${form.dataset.job}/cancel`),

  reread(form) {
    const data = filledIn(form);
    const types = new Map(Object.entries(JSON.parse(form.dataset.types)));
    for (const { dataset, value } of form.querySelectorAll("[data-column]")) {
      if (value !== dataset.type) types.set(dataset.column, value);
    }
    data.set("source", form.dataset.source);
    data.set("types", JSON.stringify(Object.fromEntries(types)));
    return upload(form, data).then(showDataset);
  },

  train(form) {
    const data = filledIn(form);
    const { method, extras, ...request } = Object.fromEntries(data);
    const inputs = [...form.querySelectorAll(`[data-params="${request.algorithm}"] [data-param]`)];
    const given = inputs.filter((input) => input.value.trim() !== "");
    request.params = Object.fromEntries(given.map((i) => [i.dataset.param, jsonOrText(i.value)]));
    request.dataset = form.dataset.source;
    request.exclude = data.getAll("exclude");
    request.evaluate = { method, ...(extras && { learning_curve: true, importance: true }) };
    return send("POST", `${API}/models`, request).then(showJob);
  },

  async answer(form) {
    const cells = [...form.querySelectorAll("[data-column]")].map((input) => [
      input.dataset.column,
      input.value === "" ? null : input.type === "number" ? input.valueAsNumber : input.value,
    ]);
    const url = `/ui/models/${form.dataset.model}/answer`;
    const answer = document.getElementById("answer");
    answer.innerHTML = await send("POST", url, Object.fromEntries(cells));
    answer.scrollIntoView({ block: "nearest" });
  },

  async score(form) {
    const request = { model: form.dataset.model, dataset: (await upload(form)).id };
    showJob(await send("POST", `${API}/predictions`, request));
  },

  async promote(form, button) {
    const url = `${API}/models/${form.dataset.name}/aliases/production`;
    const moved = await send("PUT", url, { version: Number(button.value) });
    if (moved.warnings.length) alert(moved.warnings.map((warning) => warning.detail).join("\n"));
    location.reload();
  },
};

function complain(form, error) {
  const trouble = form.querySelector(".trouble");
  trouble.textContent = error ? error.message : "";
  trouble.hidden = !error;
  if (error) trouble.scrollIntoView({ block: "nearest" });
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (!form.dataset.action) return;
  event.preventDefault();
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  complain(form, null);
  try {
    await actions[form.dataset.action](form, event.submitter);
  } catch (error) {
    complain(form, error);
    form.querySelectorAll(".drop ~ progress").forEach((bar) => (bar.hidden = true));
  }
  form.ariaBusy = null;
});

document.addEventListener("change", ({ target }) => {
  if ("submits" in target.dataset) target.form.requestSubmit();
  target.form?.querySelector("[data-when-changed]")?.removeAttribute("hidden");
});

document.addEventListener("click", async ({ target }) => {
  if (!("copies" in target.dataset)) return;
  const code = target.closest("section").querySelector("pre");
  getSelection().selectAllChildren(code);
  await navigator.clipboard?.writeText(code.textContent);
  target.textContent = navigator.clipboard ? "Copied" : "Selected";
});

async function follow(form) {
  for (;;) {
    try {
      const job = await send("GET", `${API}/jobs/${form.dataset.job}?wait=0.5`);
      if (job.finished_at) return location.reload();
      form.querySelector("progress").value = job.progress.fraction;
      form.querySelector("[role=status]").textContent = job.progress.stage;
      complain(form, null);
    } catch (error) {
      complain(form, error);
    }
    await new Promise((resolve) => setTimeout(resolve, 200));
  }
}

document.querySelectorAll("[data-job]").forEach(follow);
